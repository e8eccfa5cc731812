"""Questions about an array's marks that are answered where the marks are, so that only the answers travel."""

from threadviz.instrument import layout
from threadviz.instrument.jitable import jitable
from threadviz.instrument.primitives.memory import fixed, get8, maximum, set8

# A job is a table of words, and its LOOKUP is the address of a byte for each byte of marks.
SIZE, MARKS, LOOKUP = range(0, 24, layout.WORD)

# `seek` leaves SIZE minus the index in FOUND, so that 0 is "none" and an atomic maximum finds the first.
START, PERIOD, AXES, CORNER, FOUND = range(24, 64, layout.WORD)
EXTENTS = 64  # the last axis first

# For `pool`, an element is at a row's offset plus a column's. A run of columns is two words: an offset and a length.
# ROW_BANDS and RUN_BANDS hold, for each band and one more, the number of its first row or run.
ELEMENTS, OUTPUT, WIDTH, ROW_BANDS, ROWS, RUN_BANDS, RUNS = range(24, 80, layout.WORD)


@jitable
def _looked_up(job: int, flat: int) -> int:
    """The byte that the job's LOOKUP has for the marks of its `flat`-th element."""
    return get8(fixed(job + LOOKUP) + get8(fixed(job + MARKS) + flat))


@jitable
def _expected(job: int, flat: int) -> int:
    """The byte that an element would have, if the array had the pattern that the job supposes.

    With a PERIOD, that is the byte of the element so far before it. With AXES, it is 1 if all the lines through CORNER
    have 1 at the element's subscripts. With neither, it is 0.
    """
    if fixed(job + PERIOD):
        return _looked_up(job, flat - fixed(job + PERIOD))
    if fixed(job + AXES) == 0:
        return 0
    corner, stride, expected = fixed(job + CORNER), 1, 1
    for axis in range(fixed(job + AXES)):
        extent = fixed(job + EXTENTS + axis * layout.WORD)
        flat, subscript = divmod(flat, extent)
        corner, corner_subscript = divmod(corner, extent)
        expected &= _looked_up(job, fixed(job + CORNER) + (subscript - corner_subscript) * stride)
        stride *= extent
    return expected


@jitable
def seek(job: int, start: int, step: int) -> None:
    """Find the first element from START on that is not as expected."""
    for flat in range(fixed(job + START) + start, fixed(job + SIZE), step):
        if _looked_up(job, flat) != _expected(job, flat):
            maximum(job + FOUND, fixed(job + SIZE) - flat)
            return


@jitable
def pool(job: int, start: int, step: int) -> None:
    """For each crossing of a band of rows and a band of columns, join the bits of all its elements."""
    for cell in range(start, fixed(job + SIZE), step):
        down, across = divmod(cell, fixed(job + WIDTH))
        rows, columns = fixed(job + ROW_BANDS) + down * layout.WORD, fixed(job + RUN_BANDS) + across * layout.WORD
        bits = 0
        for row in range(fixed(rows), fixed(rows + layout.WORD)):
            for column in range(fixed(columns), fixed(columns + layout.WORD)):
                run = fixed(job + RUNS) + 2 * column * layout.WORD
                first = fixed(fixed(job + ROWS) + row * layout.WORD) + fixed(run)
                for flat in range(first, min(first + fixed(run + layout.WORD), fixed(job + ELEMENTS))):
                    bits |= _looked_up(job, flat)
        set8(fixed(job + OUTPUT) + cell, bits)
