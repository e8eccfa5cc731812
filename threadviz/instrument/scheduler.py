"""Barriers and warp operations, decided the same way on both backends.

A block runs in rounds. Each thread runs until it must wait, and posts what for in its mailbox. When all have, the
round is settled, and the threads that it releases run on. A GPU's own barriers and shuffles would hang, or be
undefined, in just the kernels that students need explained; here the hardware only ever sees one uniform barrier.
"""

# ruff: noqa: FBT001, FBT003, PLR0913 - a jitable function takes only numbers and tuples, and takes them by position

from threadviz.instrument import layout
from threadviz.instrument.events import NO_INDEX, report
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import BOX_BYTES, WORD, Thread
from threadviz.instrument.primitives.integers import mailbox
from threadviz.instrument.primitives.memory import fixed, get, get_signal, maximum, put
from threadviz.instrument.races import MAX_EPOCH
from threadviz.model.launch import WARP_SIZE

# What a thread waits for. PAUSED lets the others run while it spins on an atomic.
RUNNING, EXITED, PAUSED, BARRIER, ACTIVE_MASK, SYNC_WARP, MATCH, VOTE = range(8)
SHUFFLES = {"idx": 8, "up": 9, "down": 10, "xor": 11}
_INDEX, _UP, _DOWN, _XOR = SHUFFLES.values()

# How a round ends. While it is MOVED, threads at the barrier stay there.
MOVED, RELEASED, DONE = range(3)

# In a mailbox: what the thread waits for and where, its operands, its result and epoch, and how often it has waited.
STATE, SITE, MASK, VALUE, SOURCE, RESULT, EPOCH, WAITS = range(0, BOX_BYTES, WORD)
# In a summary: how the round ends, or for a warp whether any lane moved. The number of threads that have left, and the
# farthest reach among them. The number that vote yes at a barrier. The lanes that wait in vain. The first rank at a
# barrier, the highest epoch, and the first rank at another barrier. A rank is _NOBODY if there is none.
_OUTCOME, _LEFT, _REACH, _AYES, _STUCK, _FIRST, _EPOCH, _ODD = range(0, BOX_BYTES, WORD)
_NOBODY = -1

# The *reach* of a thread that has left is the number of sites that it had put behind it. It went round those that it
# did not wait at, and returned ahead of the others. One that failed an assertion has a finding of its own.
FAILED, _WHOLE_KERNEL = -1, 2**62

# How a warp operation is misused. The event's example has that as its first subscript, and the operand as its offset.
OUTSIDE_MASK, BAD_WIDTH = range(2)

_LAST_LANE, _ALL_LANES = WARP_SIZE - 1, (1 << WARP_SIZE) - 1


@jitable
def starting_thread(table: int, block: int, rank: int, slot: int) -> Thread:
    """A thread as it begins: in phase 0 and epoch 1."""
    return Thread(table, block * fixed(table + layout.BLOCK_THREADS) + rank, rank, block, slot, 0, 1, 1)


@jitable
def post(t: Thread, site: int, state: int, mask: int, value: int, source: int) -> None:
    """Say what a thread is about to wait for. One that has waited too often stops the run."""
    box = mailbox(t.slot, t.rank)
    put(box + STATE, state)
    put(box + SITE, site)
    put(box + MASK, mask & _ALL_LANES)
    put(box + VALUE, value)
    put(box + SOURCE, source)
    put(box + EPOCH, t.epoch)
    waits = get(box + WAITS) + (state != PAUSED)
    put(box + WAITS, waits)
    if waits > fixed(t.table + layout.BARRIER_WAITS) or t.epoch >= MAX_EPOCH:
        put(t.table + layout.STOP, 1)
        maximum(t.table + layout.WAITED_TOO_OFTEN, (layout.ID_CEILING - t.id) << 32 | site)


@jitable
def leave(t: Thread, reach: int) -> None:
    """Say that a thread will wait no more. If it says so again on its way out, the first time counts."""
    box = mailbox(t.slot, t.rank)
    if get(box + SITE) != layout.NO_SITE:
        put(box + SITE, layout.NO_SITE)
        put(box + VALUE, reach)


@jitable
def _reach(box: int) -> int:
    """The reach of the thread with this mailbox, which has left."""
    return get(box + VALUE) if get(box + SITE) == layout.NO_SITE else _WHOLE_KERNEL


@jitable
def check_width(t: Thread, site: int, width: int) -> None:
    """Report a shuffle whose width is no power of two from 1 to 32."""
    if width < 1 or width > WARP_SIZE or width & (width - 1):
        report(t.table, t.id, site, 0, layout.MISUSE, width, (BAD_WIDTH, 0, 0, 0))


@jitable
def source_lane(lane: int, shuffle: int, argument: int, width: int) -> int:
    """The lane that a shuffle reads, as PTX defines it: a lane past the segment's end means one's own."""
    segment = (WARP_SIZE - width) & _LAST_LANE
    first, argument = lane & segment, argument & _LAST_LANE
    if shuffle == _INDEX:
        return first | (argument & ~segment)
    if shuffle == _UP:
        return lane - argument if lane - argument >= first else lane
    source = lane + argument if shuffle == _DOWN else lane ^ argument
    return source if source <= first | (_LAST_LANE & ~segment) else lane


@jitable
def may_run(slot: int, rank: int) -> bool:
    """Whether the last round released a thread."""
    state = get(mailbox(slot, rank) + STATE)
    return state == RUNNING or (state == BARRIER and get(slot + _OUTCOME) == RELEASED)


@jitable
def outcome(slot: int) -> int:
    """How a block's last round ended."""
    return get(slot + _OUTCOME)


@jitable
def past_barrier(t: Thread) -> Thread:
    """The thread in its next phase, once a barrier has released it."""
    epoch = get(t.slot + _EPOCH)
    return Thread(t.table, t.id, t.rank, t.block, t.slot, t.phase + 1, epoch, epoch)


@jitable
def past_syncwarp(t: Thread) -> Thread:
    """The thread in the epoch that a syncwarp has left it in."""
    return Thread(t.table, t.id, t.rank, t.block, t.slot, t.phase, t.phase_start, get(mailbox(t.slot, t.rank) + EPOCH))


@jitable
def barrier_vote(t: Thread, aye: bool) -> int:
    """How many threads at the last barrier had a true predicate, or a false one."""
    voters = fixed(t.table + layout.BLOCK_THREADS) - get(t.slot + _LEFT)
    return get(t.slot + _AYES) if aye else voters - get(t.slot + _AYES)


@jitable
def warp_result(t: Thread) -> int:
    """A shuffle's value; or for a vote, the lanes that took part in the high half and the ayes in the low half."""
    return get(mailbox(t.slot, t.rank) + RESULT)


@rare_jitable
def _matching(boxes: int, lanes: int, group: int, value: int) -> int:
    """The lanes of a group that have posted this value."""
    found = 0
    for lane in range(lanes):
        found |= (get(boxes + lane * BOX_BYTES + VALUE) == value) << lane
    return found & group


@jitable
def _release(boxes: int, lanes: int, group: int, state: int, ayes: int, orders: bool) -> None:
    """Give each lane of a group its result, and let it run. An operation that `orders` them begins a new epoch."""
    for lane in range(lanes):
        if group >> lane & 1:
            box = boxes + lane * BOX_BYTES
            result, source = group << WARP_SIZE | ayes, get(box + SOURCE)
            if state > VOTE:  # a shuffle, to which a lane that takes no part has no defined value to give
                result = get(boxes + source * BOX_BYTES + VALUE) if group >> source & 1 else 0
            elif state == MATCH:
                result = _matching(boxes, lanes, group, get(box + VALUE))
            put(box + RESULT, result)
            put(box + EPOCH, get(box + EPOCH) + orders)
            put(box + STATE, RUNNING)


@rare_jitable
def _report_mask(table: int, boxes: int, first_id: int, leader: int, outside: int, gone: int) -> None:
    """Report the lanes of a group that are `outside` its mask, and those in its mask that are `gone`.

    A GPU does not wait for lanes that have left, however they did. The remark's offset says whether they returned.
    """
    lead = boxes + leader * BOX_BYTES
    reach = FAILED
    for lane in range(WARP_SIZE):
        box = boxes + lane * BOX_BYTES
        if outside >> lane & 1:
            report(table, first_id + lane, get(box + SITE), 0, layout.MISUSE, get(box + MASK), (OUTSIDE_MASK, 0, 0, 0))
        if gone >> lane & 1:
            reach = max(reach, _reach(box))
    if reach != FAILED:
        report(table, first_id + leader, get(lead + SITE), 0, layout.REMARK, reach <= get(lead + SITE), NO_INDEX)


@rare_jitable
def _release_lanes(table: int, boxes: int, first_id: int, pending: int, living: int, lanes: int, force: bool) -> int:
    """Release each group of `pending` lanes that is complete, or with `force` every one. Gives the lanes left.

    `boxes` is the warp's first mailbox, and `first_id` its first thread. It has `lanes` lanes, and `living` is the mask
    of those that have not left. A group is the lanes that wait for the same operation with the same mask.
    """
    stuck = 0
    for leader in range(lanes):
        if not pending >> leader & 1:
            continue
        lead = boxes + leader * BOX_BYTES
        state, mask, site = get(lead + STATE), get(lead + MASK), get(lead + SITE)
        group = ayes = 0
        for lane in range(leader, lanes):
            box = boxes + lane * BOX_BYTES
            alike = pending >> lane & 1 and get(box + STATE) == state and get(box + MASK) == mask
            if alike and (state != ACTIVE_MASK or get(box + SITE) == site):
                group |= 1 << lane
                ayes |= (get(box + VALUE) != 0) << lane
        pending &= ~group
        complete = mask & living & ~group == 0
        if not (complete or force):
            stuck |= group
            continue
        existing = (1 << lanes) - 1
        outside, gone = 0 if state == ACTIVE_MASK else group & ~mask, mask & existing & ~living
        if outside | gone:
            _report_mask(table, boxes, first_id, leader, outside, gone)
        orders = state == SYNC_WARP and complete and mask & existing == existing
        if state == SYNC_WARP and mask & existing != existing:
            put(table + layout.PARTIAL_SYNCWARP, 1)
        _release(boxes, lanes, group, state, ayes, orders)
    return stuck


@rare_jitable
def settle_warp(table: int, slot: int, block: int, warp: int, force: bool) -> None:
    """Release what one warp can by itself, and sum up the rest for `settle_block`."""
    threads = fixed(table + layout.BLOCK_THREADS)
    first_rank = warp * WARP_SIZE
    lanes = min(WARP_SIZE, threads - first_rank)
    boxes = mailbox(slot, first_rank)
    moved = left = ayes = pending = living = epoch = 0
    first = odd = _NOBODY
    reach = FAILED
    for lane in range(lanes):
        box = boxes + lane * BOX_BYTES
        state = get(box + STATE)
        epoch = max(epoch, get(box + EPOCH))
        living |= (state != EXITED) << lane
        if state == BARRIER:
            ayes += get(box + VALUE)
            if first == _NOBODY:
                first = first_rank + lane
            elif odd == _NOBODY and get(box + SITE) != get(mailbox(slot, first) + SITE):
                odd = first_rank + lane
        elif state == EXITED:
            left += 1
            reach = max(reach, _reach(box))
        elif state > BARRIER:
            pending |= 1 << lane
        else:
            put(box + STATE, RUNNING)
            moved = 1
    stuck = pending and _release_lanes(table, boxes, block * threads + first_rank, pending, living, lanes, force)
    summary = slot + (1 + warp) * BOX_BYTES
    put(summary + _OUTCOME, moved | (stuck != pending))
    put(summary + _LEFT, left)
    put(summary + _REACH, reach)
    put(summary + _AYES, ayes)
    put(summary + _STUCK, stuck)
    put(summary + _FIRST, first)
    put(summary + _EPOCH, epoch)
    put(summary + _ODD, odd)


@rare_jitable
def _report_divergence(table: int, slot: int, block: int, one: int, other: int) -> None:
    """Report that the threads of two ranks wait at different places."""
    first_id = block * fixed(table + layout.BLOCK_THREADS)
    partner = (get(mailbox(slot, other) + SITE), first_id + other, 0, 0)
    report(table, first_id + one, get(mailbox(slot, one) + SITE), 0, layout.FAULT, 0, partner)


@jitable
def _report_absence(table: int, slot: int, block: int, waiting: int, reach: int) -> None:
    """Report that a rank waits at a barrier which others never reach. `reach` is the farthest of theirs."""
    first_id, site = block * fixed(table + layout.BLOCK_THREADS), get(mailbox(slot, waiting) + SITE)
    if reach > site:
        rank = 0
        while get(mailbox(slot, rank) + STATE) != EXITED or _reach(mailbox(slot, rank)) <= site:
            rank += 1
        report(table, first_id + waiting, site, 0, layout.FAULT, 0, (layout.NO_SITE, first_id + rank, 0, 0))
    elif reach != FAILED:
        report(table, first_id + waiting, site, 0, layout.REMARK, True, NO_INDEX)


@rare_jitable
def _break_deadlock(table: int, slot: int, block: int, warp: int, stuck: int) -> None:
    """Report that the `stuck` lanes of a warp wait for lanes that wait elsewhere, and let them go."""
    first_rank = warp * WARP_SIZE
    lane = absent = 0
    while not stuck >> lane & 1:
        lane += 1
    box = mailbox(slot, first_rank + lane)
    for other in range(min(WARP_SIZE, fixed(table + layout.BLOCK_THREADS) - first_rank) - 1, -1, -1):
        there = mailbox(slot, first_rank + other)
        elsewhere = get(there + STATE) != get(box + STATE) or get(there + MASK) != get(box + MASK)
        if get(box + MASK) >> other & 1 and get(there + STATE) != EXITED and elsewhere:
            absent = other
    _report_divergence(table, slot, block, first_rank + lane, first_rank + absent)
    settle_warp(table, slot, block, warp, True)


@rare_jitable
def settle_block(table: int, slot: int, block: int) -> None:
    """End the round, once every warp is settled."""
    threads = fixed(table + layout.BLOCK_THREADS)
    warps = (threads + WARP_SIZE - 1) // WARP_SIZE
    moved = stuck = left = ayes = epoch = 0
    first = odd = _NOBODY
    reach = FAILED
    for warp in range(warps):
        summary = slot + (1 + warp) * BOX_BYTES
        moved |= get(summary + _OUTCOME)
        stuck |= get(summary + _STUCK)
        left += get(summary + _LEFT)
        reach = max(reach, get(summary + _REACH))
        ayes += get(summary + _AYES)
        epoch = max(epoch, get(summary + _EPOCH))
        here = get(summary + _FIRST)
        if first == _NOBODY:
            first = here
        if odd == _NOBODY and here != _NOBODY:
            same = get(mailbox(slot, here) + SITE) == get(mailbox(slot, first) + SITE)
            odd = get(summary + _ODD) if same else here

    if left == threads or get_signal(table + layout.STOP):
        put(slot + _OUTCOME, DONE)
    elif moved or stuck:
        put(slot + _OUTCOME, MOVED)
        for warp in range(0 if moved else warps):  # while any thread moves, it may yet come to the stuck ones
            lanes = get(slot + (1 + warp) * BOX_BYTES + _STUCK)
            if lanes:
                _break_deadlock(table, slot, block, warp, lanes)
    else:
        if odd != _NOBODY:
            _report_divergence(table, slot, block, first, odd)
        if odd == _NOBODY or reach <= get(mailbox(slot, first) + SITE):  # a round counts as one divergence at most
            _report_absence(table, slot, block, first, reach)
        put(slot + _OUTCOME, RELEASED)
        put(slot + _LEFT, left)
        put(slot + _AYES, ayes)
        put(slot + _EPOCH, epoch + 1)
