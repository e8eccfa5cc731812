import itertools

from numba import njit

from threadviz.instrument.compiled.offsets import handle_in, offset_in, pointer_bits
from threadviz.model import pointers

OFFSETS = [0, 8, -8, 2**39 - 1, 2**39, -(2**39), -(2**39) - 1, pointers.WILD_OFFSET, -pointers.WILD_OFFSET]


@njit
def there_and_back(handle, offset):
    bits = pointer_bits(handle, offset)
    return bits, (handle_in(bits), offset_in(bits))


def test_compiled_code_and_python_agree_on_a_pointers_bits():
    for handle, offset in itertools.product([0, 1, 2, 1000, 2**22 - 1], OFFSETS):
        bits = pointers.pointer_bits(handle, offset)
        assert there_and_back(handle, offset) == (bits, pointers.unpacked(bits))


def test_a_far_pointer_keeps_its_array_and_no_round_sum_brings_it_back():
    far = pointers.pointer_bits(3, 2**50)
    assert pointers.unpacked(far) == (3, pointers.WILD_OFFSET)
    for power, sign in itertools.product(range(62), [1, -1]):
        handle, offset = pointers.unpacked(far + sign * 2**power)
        assert abs(offset) > 2**32 or not 0 < handle < 1000
