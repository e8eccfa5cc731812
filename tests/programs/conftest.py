import pytest

import threadviz as tv


@pytest.fixture
def run():
    with tv.emulate() as emulation:
        yield emulation


@pytest.fixture
def check(tmp_path):
    """Runs a text as a script, or with `suffix=".cu"` as a C program."""

    def check(text, *args, suffix=".py", **options):
        if suffix == ".cu":
            pytest.importorskip("clang")
        path = tmp_path / f"program{suffix}"
        path.write_text(text)
        return tv.run(path, args, backend="cpu", **options)

    return check
