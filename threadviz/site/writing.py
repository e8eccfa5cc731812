"""What `threadviz site` does: writes a page for each entry, and the files that they share."""

import gzip
import hashlib
import pickle
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from threadviz.export.files import write_whole
from threadviz.export.planes import packed
from threadviz.export.scripts import bundled
from threadviz.export.templates import package_text, render_text
from threadviz.model.errors import ThreadvizError
from threadviz.programs.emulate.emulation import emulate
from threadviz.site import downloads
from threadviz.site.live import bounds, start
from threadviz.site.live.catalog import Catalog, Entry
from threadviz.site.live.session import Session
from threadviz.site.rehearsal import Readings, Rehearsed, rehearse
from threadviz.site.runtime import runtime_parts, zipped
from threadviz.site.sources import INDEX, entries_for, looks_like_a_source

SHARED_FOLDER = "threadviz-files"
_MARK = '<meta name="generator" content="threadviz site">'
_STYLES = (
    "export/static/viewer.css",
    "widgets/static/explorer.css",
    "widgets/static/editor.css",
    "site/static/site.css",
)


def write_site(folder: Path, sources: Sequence[str], tell: Callable[[str], None]) -> None:
    """Write the site of some sources. `tell` is given a line for each thing that the user should know of."""
    named, folder, entries = str(folder), folder.expanduser().absolute(), entries_for(sources)
    _require_free(folder, named, [INDEX, *(entry.slug for entry in entries)])
    with ThreadPoolExecutor(1) as meanwhile:
        runtime = [downloads.contents(each, tell) for each in downloads.RUNTIME]
        packing = meanwhile.submit(lambda: _compressed(runtime_parts(*runtime)))
        rehearsed, readings = rehearse(entries)
        parts = packing.result()
    for entry, each in zip(entries, rehearsed, strict=True):
        _save_large_launches(entry, each)
        if entry.script:
            _tell_of_script(entry.slug, Path(entry.script).parent, each, tell)
    parts |= _compressed({"course": _course(entries, rehearsed, readings)})
    shared = _SharedFiles()
    around = {
        "parts": {name: {"url": shared.add(name, ".bin", data), "bytes": len(data)} for name, data in parts.items()},
        "worker": package_text("site/static/worker.js"),
        "sandbox": package_text("site/static/sandbox.html"),
        "entries": [each.about for each in rehearsed],
    }
    links = {
        "script": shared.add("page", ".js", f'"use strict";\n{bundled("site/static/site.js")}'.encode()),
        "style": shared.add("page", ".css", "\n".join(map(package_text, _STYLES)).encode()),
    }
    pages = {f"{each.about['slug']}.html": _page(each, around, links) for each in rehearsed}
    unhashed = {
        f"{SHARED_FOLDER}/{name}": package_text(f"site/static/{name}").encode() for name in ("embed.js", "NOTICE.txt")
    }
    _write(folder, shared.files | unhashed | pages | {f"{INDEX}.html": next(iter(pages.values()))})
    tell(f"Wrote {len(pages) + 1} pages in {folder}. Each loads {sum(map(len, parts.values())) / 1e6:.1f} MB to run.")


def _tell_of_script(slug: str, folder: Path, rehearsed: Rehearsed, tell: Callable[[str], None]) -> None:
    published = (str(file.relative_to(folder)) for file in sorted(rehearsed.files))
    tell(f"{slug}.html publishes {', '.join(published)}")
    if "code" not in (opening := _opening(rehearsed)):
        tell(f"Warning: {slug}.html opens on a launch that does not run. {opening['sentences'][0]['message']}")


class _SharedFiles:
    """Names each file after its contents, so that no browser keeps a stale one, and older pages keep theirs."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def add(self, stem: str, suffix: str, data: bytes) -> str:
        name = f"{SHARED_FOLDER}/{stem}-{hashlib.sha256(data).hexdigest()[:12]}{suffix}"
        self.files[name] = data
        return name


def _require_free(folder: Path, named: str, slugs: Sequence[str]) -> None:
    """Refuse, before any work, to write over a file that is not a page of an earlier site."""
    if not folder.is_dir() and (folder.exists() or looks_like_a_source(named)):
        raise ThreadvizError(f"{named} is no folder. Name a folder for the site first, and then any sources.")
    for path in (folder / f"{slug}.html" for slug in slugs):
        if path.exists() and not (path.is_file() and _MARK.encode() in path.read_bytes()):
            raise ThreadvizError(f"{path} was not made by `threadviz site`, so it is kept. Choose another folder.")


def _compressed(parts: Mapping[str, bytes]) -> dict[str, bytes]:
    """The page unpacks them itself, since a plain server compresses nothing."""
    return {name: gzip.compress(data, mtime=0) for name, data in parts.items()}


def _save_large_launches(entry: Entry, rehearsed: Rehearsed) -> None:
    """Run, as compiled code, the launches that a page opens with but cannot run."""
    if not rehearsed.too_large:
        return
    catalog = Catalog([entry])
    try:
        with emulate():  # or a kernel with a signature would want a GPU
            catalog.open(entry.slug)
        session = Session(catalog, backend="cpu")
        remark = f"This result is a saved one, since the launch is too large to run here. {bounds.IN_WORDS}"
        for choice, smaller in rehearsed.too_large:
            answer = session.judge(choice)
            rehearsed.saved.append({"choice": choice.as_json(), "answer": answer, "remark": remark, "smaller": smaller})
    finally:
        catalog.leave()


def _course(entries: Sequence[Entry], rehearsed: Sequence[Rehearsed], readings: Readings) -> bytes:
    """The folder that `start.serve` reads. Each folder of scripts is in it under a number."""
    contents, listed = {start.READINGS: pickle.dumps(readings)}, []
    numbers: dict[Path, int] = {}
    for entry, each in zip(entries, rehearsed, strict=True):
        script = None
        if entry.script:
            own = Path(entry.script).parent
            number = numbers.setdefault(own, len(numbers))
            contents |= {f"{number}/{file.relative_to(own).as_posix()}": file.read_bytes() for file in each.files}
            script = f"{number}/{Path(entry.script).name}"
        listed.append((entry.slug, entry.name, script))
    return zipped(contents | {start.ENTRIES: start.to_json(listed).encode()})


def _opening(rehearsed: Rehearsed) -> Any:
    """The payload of the launch that a page opens on."""
    return rehearsed.saved[0]["answer"]["data"]["launches"][0]


def _page(rehearsed: Rehearsed, around: Mapping[str, Any], links: Mapping[str, str]) -> bytes:
    data = {**around, "slug": rehearsed.about["slug"], "saved": rehearsed.saved}
    return render_text(
        package_text("site/static/page.html"),
        title=rehearsed.about["name"].replace("`", ""),
        sentences=_opening(rehearsed)["sentences"],
        data=packed(start.to_json(data).encode()),
        **links,
    ).encode()


def _write(folder: Path, contents: Mapping[str, bytes]) -> None:
    try:
        (folder / SHARED_FOLDER).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ThreadvizError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    for name, data in contents.items():
        write_whole(folder / name, data)
