import pytest

import threadviz as tv
from threadviz.analysis.verdict import explained, with_values_followed
from threadviz.api.problem_spec import run_problem
from threadviz.backends.runner import Runner


def outline(result):
    return sorted((found.kind, found.severity, found.array or "", found.count) for found in result.findings)


@pytest.mark.parametrize("slug", list(tv.examples))
def test_a_brief_result_has_the_same_faults_and_takes_one_run(slug, monkeypatch):
    full, runs, run = run_problem(tv.examples[slug]), [], Runner.run
    monkeypatch.setattr(Runner, "run", lambda runner, **options: runs.append(options) or run(runner, **options))
    brief = run_problem(tv.examples[slug], brief=True)
    assert len(runs) == 1
    assert outline(brief) == outline(explained(brief))
    # Following the values finds more that are lost, and tells which inputs they are.
    in_brief, in_full = ([each for each in outline(result) if each[0] != "lost-value"] for result in (brief, full))
    assert in_brief == in_full
    assert with_values_followed(explained(brief)).findings == full.findings
