"""What the outputs that are folders share: a label that says whose they are, and careful writes."""

import contextlib
import os
from pathlib import Path

from tornado_crawl.model.body import Body, pieces
from tornado_crawl.model.errors import UsageError
from tornado_crawl.outputs.tracked import write_all, writing

#: Says which crawl the folder belongs to. No saved file's name starts with a dot.
LABEL = ".tornado-crawl"
PART = ".tornado-crawl.part"


def refuse_foreign(folder: Path, flag: str, label: bytes | None, overwrite: bool) -> None:
    """Refuse a folder that holds anything, unless it bears `label` or may be overwritten."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{flag}: {folder} is a file, not a folder.")
    with writing(folder):
        has_files = folder.exists() and bool(set(os.listdir(folder)) - {PART})
        found = (folder / LABEL).read_bytes() if (folder / LABEL).is_file() else None
    if has_files and not overwrite and (label is None or found != label):
        raise UsageError(
            f"{folder} holds files that are not from this crawl. "
            "Name another folder, or add --overwrite."
        )


def write_whole(folder: Path, name: str, content: Body) -> None:
    """Nothing bears the name until all of it is written."""
    part = f"{folder}/{PART}"
    try:
        with open(part, "wb", buffering=0) as file:
            for piece in pieces(content):
                write_all(file, piece)
        move(part, f"{folder}/{name}")
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(part)  # it may be what filled the disk
        raise


def move(source: str, target: str) -> None:
    try:
        os.replace(source, target)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(source, target)


def link(source: str, target: str) -> None:
    """Like `move`, but the source stays."""
    os.makedirs(os.path.dirname(target), exist_ok=True)
    Path(target).unlink(missing_ok=True)
    os.link(source, target)


def remove(folder: Path, name: str) -> None:
    """Remove a file, and the folders that it leaves empty."""
    with writing(folder / name):
        (folder / name).unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # the first folder that is not empty ends it
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()
