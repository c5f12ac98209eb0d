import pytest

from tornado_crawl.demo import practice_site


@pytest.fixture(autouse=True)
def _in_an_empty_folder(serve):
    """`serve` moves to one, and keeps temporary files out of the machine's way."""


@pytest.fixture(scope="package")
def practice():
    with practice_site(latency=0) as url:
        yield url
