"""The interpreter and compiled code give every launch of the gallery the same answer to every question."""

from dataclasses import astuple

import pytest

import threadviz as tv
from threadviz.analysis.reruns.arithmetic import thread_steps
from threadviz.api.unwrapping import result_of
from threadviz.backends.orders import Interleaving
from threadviz.export.document import to_json
from threadviz.export.subject import ExportedRun
from threadviz.gallery.twins import c_twin

pytestmark = pytest.mark.usefixtures("compiled")

ORDERS = [Interleaving(1), Interleaving(3, backwards=True), Interleaving(8, seed=2**62 + 1)]


def document(trace):
    """The saved JSON, less the name of the backend."""
    return to_json([ExportedRun(result_of(trace))], None).replace(f'"backend":"{trace.backend}"'.encode(), b"")


def on_both(problem):
    return problem.trace(backend="python"), problem.trace(backend="cpu")


@pytest.mark.parametrize("language", ["python", "c"])
@pytest.mark.parametrize("slug", tv.examples)
def test_the_records_and_the_findings(slug, language):
    entry = tv.examples[slug] if language == "python" else c_twin(tv.examples[slug])
    for problem in [entry, *entry.variants.values()]:
        interpreted, compiled = on_both(problem)
        assert (interpreted.backend, compiled.backend) == ("python", "cpu")
        assert repr(interpreted) == repr(compiled)
        assert document(interpreted) == document(compiled)


@pytest.mark.parametrize("slug", ["border-fill", "tiled-matmul", "warp-reduction"])
def test_the_second_runs(slug):
    def answers(trace):
        recording = result_of(trace).recording
        orders = recording.replay.interleaved(ORDERS)
        return {
            "accesses": list(trace.accesses()),
            "threads": [counts.tolist() for counts in astuple(trace.thread_stats())],
            "steps": [thread_steps(recording, thread) for thread in (0, 7, trace.threads - 1)],
            "costs": (trace.warp_stats(), trace.line_stats()),
            "orders": [{name: values.tolist() for name, values in each.values.items()} for each in orders],
        }

    interpreted, compiled = on_both(tv.examples[slug])
    assert answers(interpreted) == answers(compiled)
