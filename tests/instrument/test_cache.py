import pytest
from numba import types

from threadviz.instrument.compiled.cache import compile_cached
from threadviz.instrument.compiled.forms import for_numba

STEP = 0


def shifted(x):
    return x + STEP


def compiled(step):
    dispatcher = compile_cached(for_numba(shifted, STEP=step), types.int64(types.int64), str(step))
    return dispatcher(10), bool(dispatcher.stats.cache_hits)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("THREADVIZ_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_key_tells_entries_apart():
    assert [compiled(1), compiled(2), compiled(1), compiled(2)] == [(11, False), (12, False), (11, True), (12, True)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:1000] + bytes([data[1000] ^ 1]) + data[1001:],
    ],
)
def test_a_damaged_entry_is_compiled_again_and_mended(folder, damage):
    compiled(3)
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiled(3), compiled(3)] == [(13, False), (13, True)]


def test_an_entry_under_the_wrong_name_is_not_used(folder):
    compiled(4)
    (first,) = folder.iterdir()
    compiled(5)
    (second,) = set(folder.iterdir()) - {first}
    second.write_bytes(first.read_bytes())
    assert compiled(5) == (15, False)


def test_a_cache_that_cannot_be_written(folder):
    folder.write_text("a file is in the way")
    assert [compiled(6), compiled(6)] == [(16, False), (16, False)]
