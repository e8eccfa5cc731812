"""Integers that are likely to break address arithmetic."""

POWERS = (31, 32, 33, 37, 38, 39, 40, 41, 42, 43, 44, 58, 59, 60, 61, 62, 63)


def as_signed(number, bits=64):
    return (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def extreme(random):
    """An int64: as often as not a small one, so that many accesses are valid, or are so but for one wrap."""
    roll = random.random()
    if roll < 0.55:
        return random.choice([0, 0, 0, 1, 1, 2, 3, 4, 7, 8, -1, -2])
    if roll < 0.95:
        return as_signed(random.choice([1, -1, 3]) * 2 ** random.choice(POWERS) + random.choice([0, 0, 0, 1, -1, 2]))
    return as_signed(random.getrandbits(64))
