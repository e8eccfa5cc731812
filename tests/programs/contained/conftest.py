import textwrap

import pytest

import threadviz as tv


@pytest.fixture
def program(tmp_path):
    """Runs a source. Its first line is line 1, unless it starts with a line break."""

    def program(source, *args, **options):
        path = tmp_path / "program.cu"
        path.write_text(textwrap.dedent(source).removeprefix("\n"))
        return tv.run(path, args, **options)

    return program
