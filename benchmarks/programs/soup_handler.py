"""A handler that spends its time in BeautifulSoup."""

from collections.abc import Iterator
from typing import Any


def handle(page: Any) -> Iterator[dict[str, object]]:
    yield {"name": page.soup.h1.get_text(), "anchors": len(page.soup.select("nav a"))}
