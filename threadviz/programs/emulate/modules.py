"""Gives a script its own modules, read afresh, as a new Python process would. Installed libraries stay loaded."""

import functools
import importlib
import inspect
import linecache
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

_RUNS_THE_SCRIPT = {"__main__", "threadviz", "numba", "numba_cuda", "llvmlite", "numpy", "cuda"}
"""A file beside the script does not replace these, nor a standard module that is loaded."""
_STANDARD_LIBRARY = Path(inspect.__file__).parent
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
_EXTENSIONS = tuple(EXTENSION_SUFFIXES)


def _compile_afresh(filename: str) -> CodeType:
    """Compile a file past Python's caches. They go by its size and time, which a quick edit can leave as they were."""
    linecache.cache.pop(filename, None)
    linecache.getlines(filename)  # kernels are read from these, even if the file changes later
    return compile(Path(filename).read_bytes(), filename, "exec", dont_inherit=True)


class Sources:
    """The texts of a script and of its own modules. Those `given`, by absolute path, stand in for their files."""

    def __init__(self, given: Mapping[str, str] | None = None) -> None:
        self.given = given or {}
        self.compiled: dict[str, str] = {}
        """The text of each file that has been compiled."""

    def compile(self, filename: str) -> CodeType:
        if filename not in self.given:
            code = _compile_afresh(filename)
            self.compiled[filename] = "".join(linecache.getlines(filename))
            return code
        text = self.compiled[filename] = self.given[filename]
        # With no time, `linecache` never holds an entry against its file.
        linecache.cache[filename] = len(text), None, [f"{line}\n" for line in text.split("\n")], filename
        return compile(text, filename, "exec", dont_inherit=True)

    def forget(self) -> None:
        """Let kernels be read from the real files again."""
        for filename in self.given:
            linecache.cache.pop(filename, None)


class _FreshLoader(SourceFileLoader):
    def __init__(self, fullname: str, path: str, sources: Sources) -> None:
        super().__init__(fullname, path)
        self._sources = sources

    def get_code(self, fullname: str) -> CodeType:
        return self._sources.compile(self.path)


class _FreshFinder:
    """Finds what Python's own finder does, and has it compiled from its source unless it is a library's."""

    def __init__(self, is_own: Callable[[ModuleSpec], bool], sources: Sources) -> None:
        self._is_own, self._sources = is_own, sources

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader and self._is_own(spec):
            spec.loader = _FreshLoader(name, spec.loader.path, self._sources)
        return spec


class _ModuleOwners:
    """Tells the user's own modules from libraries, by the folder of `sys.path` that they were found in."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._holds_libraries = functools.cache(self._look_for_libraries)

    def _look_for_libraries(self, root: Path) -> bool:
        if root == self._folder:
            return False
        return root == _STANDARD_LIBRARY or root.name in _LIBRARY_FOLDERS or any(root.glob("*.dist-info"))

    def is_own(self, spec: ModuleSpec) -> bool:
        if _top_package(spec.name) == "threadviz":  # it may be run from a checkout
            return False
        if spec.submodule_search_locations is None:
            places = [Path(spec.origin)] if spec.has_location and spec.origin else []
        else:
            places = [Path(place) for place in spec.submodule_search_locations]
        depth = spec.name.count(".")
        roots = [place.parents[depth] for place in places if depth < len(place.parents)]
        return not all(map(self._holds_libraries, roots))

    def _is_shadowed(self, spec: ModuleSpec) -> bool:
        """Whether the script's folder has another module of this name. A bare folder shadows nothing."""
        if spec.name in _RUNS_THE_SCRIPT or spec.name in sys.stdlib_module_names:
            return False
        found = PathFinder.find_spec(spec.name, [str(self._folder)])
        return bool(found and found.origin and found.origin != spec.origin)

    def replaceable(self) -> dict[str, ModuleType]:
        """The loaded modules that the script must not share. Packages go as a whole, or not at all."""
        loaded = dict(sys.modules)
        specs = {name: spec for name, module in loaded.items() if (spec := _spec_of(module))}
        tops = {name: spec for name, spec in specs.items() if "." not in name and spec.name == name}
        # Compiled extensions cannot be loaded a second time.
        compiled = {_top_package(name) for name, spec in specs.items() if (spec.origin or "").endswith(_EXTENSIONS)}
        packages = {
            name
            for name, spec in tops.items()
            if (self.is_own(spec) and name not in compiled) or self._is_shadowed(spec)
        }
        return {name: module for name, module in loaded.items() if _top_package(name) in packages}


def _top_package(name: str) -> str:
    return name.partition(".")[0]


def _spec_of(module: object) -> ModuleSpec | None:
    """A module's spec, taken without asking it for an attribute, which would make a lazy module load."""
    spec = inspect.getattr_static(module, "__spec__", None)
    return spec if isinstance(spec, ModuleSpec) else None


@contextmanager
def own_modules(folder: Path, sources: Sources) -> Iterator[None]:
    """Put `folder` first on the path and set the caller's own modules aside. Afterwards, forget the script's."""
    importlib.invalidate_caches()
    owners = _ModuleOwners(folder)
    callers = owners.replaceable()
    files = [spec.origin for spec in map(_spec_of, callers.values()) if spec and spec.origin in linecache.cache]
    remembered = {file: linecache.cache[file] for file in files if file}
    finder, path = _FreshFinder(owners.is_own, sources), sys.path
    for name in callers:
        del sys.modules[name]
    sys.path = [str(folder), *path]
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    try:
        yield
    finally:
        for name in owners.replaceable():
            del sys.modules[name]
        sys.modules.update(callers)
        sources.forget()
        linecache.cache.update(remembered)
        sys.path = path
        sys.meta_path[:] = [each for each in sys.meta_path if each is not finder]
