"""Why a cell of shared memory is read before it has a value, or with the value that an earlier tile left."""

from threadviz.analysis.causes.context import HintContext, advice
from threadviz.analysis.causes.cooperation.barriers import early_return, keep_spare_threads, way_round
from threadviz.analysis.causes.cooperation.neutral_values import fate_of_cell, fate_of_result, in_words
from threadviz.analysis.causes.cooperation.outline import Outline, outline_of
from threadviz.analysis.causes.guards import halves_overlap_in, wrong_variable_at
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.index_terms import global_index, nested_terms
from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.analysis.wording import words
from threadviz.backends.placed_array import Index, PlacedArray
from threadviz.model import ir
from threadviz.model.cause import Cause
from threadviz.model.kernel import Array, Space
from threadviz.model.remedies.starting_values import ClearShared, LoadHalo, Padding, PadTiles


@advice
def unset_cell(context: HintContext, view: PlacedArray, index: Index) -> Cause | None:
    """The cause where the element at `index` is read before anything has written it."""
    return (
        way_round(context)
        or early_return(context)
        or _not_cleared(context, view.array)
        or _no_thread_for_cell(context, view, index)
        or _edge(context, view.array)
    )


@advice
def left_over_cell(context: HintContext, view: PlacedArray) -> Cause | None:
    """The cause where a tile's cell is added in again, since this tile has not filled it."""
    return way_round(context) or early_return(context) or _edge(context, view.array)


def _not_cleared(context: HintContext, array: Array) -> Cause | None:
    """The cause where an array is updated, and nothing sets it first, or only one cell for each thread."""
    outline, launch = outline_of(context.kernel), context.launch
    read = min(outline.accesses(array, ir.Load, ir.Atomic))
    site, stores = outline.sites[read], outline.accesses(array, ir.Store)
    is_updated = any(each > read and outline.sites[each].text == site.text for each in stores)
    clearing = [each for each in stores if each < read]
    if not (site.op == "atomic" or is_updated) or len(clearing) > 1:
        return None
    value = fate_of_result(outline, read).neutral(array.dtype)
    axes = max((axis + 1 for axis, side in enumerate(launch.block) if side > 1), default=1)
    if not clearing:
        return Cause(
            "shared-not-cleared",
            (site.span,),
            f"Shared `{array.name}` is never cleared before {outline.where(read)} updates it, and shared memory "
            "starts out as garbage.",
            f"Have the block's threads set it to {in_words(value)} first, then call "
            f"{words.barrier_call(context.kernel)}.",
            (ClearShared(array.name, site.span, value, axes),) if value else (),
            subject=array.name,
        )
    (store,) = clearing
    access, is_constant = context.access(outline.sites[store]), not outline.feeding(outline.value(store))
    if not (is_constant and access and access.view and access.view.size > launch.block_threads) or access.loops:
        return None
    return Cause(
        "shared-partly-cleared",
        (outline.span(store),),
        words.sentence(
            f"{outline.where(store)} clears one cell of `{array.name}` for each thread, but a block has only "
            f"{words.counted(launch.block_threads, 'thread')} for its {access.view.size:,} cells"
        ),
        f"Clear it in a loop that steps by `{context.builtin('blockDim', 0)}`.",
        (ClearShared(array.name, site.span, value, axes, outline.span(store)),) if value else (),
    )


def _no_thread_for_cell(context: HintContext, view: PlacedArray, index: Index) -> Cause | None:
    """The cause where each thread fills one cell, and the element at `index` lies beyond all of those."""
    outline = outline_of(context.kernel)
    stores = context.used(view, "write")
    filling = [each for each in stores if not outline.loads_in(outline.position(each.site), view.array)]
    for store in filling:
        terms = nested_terms(store, context.launch)
        by_thread = len(terms) == len(index) and all(term.kind == "thread" and term.stride == 1 for term in terms)
        if not by_thread or any(term.allowed < term.launched for term in terms):
            continue
        if all(0 <= place - term.shift < term.launched for term, place in zip(terms, reversed(index), strict=True)):
            return None
        fills = f"`{store.site.text}` on {context.kernel.where(store.site.span)} fills one cell for each thread"
        if all(term.shift > 0 for term in terms):
            loaders = (outline.position(each.site) for each in filling if each is not store)
            if any(_skipping_guards(outline, each) for each in loaders):
                return None  # the halo is loaded, but not where it lies past the data's edge
            return _halo(context, store, fills, is_only_store=len(filling) == 1)
        if len(filling) == 1:
            statement = f"{fills}, and nothing fills the others: `{view.array.name}` has more cells than that."
            return halves_overlap_in(context, view) or Cause("cells-without-thread", (store.site.span,), statement)
    return None


def _halo(context: HintContext, store: SymbolicAccess, fills: str, *, is_only_store: bool) -> Cause:
    remedy = _halo_loading(context, store) if is_only_store else None
    return Cause(
        "halo-not-loaded",
        (store.site.span,),
        f"{fills}, and nothing fills {'the' if is_only_store else 'all of the'} halo, the cells around them.",
        "Have the threads at the block's edge load those too, before the barrier.",
        (remedy,) if remedy else (),
    )


def _halo_loading(context: HintContext, store: SymbolicAccess) -> LoadHalo | None:
    """The remedy for a row of cells that holds a block's stretch of one array, with as many spare ones on each side."""
    outline, launch = outline_of(context.kernel), context.launch
    loads = outline.loads_in(outline.position(store.site), Space.GLOBAL)
    source = context.access(outline.sites[loads[0]]) if len(loads) == 1 else None
    term, *others = nested_terms(store, launch)
    if others or not source or source.subscripts != (global_index(launch, 0),) or term.shift > launch.block[0]:
        return None
    radius = context.name(store, Polynomial(term.shift)) or str(term.shift)
    length = context.extent_name(source, 0)
    return None if length.isdigit() else LoadHalo(store.site.span, source.site.text, radius, length)


def _edge(context: HintContext, array: Array) -> Cause | None:
    """The cause where a guard keeps threads from storing their cell of a tile."""
    outline = outline_of(context.kernel)
    own = [store for store in outline.accesses(array, ir.Store) if _skipping_guards(outline, store)]
    if not own:
        return None
    for store in own:
        if cause := _guard_for_another_load(outline, store):
            return wrong_variable_at(context, cause.places[0]) or cause
    # The other tiles that are loaded with it have the same slip, whether or not this run shows that.
    together = (each for each in outline.accesses(Space.SHARED, ir.Store) if each in outline.stretch(own[0]))
    stores = [each for each in together if each in own or _moves_with_tile(outline, each)]
    fates = [fate_of_cell(outline, store) for store in stores]
    if all(fate.stage == "copy" for fate in fates):
        return None  # where cells are only copied out, it is the copying that goes too far
    if any(fate.stage in ("maximum", "minimum") for fate in fates):  # what goes with a value that never wins may be 0
        fates = [fate._replace(stage="sum") if fate.stage == "copy" else fate for fate in fates]
    neutrals = [fate.neutral(outline.arrays[store].dtype) for store, fate in zip(stores, fates, strict=True)]
    paddings = tuple(
        Padding(tuple(map(outline.span, _skipping_guards(outline, store))), outline.span(store), neutral)
        for store, neutral in zip(stores, neutrals, strict=True)
        if neutral
    )
    guards = list(dict.fromkeys(outline.span(_skipping_guards(outline, store)[0]) for store in stores))
    lines = " or ".join(map(context.kernel.where, guards))
    names = words.joined([f"`{name}`" for name in dict.fromkeys(outline.arrays[store].name for store in stores)])
    if not all(_padding_is_enough(outline, store) for store in stores):
        return Cause(
            "edge-is-read",
            tuple(guards),
            f"Cells past the data's edge are read: threads that fail the guard on {lines} store nothing in {names}.",
            "Stop the reading at the edge, or mask what comes of those cells. Padding alone would change the result.",
        )
    return Cause(
        "edge-not-padded",
        tuple(guards),
        f"The tile's edge is not padded: threads that fail the guard on {lines} store nothing in {names}, and their "
        "cells are still read.",
        f"Where the guard fails, store {in_words(neutrals[0])} in the cell, in an `else`.",
        (PadTiles(paddings),) if len(paddings) == len(stores) else (),
    )


def _padding_is_enough(outline: Outline, store: int) -> bool:
    """False where each row's sum goes through a function or a test with no mask, as a score does in attention."""
    stage, total = fate_of_cell(outline, store)
    loops = outline.loops(total)
    if stage != "sum" or not loops:
        return True
    end = outline.extent(loops[-1]).stop
    results = {total, *(each for each in outline.accesses(Space.LOCAL, ir.Load) if total < each < end)}
    for position in range(total + 1, end):
        nodes = outline.operands(position)
        if isinstance(outline.statements[position], ir.Note):
            continue
        tests = [node.condition for node in ir.walk(*nodes) if isinstance(node, ir.Select)]
        if _is_sized(outline, nodes if isinstance(outline.statements[position], ir.Branch) else [*tests]):
            return True
        bent = [node for node in ir.walk(*nodes) if _bends(node)]
        if not results.isdisjoint(outline.feeding(bent)):
            return False
    return True


def _bends(node: ir.Node) -> bool:
    """Whether a node is a function of real numbers, or a comparison, which makes something of 0."""
    is_function = isinstance(node, ir.Intrinsic) and node.type.kind == "f" and node.name not in ("fma", "to_float")
    return is_function or isinstance(node, ir.Compare)


def _is_sized(outline: Outline, test: list[ir.Node]) -> bool:
    """Whether a test of indices involves one of the kernel's sizes."""
    has_size = any(isinstance(node, ir.ScalarArgument | ir.ArrayProperty) for node in outline.inputs(test))
    return has_size and outline.feeding(test).isdisjoint(outline.accesses(Space.SHARED))


def _skipping_guards(outline: Outline, store: int) -> list[int]:
    """The tests against the data's size that keep threads from filling a cell, where nothing else fills it."""
    array = outline.arrays[store]
    others = [each for each in outline.accesses(array, ir.Store) if each != store and each in outline.stretch(store)]
    if outline.loads_in(store, array) or any(outline.sites[each].text == outline.sites[store].text for each in others):
        return []
    branches = outline.uneven_branches(store)
    return [each for each in branches if _is_sized(outline, outline.operands(each)) or _moves(outline, each)]


def _moves(outline: Outline, branch: int) -> bool:
    """Whether a branch tests something that changes from block to block, or from trip to trip."""
    test = outline.operands(branch)
    return outline.follows(test, "block") or any(
        isinstance(outline.statements[source], ir.ForRange) or source in outline.feeding(outline.operands(source))
        for source in outline.feeding(test)
    )


def _moves_with_tile(outline: Outline, store: int) -> bool:
    guards = _skipping_guards(outline, store)
    return bool(guards) and _moves(outline, guards[0]) and _guard_for_another_load(outline, store) is None


def _guard_for_another_load(outline: Outline, store: int) -> Cause | None:
    """The cause where a tile's guard tests an index that its load does not use. Padding would then drop real data."""
    loads = [load for load in outline.loads_in(store, Space.GLOBAL) if load in outline.stretch(store)]
    used = outline.indices([address for load in loads for address in outline.address(load)])
    for guard in _skipping_guards(outline, store) if loads else ():
        if not outline.indices(outline.operands(guard)) <= used:
            return Cause(
                "guard-keeps-loaders-out",
                (outline.span(guard),),
                f"The guard on {outline.where(guard)} is about a thread's own result, but it also keeps the thread "
                "from loading its cell of the tile, which other threads need.",
                "Guard each load by its own index, and store a neutral value where that is past the edge.",
                (keep_spare_threads(outline, guard),),
            )
    return None
