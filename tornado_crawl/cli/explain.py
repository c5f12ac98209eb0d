"""`tornado-crawl explain STATE URL`: why a URL was or was not fetched."""

from pathlib import Path

import click

from tornado_crawl import urls
from tornado_crawl.audit.explain import explain
from tornado_crawl.cli.running import write_stdout
from tornado_crawl.job.starts import checked_url
from tornado_crawl.outputs.formats import text_lines
from tornado_crawl.store.state import Store


@click.command()
@click.argument("path", metavar="STATE", type=click.Path(path_type=Path))
@click.argument("url")
def command(path: Path, url: str) -> int:
    """Say why a URL was or was not fetched, and by which links it was found.

    A URL that starts with / is taken to be on the site of the first start URL.
    """
    with Store.open(path) as store:
        starts = store.meta.job["urls"]
        if url.startswith("/") and starts:
            url = urls.normalise(url, starts[0]) or url
        lines = explain(store, urls.split_credentials(checked_url(url))[0])
    write_stdout(text_lines(lines))
    return 0
