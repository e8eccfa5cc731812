"""An interpreter that shares no code with threadviz: it keeps every access, and compares all pairs."""

import itertools
import math
from collections import Counter, defaultdict, namedtuple
from types import SimpleNamespace

import numpy as np

Access = namedtuple("Access", "thread block warp phase interval op value")


class Memory:
    def __init__(self, name, values, state):
        self.name, self.values, self.state, self.shape = name, values.copy(), state, values.shape
        self.history, self.outside, self.negative, self.tried = defaultdict(list), Counter(), 0, set()

    def touch(self, index, op, value=None):
        index = index if isinstance(index, tuple) else (index,)
        self.tried.add(op)
        if not all(-n <= i < n for i, n in zip(index, self.shape, strict=True)):
            self.outside["reads" if op == "read" else "writes"] += 1
            return None
        self.negative += min(index) < 0
        index = tuple(int(i % n) for i, n in zip(index, self.shape, strict=True))
        self.history[index].append(Access(*self.state.running, op, value))
        return index

    def __getitem__(self, index):
        index = self.touch(index, "read")
        return 0 if index is None else int(self.values[index])

    def __setitem__(self, index, value):
        if (index := self.touch(index, "write", value)) is not None:
            self.values[index] = value

    def add(self, index, value):
        if (index := self.touch(index, "atomic")) is not None:
            self.values[index] += value

    def per_element(self, function, empty):
        result = np.full(self.shape, empty)
        for index, accesses in self.history.items():
            result[index] = function(accesses)
        return result

    def counts(self, *ops):
        return self.per_element(lambda accesses: sum(a.op in ops for a in accesses), 0)

    def lowest(self, *ops):
        return self.per_element(lambda accesses: min((a.thread for a in accesses if a.op in ops), default=-1), -1)

    def duplicated(self):
        return self.per_element(lambda accesses: len({a.thread for a in accesses if a.op != "read"}) > 1, empty=False)

    def races(self):
        """0 for none, 1 for a warning, 2 for an error."""
        return self.per_element(lambda a: max(map(severity, itertools.combinations(set(a), 2)), default=0), 0)

    def uninitialized(self):
        def is_read_first(accesses):
            return min(accesses, key=lambda a: (a.phase, a.interval)).op != "write"

        return self.per_element(is_read_first, empty=False) & (self.races() < 2)


def severity(pair):
    a, b = pair
    if a.thread == b.thread or a.op == b.op != "write":
        return 0
    if a.block == b.block and (a.phase != b.phase or (a.warp == b.warp and a.interval != b.interval)):
        return 0
    return 1 if a.op == b.op and a.value == b.value else 2


def dim3(x, y=1, z=1):
    return SimpleNamespace(x=x, y=y, z=z)


def places(size):
    return [dim3(x, y, z) for z in range(size.z) for y in range(size.y) for x in range(size.x)]


def interpret(source, grid, block, arrays, others):
    """Run `kernel(*arrays, *others)`, whose barriers are statements of their own and uniform where they are reached."""
    state, grid, block = SimpleNamespace(running=None), dim3(*grid), dim3(*block)
    size = math.prod(vars(block).values())
    memories = {name: Memory(name, values, state) for name, values in arrays.items()}
    tiles = []

    def shared(shape, _dtype):
        if len(tiles) == state.running[1]:
            tiles.append(Memory("tile", np.zeros(shape, np.int64), state))
        return tiles[-1]

    cuda = SimpleNamespace(gridDim=grid, blockDim=block, shared=SimpleNamespace(array=shared))
    cuda.atomic = SimpleNamespace(add=Memory.add)
    names = {"cuda": cuda, "np": np}
    text = source.replace("cuda.syncthreads()", "yield 'block'").replace("cuda.syncwarp()", "yield 'warp'")
    exec(text + "\n    yield from ()", names)

    for number, cuda.blockIdx in enumerate(places(grid)):
        threads = {rank: names["kernel"](*memories.values(), *others) for rank in range(size)}
        phase, intervals, ranks = 0, Counter(), places(block)
        while threads:
            for rank in list(threads):
                cuda.threadIdx, wait = ranks[rank], "warp"
                while wait == "warp":
                    state.running = number * size + rank, number, rank // 32, phase, intervals[rank]
                    wait = next(threads[rank], None)
                    intervals[rank] += 1
                if wait is None:
                    del threads[rank]
            phase, intervals = phase + 1, Counter()
    return memories, tiles
