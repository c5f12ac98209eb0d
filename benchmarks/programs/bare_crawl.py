"""The floor: the least that a crawl on our own libraries can cost.

It has pycurl, turbohtml and can_ada on one core, and no state, politeness or checks.
"""

import argparse
import json
from collections import deque
from collections.abc import Iterator
from io import BytesIO
from typing import TextIO

import can_ada
import pycurl
import turbohtml


def fetch_all(todo: deque[str], workers: int) -> Iterator[tuple[str, int, bytes | None]]:
    """Yield each URL with its status, and with its body if that is HTML. `todo` may grow."""
    multi, idle = pycurl.CurlMulti(), [pycurl.Curl() for _ in range(workers)]
    busy: dict[pycurl.Curl, tuple[str, BytesIO]] = {}
    while todo or busy:
        while todo and idle:
            curl = idle.pop()
            url, body = busy[curl] = todo.popleft(), BytesIO()
            curl.setopt(pycurl.URL, url)
            curl.setopt(pycurl.WRITEDATA, body)
            multi.add_handle(curl)
        multi.perform()
        _, succeeded, failed = multi.info_read()
        if not (done := succeeded + [curl for curl, *_ in failed]):
            multi.select(0.01)
        for curl in done:
            multi.remove_handle(curl)
            url, body = busy.pop(curl)
            status = curl.getinfo(pycurl.RESPONSE_CODE)
            is_page = status == 200 and curl.getinfo(pycurl.CONTENT_TYPE) == "text/html"
            idle.append(curl)
            yield url, status, body.getvalue() if is_page else None


def crawl(start: str, workers: int, out: TextIO) -> None:
    todo, seen, origin = deque([start]), {start}, can_ada.parse(start).origin + "/"
    for url, status, html in fetch_all(todo, workers):
        title = ""
        if html is not None:
            tree, base = turbohtml.parse(html), can_ada.parse(url)
            if element := tree.select_one("title"):
                title = " ".join(element.text.split())
            for href in {a.attr("href").partition("#")[0] for a in tree.select("a[href]")}:
                try:
                    link = (base + href).href
                except ValueError:
                    continue
                if link not in seen and link.startswith(origin):
                    seen.add(link)
                    todo.append(link)
        out.write(json.dumps({"url": url, "status": status, "title": title}) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start")
    parser.add_argument("--workers", type=int, default=100)
    with open("out.jsonl", "w") as out:
        crawl(**vars(parser.parse_args()), out=out)
