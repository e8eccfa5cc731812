import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import threadviz as tv


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("map.pdf", r"must end in \.png, \.svg, \.html or \.json"),
        ("map", "must end in"),
        ("missing/map.png", "there is no folder 'missing'"),
        ("taken.png", "a folder"),
        ("a\0b.json", "Cannot save"),
        ("x" * 300 + ".json", "too long"),
        (None, "takes a file name"),
    ],
)
def test_a_bad_path_is_explained(border, path, said):
    Path("taken.png").mkdir()
    with pytest.raises(tv.ThreadvizError, match=said):
        border.save(path)
    assert [entry.name for entry in Path().iterdir()] == ["taken.png"]


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space left on device"), tv.ThreadvizError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_or_interrupted_save_leaves_the_old_file_alone(border, monkeypatch, fault, raised):
    def fail(_):
        raise fault

    Path("map.html").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        border.save("map.html")
    assert [(entry.name, entry.read_text()) for entry in Path().iterdir()] == [("map.html", "old")]


@pytest.mark.skipif(os.name == "nt", reason="it limits the size of files, as a full disk would")
def test_a_write_that_stops_half_way_leaves_the_old_file_whole():
    Path("map.json").write_text("old")
    script = """
import pathlib, resource
from threadviz.export.files import write_whole
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
write_whole(pathlib.Path("map.json"), bytes(100_000))
"""
    environment = os.environ | {"PYTHONPATH": str(Path(tv.__file__).parents[1])}
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert "File too large. Nothing was changed." in ended.stderr
    assert [(entry.name, entry.read_text()) for entry in Path().iterdir()] == [("map.json", "old")]


@pytest.mark.skipif(os.name == "nt", reason="links and modes")
def test_saving_again_keeps_a_link_and_the_permissions(border):
    real = Path("real.json")
    real.write_text("old")
    real.chmod(0o640)
    Path("LINK.JSON").symlink_to(real)
    border.save(Path("LINK.JSON"))
    assert Path("LINK.JSON").is_symlink()
    assert json.loads(real.read_text())["version"] == 1
    assert real.stat().st_mode & 0o777 == 0o640

    Path("plain").touch()
    border.save("new.json")
    assert Path("new.json").stat().st_mode == Path("plain").stat().st_mode  # a web server must be able to read it
