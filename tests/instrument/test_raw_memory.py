import numpy as np
from numba import njit

from threadviz.instrument.compiled.forms import jitable_form
from threadviz.instrument.jitable import jitable
from threadviz.instrument.primitives.memory import get, get8, put, set8


@jitable
def increase(base: int, offset: int, size: int) -> None:
    address = base + offset
    if size == 8:
        put(address, get(address) + 1)
    elif size == 1:
        set8(address, get8(address) + 1)


def test_an_access_survives_when_inlining_makes_either_term_of_its_address_zero():
    compiled = jitable_form(increase)

    @njit
    def increase_twice(address, size):
        compiled(address, 0, size)
        compiled(0, address, size)

    word = np.array([40])
    increase_twice(word.ctypes.data, 8)
    assert word[0] == 42
