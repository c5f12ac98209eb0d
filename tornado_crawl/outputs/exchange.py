"""Changes many files in a folder at one stroke, where the system can exchange two folders."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator, Set
from pathlib import Path

#: From Linux's fcntl.h and fs.h.
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


@contextlib.contextmanager
def all_at_once(folder: Path, parts: Set[str]) -> Iterator[Path]:
    """Yield a twin of the folder, to be changed in its place. It has only the subfolders `parts`.

    Its files are hard links, so replace them and never write into them. Each subfolder is then
    exchanged with its twin in one step. Where that cannot be done, the folder itself is yielded.
    """
    place = folder.resolve()
    can_lie_beside = not os.path.ismount(place) and os.access(place.parent, os.W_OK)
    twin = (place.parent if can_lie_beside else place) / f".{place.name}.twin"
    shutil.rmtree(twin, ignore_errors=True)  # a crash may have left one
    try:
        if not _make_twin(folder, twin, parts):
            yield folder
            return
        yield twin
        for name in dict.fromkeys([*parts, *os.listdir(twin)]):  # an index comes last
            new, old = twin / name, folder / name
            if new.is_dir() and old.is_dir():
                _exchange(new, old)
            elif new.exists():
                os.replace(new, old)
            elif old.is_dir():
                os.rename(old, new)
    finally:
        shutil.rmtree(twin, ignore_errors=True)


def _make_twin(folder: Path, twin: Path, parts: Set[str]) -> bool:
    """Return False if the system or the disk cannot do what it takes."""
    present = [folder / name for name in parts if (folder / name).is_dir()]
    if any(part.is_symlink() or os.path.ismount(part) for part in present):
        return False
    try:
        trial = twin / "a", twin / "b"
        for empty in trial:
            empty.mkdir(parents=True)
        _exchange(*trial)
        for empty in trial:
            empty.rmdir()
        for part in present:
            shutil.copytree(part, twin / part.name, symlinks=True, copy_function=os.link)
            _exchange(twin / part.name, part)  # overlayfs refuses this for a lower layer's folder
    except OSError:
        return False
    return True


def _exchange(one: Path, other: Path) -> None:
    import ctypes

    library = ctypes.CDLL(None, use_errno=True) if sys.platform == "linux" else None
    rename = getattr(library, "renameat2", None)
    if rename is None:
        raise OSError("this system cannot exchange two folders")
    if rename(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
