"""Reads a browser's cookies.txt, which libcurl would otherwise skip through in silence."""

import time
from pathlib import Path

from tornado_crawl.errors import UsageError


def read_cookies(path: Path) -> list[str]:
    """Return the file's live cookies, each as a line in the form that libcurl takes."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read the cookie file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None

    cookies, expired = [], 0
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        columns = [*line.split(None, 6), ""][:7]  # a cookie's value may be empty
        if not _is_cookie(columns):
            raise UsageError(
                f"{path}, line {number}: expected the seven tab-separated columns of a cookie. "
                "Export the cookies in the Netscape cookies.txt format."
            )
        columns[4] = columns[4].partition(".")[0]
        if 0 < int(columns[4]) < time.time():
            expired += 1
        else:
            cookies.append("\t".join(columns))
    if not cookies:
        problem = "have all expired. Export them again" if expired else "are missing: it has none"
        raise UsageError(f"The cookies in {path} {problem}.")
    return cookies


def _is_cookie(columns: list[str]) -> bool:
    return (
        len(columns) == 7
        and {columns[1].upper(), columns[3].upper()} <= {"TRUE", "FALSE"}
        and columns[4].partition(".")[0].isdecimal()
        and "".join(columns).isprintable()
    )
