"""Compiles the host code of a source with the machine's compiler, and links it with our bridge."""

import hashlib
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.standard_headers import is_toolkit_header
from threadviz.frontends.cuda_c.text import HALF_HEADER, code_only
from threadviz.model.source import Listing
from threadviz.programs.native.complaints import WARNING_FLAGS, Places, compile_error, link_error, mattering_warnings
from threadviz.programs.native.manifest import CompilerWarning, Habits, Manifest
from threadviz.programs.native.rewriting import rewritten
from threadviz.programs.native.toolchain import find_compiler, run_tool

_HERE = Path(__file__).parent
_INCLUDE, _SAMPLES = _HERE / "include", _HERE / "samples"
_STANDARD = "-std=gnu++17"
_DEFINED_BY_NVCC = ("-D__CUDACC__", "-D__NVCC__", "-D__CUDACC_VER_MAJOR__=12", "-D__CUDACC_VER_MINOR__=0")
_FOR_LINES = ("-gdwarf-4", "-g1", "-fstack-protector-strong", "-funwind-tables")
_AS_LENIENT_AS_NVCC = ("-Wno-narrowing", "-Wno-register", "-Wno-write-strings")
_LOSSLESS = "latin-1"  # the program's strings are bytes, in whatever encoding


@dataclass(frozen=True)
class Options:
    """What a command line may add to a source's own macros and folders."""

    optimises: bool = False
    relocatable: bool = False
    """Whether the files share their device variables, as with nvcc's `-rdc`."""
    all_cuda: bool = False
    """Whether every file is CUDA, whatever its suffix."""
    flags: tuple[str, ...] = ()
    """More flags for compiling and for linking, such as `-fopenmp`."""
    preprocessor_flags: tuple[str, ...] = ()
    embeds_manifest: bool = False


def _c_string(text: str) -> str:
    return (
        '"'
        + "".join(chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\{byte:03o}" for byte in os.fsencode(text))
        + '"'
    )


def _is_as_on_disk(listing: Listing, folder: Path) -> bool:
    try:
        return listing.text == (folder / (listing.file or "")).read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return False


class Builder:
    """Paths count from `folder`. All that is made on the way lies in `scratch`, which the caller removes."""

    def __init__(self, folder: Path, scratch: Path, options: Options) -> None:
        self._folder, self._scratch, self._options = folder, scratch, options
        words = [*find_compiler(), *options.flags]
        self._compiler = [word for word in words if not word.startswith(("-std=", "-l", "-L"))]
        self._libraries = [word for word in words if word.startswith(("-l", "-L"))]
        standard = [_STANDARD, *(word for word in words if re.match(r"-std=\w+\+\+", word))][-1]
        # Our headers need C++11, and GNU's extensions.
        self._standard = [re.sub("98|03", "11", standard).replace("=c++", "=gnu++")]

    def compile(self, source: Source, target: Path) -> Manifest:
        """Make an object file of a source's first unit."""
        unit, options, places = source.units[0], self._options, Places(source, self._folder)
        listing = source.files[unit.file]
        name = hashlib.sha256(repr((str(self._folder), listing, unit)).encode()).hexdigest()[:16]
        is_c = Path(listing.file or "").suffix == ".c" and not options.all_cuda
        standard = [] if is_c else self._standard
        preprocessed = self._scratch / f"{name}.ii"
        self._run(
            [
                "-xc" if is_c else "-xc++",
                *standard,
                "-E",
                *self._preprocessor_arguments(source),
                "-o",
                str(preprocessed),
            ],
            places,
        )

        text = preprocessed.read_text(encoding=_LOSSLESS)
        host = rewritten(text, name, relocatable=options.relocatable)
        flags = ["-xcpp-output"] if is_c else ["-xc++-cpp-output", *standard, *_AS_LENIENT_AS_NVCC]
        flags += [
            "-Og" if options.optimises else "-O0",
            *_FOR_LINES,
            *WARNING_FLAGS,
            "-c",
            str(preprocessed),
            "-o",
            str(target),
        ]
        manifest = Manifest(name, source, Habits.of(host.code))
        embedded = manifest.as_cpp(self._folder) if options.embeds_manifest else ""
        preprocessed.write_text(host.text + embedded, encoding=_LOSSLESS)
        said = self._run(flags, places)

        warnings = (
            CompilerWarning(span.listing.file or span.listing.name, span.line, message)
            for span, message in mattering_warnings(said, places)
        )
        manifest = replace(manifest, warnings=tuple(dict.fromkeys(warnings)))
        if options.embeds_manifest and manifest.warnings:  # they are known only now
            preprocessed.write_text(host.text + manifest.as_cpp(self._folder), encoding=_LOSSLESS)
            self._run(flags, places)
        return manifest

    def link(self, inputs: Sequence[str], target: Path, supervisor: Sequence[str] = ()) -> None:
        """Make a program of objects and libraries. If it is started by itself, it runs the command `supervisor`."""
        bridge, words = self._scratch / "bridge.cpp", "".join(f"{_c_string(word)}, " for word in supervisor)
        text = f"#include <bridge/calls.cpp>\nconst char *const __tv_supervisor[] = {{{words}nullptr}};\n"
        bridge.write_text(text, encoding="ascii")
        libraries = [*self._libraries, *(["-ldl"] if sys.platform == "linux" else [])]
        self._link([_STANDARD, "-w", "-I", str(_HERE), str(bridge), *inputs, "-pthread", *libraries, "-o", str(target)])

    def archive(self, objects: Sequence[str], target: Path) -> None:
        """Make a static library."""
        done = run_tool(["ar", "rcs", str(self._folder / target), *objects], self._folder, self._scratch)
        if done.returncode:
            raise link_error(done.stdout)

    def _link(self, arguments: Sequence[str]) -> None:
        done = run_tool([*self._compiler, *arguments], self._folder, self._scratch)
        if done.returncode:
            raise link_error(done.stdout)

    def _run(self, arguments: Sequence[str], places: Places) -> str:
        done = run_tool([*self._compiler, *arguments], self._folder, self._scratch)
        if done.returncode:
            raise compile_error(done.stdout, places)
        return done.stdout

    def _preprocessor_arguments(self, source: Source) -> list[str]:
        unit = source.units[0]
        listing, folders = source.files[unit.file], [str(each) for each in unit.include]
        file = listing.file or listing.name
        is_cuda = (
            self._options.all_cuda
            or Path(file).suffix == ".cu"
            or re.search(r"\b__global__\b[^;{]*\{|<<<", code_only(listing.text))
        )
        arguments = [*_DEFINED_BY_NVCC, "-include", str(_INCLUDE / "cuda_runtime.h")] if is_cuda else []
        arguments += [f"-D{macro}={body}" for macro, body in unit.macros]
        if not all(_is_as_on_disk(source.files[each], self._folder) for each in source.unit_files):
            arguments += ["-iquote", str(Path(file).parent)]  # for a header that the source did not take in
            folders = [*(str(self._mirrored(each)) for each in folders), *folders]
            file = str(self._write_mirror(source))
        # The toolkit's own folder is often given, so ours come first. The samples' helpers are only a last resort.
        for folder in (_INCLUDE, self._write_stubs(source), *folders):
            arguments += ["-I", str(folder)]
        return [*arguments, "-idirafter", str(_SAMPLES), *self._options.preprocessor_flags, re.sub("^-", "./-", file)]

    def _write_stubs(self, source: Source) -> Path:
        """A folder with the toolkit's headers that the source names. What we lack is refused where it is used."""
        folder = self._scratch / "toolkit"
        for header, _ in source.unit_headers:
            if is_toolkit_header(header.name) and not any((own / header.name).exists() for own in (_SAMPLES, _INCLUDE)):
                (folder / header.name).parent.mkdir(parents=True, exist_ok=True)
                ours = "cuda_fp16.h" if HALF_HEADER.search(header.name) else "cuda_runtime.h"
                (folder / header.name).write_text(f"#ifdef __cplusplus\n#include <{ours}>\n#endif\n", encoding="ascii")
        return folder

    def _mirrored(self, path: str) -> Path:
        real = Path(os.path.realpath(self._folder / path))
        return self._scratch / "mirror" / real.relative_to(real.anchor)

    def _write_mirror(self, source: Source) -> Path:
        """Write out texts that are on no disk, each where it finds the others. Gives the path of the unit's own."""
        paths = []
        for listing in (source.files[each] for each in source.unit_files):
            file = listing.file or listing.name
            paths.append(self._mirrored(file))
            paths[-1].parent.mkdir(parents=True, exist_ok=True)
            paths[-1].write_text(f"#line 1 {_c_string(file)}\n{listing.text}\n", encoding="utf-8")
        return paths[0]
