"""The regions of dynamic shared memory, by the names that the kernel's pointers and slices give them.

A slice says where it ends. A C pointer does not, so its region runs to the next place at which anything else starts.
Where two names could mean one element, none is used.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from threadviz.analysis.addresses import LaunchValues, address_of, addresses_of
from threadviz.analysis.wording import words
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.model.kernel import Array, Site, Space


class Region(NamedTuple):
    """The bytes from `start` up to `stop`, which the kernel takes for an array of its own."""

    name: str
    start: int
    stop: int
    dtype: np.dtype[Any]

    def overlaps(self, other: "Region") -> bool:
        return self.start < other.stop and other.start < self.stop


_found: WeakKeyDictionary[Recording, dict[Array, list[Region]]] = WeakKeyDictionary()


def shared_regions(recording: Recording, array: Array) -> list[Region]:
    """The regions of an array in dynamic shared memory, from its start. Those of C may lie beyond its end."""
    if not (recording.kernel.shared_pointers and _is_dynamic(array)):
        return []
    found = _found.setdefault(recording, {})
    if array not in found:
        found[array] = _regions(recording, array)
    return found[array]


def element_name(recording: Recording, view: PlacedArray, index: Sequence[int], missed_at: Site | None = None) -> str:
    """One element as code, such as `m[2, 3]`, and by its region if it has one.

    An access that has missed is named by the pointer that it went through, at the site `missed_at`.
    """
    for region in shared_regions(recording, view.array):
        offset = index[0] * view.itemsize
        if missed_at:
            is_meant = missed_at.text.startswith(f"{region.name}[")
        else:
            is_meant = region.start <= offset < region.stop and view.contains(tuple(index))
        if is_meant:
            return f"`{region.name}[{(offset - region.start) // region.dtype.itemsize}]`"
    return words.element(view.array, index)


def holds_other_type(recording: Recording, view: PlacedArray, flat: int) -> bool:
    """Whether an element lies in a region of another type than its array's, so that its value there means nothing."""
    offset, regions = flat * view.itemsize, shared_regions(recording, view.array)
    return any(each.start <= offset < each.stop and each.dtype != view.array.dtype for each in regions)


def _regions(recording: Recording, array: Array) -> list[Region]:
    kernel = recording.kernel
    accesses = [
        access
        for each in filter(_is_dynamic, kernel.arrays)
        for access in addresses_of(kernel).by_array.get(each.handle, ())
    ]
    mentioned = {name for site, _ in accesses for name in _names_in(site)}
    if kernel.language == "c":
        pointers, values = {pointer.name for pointer in kernel.shared_pointers}, LaunchValues(recording)
        others = [values.start(address) for site, address in accesses if pointers.isdisjoint(_names_in(site))]
        regions = _of_pointers(recording, array, others)
        if array.name in mentioned and [each.start for each in regions] == [0]:
            return []  # another name for all of it, such as a `volatile` pointer
    else:
        regions = _of_slices(recording)
    return _certain(regions, mentioned, taken={each.name for each in kernel.arrays if not _is_dynamic(each)})


def _of_pointers(recording: Recording, array: Array, other_starts: list[int | None]) -> list[Region]:
    """A region for each pointer that is the same in all threads. Accesses that name none have the `other_starts`."""
    addresses, values = addresses_of(recording.kernel), LaunchValues(recording)
    pointers = recording.kernel.shared_pointers
    offsets = [address_of(addresses.first_value(pointer.offset)) for pointer in pointers]
    starts = [values.start(offset) for offset in offsets]
    known = [start for start in (*starts, *other_starts) if start is not None]
    if len(known) < len(starts) + len(other_starts):
        return []
    stops = dict(pairwise([*sorted(set(known)), max(recording.launch.shared_bytes, max(known) + 1)]))
    return [
        Region(pointer.name, start, stops[start], pointer.dtype)
        for pointer, offset, start in zip(pointers, offsets, known, strict=False)
        if offset.is_fixed and start >= 0 and pointer.dtype is not None
        if pointer.dtype.itemsize >= array.dtype.itemsize  # a narrower one is only there to count bytes with
    ]


def _of_slices(recording: Recording) -> list[Region]:
    """A region for each slice that is the same in all threads, and is less than the whole."""
    addresses, values = addresses_of(recording.kernel), LaunchValues(recording)
    regions = []
    for pointer in recording.kernel.shared_pointers:
        assert pointer.length is not None
        assert pointer.dtype is not None
        start, length = (values.of(addresses.first_value(each)) for each in (pointer.offset, pointer.length))
        if start is not None and length and length < recording.launch.shared_bytes // pointer.dtype.itemsize:
            regions.append(Region(pointer.name, start, start + length * pointer.dtype.itemsize, pointer.dtype))
    return regions


def _certain(regions: list[Region], mentioned: set[str], taken: set[str]) -> list[Region]:
    """The regions whose names can mean nothing else. Of those that overlap, only one may be `mentioned` by accesses."""
    regions = list(dict.fromkeys(regions))  # a device function declares its pointers at each call
    used = [each for each in regions if each.name in mentioned]
    kept = [each for each in regions if each in used or not any(map(each.overlaps, used))]
    kept.sort(key=lambda region: region.start)
    if any(before.overlaps(after) for before, after in pairwise(kept)):
        return []
    names = [each.name for each in kept]
    return [each for each in kept if names.count(each.name) == 1 and each.name not in taken]


def _is_dynamic(array: Array) -> bool:
    return array.space == Space.SHARED and array.shape is None


def _names_in(site: Site) -> list[str]:
    return re.findall(r"\w+", site.text)
