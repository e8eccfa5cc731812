"""What a kernel's text says of its parameters: how it subscripts them, and what it compares its indices with."""

from dataclasses import dataclass, field

from threadviz.guessing.terms import Atom, Sum, constant, of
from threadviz.model.launch import MAX_BLOCK_THREADS


@dataclass
class ArrayUsage:
    """An array argument, or a shared array. Only a static shared one has a `shape`."""

    dtype: str
    shape: tuple[int, ...] | None = None
    subscripts: list[tuple[Sum, ...]] = field(default_factory=list)
    read: bool = False
    written: bool = False
    declared: dict[int, Sum] = field(default_factory=dict)
    """The size that stands for `shape[axis]`, where the kernel asks for that."""
    axes: int = 1


@dataclass
class Usage:
    """A walk through the text fills it in. The walk takes every branch, and each loop once."""

    arrays: dict[str, ArrayUsage] = field(default_factory=dict)
    scalars: dict[str, str] = field(default_factory=dict)
    """Each with its dtype."""
    shared: dict[str, ArrayUsage] = field(default_factory=dict)
    bounds: dict[Sum, list[Sum]] = field(default_factory=dict)
    """What each index is compared with."""
    steps: dict[Atom, Sum] = field(default_factory=dict)
    """Of each loop counter."""
    indices: set[str] = field(default_factory=set)
    """Those of `threadIdx.x` and its like that it names."""
    mentioned: set[str] = field(default_factory=set)
    """The scalars that it uses."""
    warps: bool = False
    axis_names: dict[str, str] = field(default_factory=dict)
    """What to call the size of the data along x, y and z, if no parameter is."""
    most_threads: int = MAX_BLOCK_THREADS
    """In a block. The kernel's launch bound lowers it."""

    def counter(self, step: Sum) -> Sum:
        atom = Atom("loop", f"loop{len(self.steps)}")
        self.steps[atom] = step
        return of(atom)

    def access(self, name: str, subscripts: tuple[Sum, ...], *, read: bool) -> Sum:
        """Gives what is loaded."""
        memory = self.arrays.get(name) or self.shared[name]
        memory.subscripts.append(subscripts)
        memory.read |= read
        memory.written |= not read
        return of(Atom("data", f"{name}[{', '.join(map(str, subscripts))}]", name))

    def compare(self, left: Sum, right: Sum) -> None:
        """Which way round does not matter: `i < n` and `i >= n` both say that `i` runs up to `n`."""
        for index, limit in ((left, right), (right, left)):
            if not index.varying or limit.varying or any(factor < 0 for _, factor in index.varying.terms):
                continue
            # The offsets of `i + 1 < n - radius` and the like are the kernel's own affair, right or wrong.
            sized = limit.where(lambda product, factor: product and factor > 0)
            if any(sized == of(atom) for atom in index.varying.atoms):
                continue  # `y * width + x < width` asks for the first row
            if sized.names("parameter"):
                self.bounds.setdefault(index.varying, []).append(sized)
            elif (limit.number or 0) > 2:
                number = int(limit.number or 0)
                last = number > 8 and not (number + 1) % 8  # as in `i < N - 1`
                self.bounds.setdefault(index.varying, []).append(constant(number + last))

    def bound(self, index: Sum) -> Sum | None:
        """A parameter says more than a number, and of numbers the largest is the end."""
        return max(self.bounds.get(index, ()), key=lambda each: (bool(each.atoms), each.number or 0), default=None)
