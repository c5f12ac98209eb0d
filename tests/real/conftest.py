"""Real software on loopback, set up once for all the tests that use it.

A test asks for one program by its name, or for `software` to run on each. It must leave the site
as it found it; to change one, set up another with `with WordPress(tmp_path) as site:`.
"""

import pytest

from tests.real.django_admin import DjangoAdmin
from tests.real.dokuwiki import DokuWiki
from tests.real.mediawiki import MediaWiki
from tests.real.redmine import Redmine
from tests.real.wordpress import WordPress

PROGRAMS = {
    "wordpress": WordPress,
    "mediawiki": MediaWiki,
    "dokuwiki": DokuWiki,
    "django_admin": DjangoAdmin,
}


def _fixture(name):
    @pytest.fixture(scope="session", name=name)
    def site(tmp_path_factory):
        with PROGRAMS[name](tmp_path_factory.mktemp(name)) as running:
            yield running

    return site


wordpress, mediawiki, dokuwiki, django_admin = map(_fixture, PROGRAMS)


@pytest.fixture(scope="session")
def redmine(tmp_path_factory):
    """It is no part of `software`, being too slow for all but the long tests."""
    with Redmine(tmp_path_factory.mktemp("redmine")) as running:
        yield running


# With pytest-xdist, the tests of one program go to one worker, which alone sets it up.
@pytest.fixture(params=[pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in PROGRAMS])
def software(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
