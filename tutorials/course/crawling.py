"""Runs the real crawler, and shows what its workers did."""

import time
from typing import Any
from unittest.mock import patch

from IPython.display import display

from greenlet_sched import Timeline
from tornado_crawl import Crawler

from .network import scratch_file, start_practice_site


async def crawl_a_slow_site(workers: int) -> None:
    await crawl_and_draw(start_practice_site(latency=0.1), workers=workers)


async def crawl_and_draw(url: str, **options: Any) -> None:
    started = time.monotonic()
    # Its file has one width, and a notebook needs a picture that suits any window.
    with patch.object(Timeline, "save", autospec=True) as save:
        records = await Crawler(url, timeline=scratch_file("crawl.svg"), **options).run()
    print(f"{len(records)} pages in {time.monotonic() - started:.1f} seconds")
    timeline, words = save.call_args.args[0], "What each worker did"
    display({"text/html": timeline.html(words), "text/plain": words}, raw=True)
