"""Runs the real crawler, and shows what its workers did."""

import time
from typing import Any

from IPython.display import display

from greenlet_sched.pictures.timeline import picture_html
from tornado_crawl import Crawler

from .network import scratch_file, start_practice_site


async def crawl_a_slow_site(workers: int) -> None:
    await crawl_and_draw(start_practice_site(latency=0.1), workers=workers)


async def crawl_and_draw(url: str, **options: Any) -> None:
    picture, started = scratch_file("crawl.svg"), time.monotonic()
    records = await Crawler(url, timeline=picture, **options).run()
    print(f"{len(records)} pages in {time.monotonic() - started:.1f} seconds")
    words = "What each worker did"
    html = picture_html(picture.read_text(encoding="utf-8"), words)
    display({"text/html": html, "text/plain": words}, raw=True)
