import pytest

from tests.crawling.misbehaviours import shorten_waits


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch, request):
    shorten_waits(monkeypatch, getattr(request.module, "HASTE", 10))
