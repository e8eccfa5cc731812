"""The versions of Numba and libclang that threadviz supports. It uses private names of both, which releases change."""

from importlib import metadata

from packaging.specifiers import SpecifierSet

# As in pyproject.toml. The installed metadata cannot stand in: a clone that is pulled keeps that of its last install.
SUPPORTED = {"numba": ">=0.61.2,<0.69", "libclang": ">=18.1.1,<19"}


def installed_version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def unsupported() -> dict[str, str | None]:
    """The packages that are outside their bounds, each with its version, or with None if it is missing."""
    installed = {package: installed_version(package) for package in SUPPORTED}
    return {
        package: version
        for package, version in installed.items()
        if version is None or not SpecifierSet(SUPPORTED[package]).contains(version, prereleases=True)
    }
