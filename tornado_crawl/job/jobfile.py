"""Reads a TOML job file into the options that `Job` takes."""

import os
import re
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tornado_crawl.job.options import OPTIONS
from tornado_crawl.model.errors import UsageError, suggestion


def read_job_file(path: str, other_keys: Collection[str] = ()) -> dict[str, Any]:
    """Return the file's options. Its relative paths start from the folder that it is in."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"Cannot read the job file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}. {_advice(text)}") from None

    known = ["urls", *(name for name, about in OPTIONS.items() if about.group), *other_keys]
    options: dict[str, Any] = {}
    for key, value in table.items():
        name = {"url": "urls", "from": "from_"}.get(key) or key.replace("-", "_")
        if name not in known:
            hint = suggestion(key.lower(), [other.replace("_", "-") for other in known])
            raise UsageError(f"{path}: there is no option {key!r}.{hint}")
        if name in options:
            raise UsageError(f"{path}: {key!r} is given twice.")
        options[name] = value if name in other_keys else _checked(path, key, name, value)
    return options


def _advice(text: str) -> str:
    """Name what pasting from a web page or a chat has left in the file."""
    if re.search(r"^\s*```", text, re.M):
        return "Remove the lines with ```."
    if re.search(r"^[^\"'#\n]*\xa0", text, re.M):
        return "It has a no-break space, which must be an ordinary one."
    return "Text needs straight quotes around it, and single ones if it holds a backslash."


def _is_stray(name: str, value: object) -> bool:
    """Whether an entry of a table is plainly an option. A field may well be named `state`."""
    if not isinstance(value, str):
        return name in OPTIONS
    ending = os.path.splitext(value)[1]  # which a class, such as `.txt`, does not have
    is_file = ending in (".csv", ".jsonl", ".db", ".parquet", ".txt", ".gz", ".crawl", ".py")
    return name in ("url", *OPTIONS) and (is_file or value.startswith(("http://", "https://")))


def _checked(path: str, key: str, name: str, value: object) -> object:
    kind = OPTIONS[name].kind
    if isinstance(value, dict):
        for inner, item in value.items():
            if _is_stray(inner.replace("-", "_"), item):
                raise UsageError(
                    f"{path}: {inner!r} stands below [{key}], which makes it a part of that table. "
                    "Move it above the first [table]."
                )
    try:
        checked = kind.convert(value)
    except ValueError as error:
        raise UsageError(f"{path}: {key}: {error}") from None
    folder = os.path.dirname(path)
    if kind.is_path and kind.repeats:
        return [os.path.join(folder, item) for item in checked]
    if (kind.is_path and checked != "-") or (name == "handler" and checked.endswith(".py")):
        return os.path.join(folder, checked)
    return checked
