"""The search for patches runs a whole program again and again, and the user notices none of those runs."""

import logging
import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import threadviz as tv
from threadviz.backends import progress
from threadviz.model.source import Listing
from threadviz.patching.document import Document
from threadviz.programs.exit_status import usual_status
from threadviz.programs.run_file import ProgramInterrupt, follow_c, follow_file

KERNEL = """from numba import cuda

@cuda.jit
def count(hits):
    cuda.atomic.add(hits, 0, 1)
"""
HOST = """import numpy as np
d_hits = cuda.device_array(1)
count[1, 4](d_hits)
hits = d_hits.copy_to_host()
"""
CLEARED = "cuda.to_device(np.zeros(1))"
ONLY_IN_A_TRIAL = "if 'to_' + 'device' in ''.join(__import__('linecache').getlines(__file__)):\n"


def _run(folder, text):
    (path := folder / "script.py").write_bytes(text.encode())
    return follow_file(path, [], "auto", ()).run


def test_a_trial_shows_nothing_and_leaves_the_run_as_it_was(tmp_path, capfd, caplog):
    noise = "import logging, sys\nprint('out')\nprint('err', file=sys.stderr)\nlogging.getLogger('own').error('log')\n"
    run = _run(tmp_path, KERNEL + HOST + noise)
    findings = run.findings
    capfd.readouterr(), caplog.clear()
    assert CLEARED in run.patches()[0].source
    assert (capfd.readouterr(), caplog.text) == (("", ""), "")
    assert (run.output, run.launches, run.findings) == ("out\n", 1, findings)
    assert logging.root.manager.disable == logging.NOTSET


def test_a_trial_changes_no_file_and_reads_back_what_it_wrote(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    writing = """import os, pathlib, tempfile
os.makedirs('out', exist_ok=True)
np.save('out/hits.npy', hits)
np.savetxt('hits.txt', hits)
pathlib.Path(__file__).with_name('note.txt').write_text('written')
with open('log.txt', 'a') as log:
    log.write('more')
with tempfile.TemporaryDirectory() as scratch:
    hits.tofile(scratch + '/raw')
assert np.load('out/hits.npy')[0] == 4
"""
    run = _run(tmp_path, KERNEL + HOST + writing)
    files = [tmp_path / name for name in ("out/hits.npy", "note.txt", "log.txt", "hits.txt")]
    for file in files:
        file.write_text("mine")
    assert CLEARED in run.patches()[0].source
    assert [file.read_text() for file in files] == ["mine"] * 4


@pytest.mark.parametrize("change", ["os.remove('kept')", "os.rename('kept', 'moved')", "os.system('rm kept')"])
def test_a_script_that_must_change_files_gets_no_patch(tmp_path, monkeypatch, change):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kept").touch()
    run = _run(tmp_path, f"{KERNEL}{HOST}import os\n{change}\n")
    (tmp_path / "kept").touch()
    assert run.patches() == []
    assert (tmp_path / "kept").exists()


def test_a_script_that_writes_through_compiled_code_is_not_run_again(tmp_path):
    assert _run(tmp_path, f"{KERNEL}{HOST}def save():\n    cv2.imwrite('out.png', hits)\n").patches() == []


def test_a_trial_draws_the_first_runs_random_numbers_and_uses_up_none(tmp_path):
    first = np.random.RandomState(5).rand(2)
    np.random.seed(5)
    run = _run(tmp_path, f"{KERNEL}{HOST}assert np.random.rand() == {first[0]}\n")
    assert run.patches()
    assert np.random.rand() == first[1]


def test_a_later_run_sees_the_real_file_and_an_emulation_sees_no_trial(tmp_path):
    run = _run(tmp_path, KERNEL + HOST)
    with tv.emulate() as emulation:
        assert run.patches()
    assert emulation.launches == 0
    assert tv.run(tmp_path / "script.py").findings == run.findings


def test_a_kernel_in_a_module_is_patched_there(tmp_path):
    racy = KERNEL.replace("cuda.atomic.add(hits, 0, 1)", "hits[0] += 1")
    (module := tmp_path / "own_kernels.py").write_text(racy)
    run = _run(tmp_path, "from own_kernels import *\n" + HOST.replace("cuda.device_array(1)", CLEARED))
    (patch, *_) = run.patches()
    assert (Path(patch.file), patch.source, module.read_text()) == (module, KERNEL, racy)
    assert tv.run(tmp_path / "script.py").findings == run.findings


def test_a_patch_keeps_the_files_line_ends_and_byte_order_mark(tmp_path):
    text = "\ufeff" + (KERNEL + HOST).replace("\n", "\r\n")
    (patch, *_) = _run(tmp_path, text).patches()
    assert patch.source == text.replace("cuda.device_array(1)", CLEARED)
    assert f"+d_hits = {CLEARED}\r\n" in patch.diff


@pytest.mark.parametrize(
    ("ending", "is_patched"),
    [
        ("sys.exit(3)", True),
        ("sys.exit(0 if hits[0] == 5 else 1)", False),
        ("assert hits[0] == 5", False),
    ],
)
def test_a_patch_must_pass_the_scripts_own_check(tmp_path, ending, is_patched):
    assert bool(_run(tmp_path, f"{KERNEL}{HOST}import sys\n{ending}\n").patches()) == is_patched


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("if (bad) return -1; return 1;", 1),
        ("if (good) return 0; return 1;", 0),
        ("if (good) exit(EXIT_SUCCESS); return EXIT_FAILURE;", 0),
        ("return errors;", 0),
    ],
)
def test_the_usual_status_is_one_that_no_run_can_avoid(body, status):
    assert usual_status(Document(Listing("a.cu", f"int main() {{ {body} }}"), "c")) == status


def test_a_search_can_be_stopped_in_a_trials_host_code(tmp_path):
    run = _run(tmp_path, f"{KERNEL}{HOST}{ONLY_IN_A_TRIAL}    while True: pass\n")
    surroundings, start = (sys.stdout, sys.stderr, open, Path.cwd()), time.monotonic()

    def stop_soon(_):
        if time.monotonic() > start + 0.3:
            raise TimeoutError

    with progress.watching(stop_soon), pytest.raises(TimeoutError):
        run.patches()
    assert (sys.stdout, sys.stderr, open, Path.cwd()) == surroundings


def test_ctrl_c_in_a_trial_does_not_pass_that_off_as_the_users_run(tmp_path):
    run = _run(tmp_path, f"{KERNEL}{HOST}{ONLY_IN_A_TRIAL}    raise KeyboardInterrupt\n")
    with pytest.raises(KeyboardInterrupt) as raised:
        run.patches()
    assert not isinstance(raised.value, ProgramInterrupt)


def test_a_cell_is_patched_in_its_header(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    header = "int *room(int n) { int *d; cudaMalloc(&d, n); return d; }\n"
    Path("room.cuh").write_text(header)
    cell = """#include "room.cuh"
__global__ void fill(int *a, int n) { a[threadIdx.x] = n; }
int main() { fill<<<1, 4>>>(room(4), 4); }"""
    (patch, *_) = follow_c(None, cell).run.patches()
    assert os.path.samefile(patch.file, "room.cuh")  # noqa: PTH121 - both are text
    assert (patch.source, Path("room.cuh").read_text()) == (header.replace("d, n", "d, n * sizeof(int)"), header)
