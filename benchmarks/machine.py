"""What the benchmarks need of the machine: Debian's programs, the peers' venv, a work folder."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORK = HERE / ".work"
PEERS_PYTHON = WORK / "peers/bin/python"

_PACKAGE_OF = {"prlimit": "util-linux", "redis-cli": "redis-tools"}


class BenchError(Exception):
    """A measurement cannot be made, for the reason given."""


def _missing(what: object, package: str) -> BenchError:
    return BenchError(f"{what} is missing. Install it with: sudo apt-get install {package}")


def program(name: str) -> str:
    # Debian keeps nginx in /usr/sbin, which is not on an ordinary user's PATH.
    if found := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
        return found
    raise _missing(name, _PACKAGE_OF.get(name, name))


def packaged_file(path: str, package: str) -> Path:
    if not Path(path).exists():
        raise _missing(path, package)
    return Path(path)


@cache
def install_peers(name: str = "peers") -> None:
    """Give the peers in NAME.txt their own venv, so that they and the product share nothing."""
    wanted, installed = HERE / f"{name}.txt", WORK / name / "installed.txt"
    if installed.exists() and installed.read_text() == wanted.read_text():
        return
    print(f"Installing the {name}...", file=sys.stderr)
    call(sys.executable, "-m", "venv", str(WORK / name))
    python = python_of_peers(name, is_wanted=False)
    call(python, "-m", "pip", "install", "--quiet", "--requirement", str(wanted))
    shutil.copy(wanted, installed)


def python_of_peers(name: str, is_wanted: bool) -> str:
    """Some peers take a gigabyte, so they are installed only for a race that they take part in."""
    if is_wanted:
        install_peers(name)
    return str(WORK / name / "bin/python")


def call(*command: str, cwd: Path | None = None) -> str:
    """Run a command that is not timed, and give its output."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"`{' '.join(command[:6])}` failed: {done.stderr.strip()[-400:]}")
    return done.stdout


def scratch() -> tempfile.TemporaryDirectory[str]:
    """A temporary folder on the project's disk; /tmp may be memory, which flatters writers."""
    WORK.mkdir(exist_ok=True)
    folder = tempfile.TemporaryDirectory(prefix="run-", dir=WORK)
    os.chmod(folder.name, 0o755)
    return folder


def built_once(name: str, fill: Callable[[Path], object]) -> Path:
    """A folder that is kept between runs, and is either complete or absent."""
    folder = WORK / name
    if not folder.exists():
        with scratch() as draft:
            (contents := Path(draft, name)).mkdir()
            fill(contents)
            contents.rename(folder)
    return folder


def raise_descriptor_limit() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
