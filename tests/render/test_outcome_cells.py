import numpy as np

from threadviz.analysis.reruns.schedules import ScheduleOutcome
from threadviz.render.outcome_cells import Comparison


def compared(*rows, stopped=()):
    return Comparison(
        [ScheduleOutcome("", "", {"a": np.array(row)}, at not in stopped) for at, row in enumerate(rows)], "a"
    )


def test_a_nan_differs_from_a_number_but_not_from_a_nan():
    comparison = compared([np.nan, np.nan, 1.0], [np.nan, 2.0, 1.0])
    assert comparison.differs.tolist() == [False, True, False]
    assert comparison.range == (1, 2)


def test_values_that_differ_in_the_last_digit_read_differently():
    assert compared([0.1 + 0.2], [0.3], [0.3]).seen(0) == ["0.3", "0.30000000000000004"]


def test_a_schedule_that_was_stopped_has_no_say():
    assert compared([7], [1], [1], stopped=[0]).count == 0
