import pytest

import threadviz as tv


@pytest.fixture
def explore():
    """`tv.explore`, closing its widgets afterwards."""
    pytest.importorskip("bqplot")
    made = []

    def explore(*args, **options):
        made.append(tv.explore(*args, **options))
        return made[-1]

    yield explore
    for explorer in made:
        explorer.close()
