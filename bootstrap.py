"""Set up .venv beside this file, then run threadviz or its tests there. Needs only Python and pip.

python bootstrap.py lab        open JupyterLab on the start notebook (or: doctor, --help)
python bootstrap.py test       run the tests; further arguments go to pytest
"""

import hashlib
import os
import platform
import signal
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PINS = ROOT / "constraints.txt"
PINNED = ("-c", PINS.name, "--only-binary=:all:")
# Small packages may be built from source. These would need LLVM or take an hour, and libclang would lack its library.
UNPINNED = ("--prefer-binary", "--only-binary=libclang,llvmlite,matplotlib,numba,numpy,pandas,pillow")


class SetupError(Exception):
    """pip did not install threadviz."""


def create_environment() -> None:
    """Takes up a set-up that was interrupted, and keeps a .venv that the user made."""
    if not PYTHON.exists():
        venv.create(VENV, symlinks=os.name != "nt")
    if subprocess.run([PYTHON, "-m", "pip", "--version"], capture_output=True).returncode == 0:
        return
    if find_spec("ensurepip"):
        subprocess.run([PYTHON, "-m", "ensurepip"], check=True)
    else:  # Debian and Ubuntu ship ensurepip apart from Python
        subprocess.run([sys.executable, "-m", "pip", "--python", PYTHON, "install", "pip"], check=True)


def pip_install(*arguments: str, quietly: bool = False) -> bool:
    """Whether pip succeeded."""
    command = [str(PYTHON), "-m", "pip", "install", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=quietly).returncode == 0


def resolves(*arguments: str) -> bool:
    """Whether pip finds all that it would need. Nothing is installed."""
    return pip_install("--dry-run", *arguments, quietly=True)


def install_project(project: str) -> None:
    """Install the tested versions, or others where one of those has no wheel for this Python and machine."""
    if pip_install(*PINNED, "-e", project):
        return
    # pip exits with 1 whatever went wrong, so trials tell a missing wheel from a failure of the network or the disk.
    print("\nFinding out why pip failed...", flush=True)
    if not resolves("--ignore-installed", "--no-cache-dir", "packaging"):  # it is small, and runs on any Python
        raise SetupError("pip cannot get packages. Check the network, and any proxy.")
    if resolves(*PINNED, "-e", project):
        raise SetupError("pip finds the packages, and could not install them. Its message is above.")
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    print(
        f"A version that {PINS.name} pins has no wheel for {system}.\n"
        "Installing without the pins, so some versions will differ from the tested ones.\n",
        flush=True,
    )
    if not pip_install(*UNPINNED, "-e", project):
        raise SetupError(
            f"pip failed without the pins too. If it found no version of a package above, {system} is not supported "
            f"yet: delete {VENV}, and run this with an older Python (3.11 or newer)."
        )


def install(extra: str) -> None:
    """Does nothing, and needs no network, while the last install is still the right one."""
    recipe = (ROOT / "pyproject.toml").read_bytes() + PINS.read_bytes() + os.fsencode(ROOT)
    wanted = hashlib.sha256(recipe).hexdigest()
    stamp = VENV / f"installed-{extra or 'core'}"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing threadviz in {VENV}. This takes a few minutes, once.", flush=True)
    create_environment()
    install_project(f".[{extra}]" if extra else ".")
    stamp.write_text(wanted)


def hand_over(*arguments: str) -> None:
    """From here on Ctrl-C and the exit status belong to the command."""
    command = [str(PYTHON), "-m", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(command))


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is run by whatever Python the user has
        sys.exit(f"threadviz needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if not arguments:
        sys.exit(__doc__)
    testing = arguments[0] == "test"
    try:
        install("test" if testing else "")
    except (OSError, subprocess.CalledProcessError, SetupError) as error:
        sys.exit(f"The set-up failed: {error}\nRun this again to retry, or delete {VENV} to start afresh.")
    if testing:
        os.chdir(ROOT)
        hand_over("pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *arguments[1:])
    else:
        hand_over("threadviz", *arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
