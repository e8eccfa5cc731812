"""A bounded cache, for values that `functools.lru_cache` cannot keep: they go stale, or are dropped one by one."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """A cache of the `most` values that were last asked for.

    >>> lengths = Recent(most=2)
    >>> [lengths.get(word, lambda: len(word)) for word in ("grid", "block", "grid", "warp")], list(lengths)
    ([4, 5, 4, 4], ['grid', 'warp'])
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._values: OrderedDict[Hashable, Value] = OrderedDict()

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._values)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get(
        self, key: Hashable, make: Callable[[], Value], is_fresh: Callable[[Value], bool] = lambda _: True
    ) -> Value:
        """The value that is kept for `key`, if there is a fresh one; else what `make` gives, which is then kept."""
        if key not in self._values or not is_fresh(self._values[key]):
            self._values[key] = make()
        self._values.move_to_end(key)
        if len(self._values) > self._most:
            self._values.popitem(last=False)
        return self._values[key]

    def forget(self, unwanted: Callable[[Value], bool]) -> None:
        self._values = OrderedDict((key, value) for key, value in self._values.items() if not unwanted(value))
