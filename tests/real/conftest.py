"""Real software on loopback, set up once for all the tests that use it.

A test asks for one program by its name, or for `software` to run on each. It must leave the site
as it found it; to change one, set up another with `with WordPress(tmp_path) as site:`.
"""

import pytest

from tests.real.django_admin import DjangoAdmin
from tests.real.dokuwiki import DokuWiki
from tests.real.fossil import Fossil
from tests.real.mediawiki import MediaWiki
from tests.real.oscar import Oscar
from tests.real.phpmyadmin import PhpMyAdmin
from tests.real.redmine import Redmine
from tests.real.roundup import Roundup
from tests.real.trac import Trac
from tests.real.wagtail import Wagtail
from tests.real.wordpress import WordPress

PROGRAMS = {
    "wordpress": WordPress,
    "mediawiki": MediaWiki,
    "dokuwiki": DokuWiki,
    "django_admin": DjangoAdmin,
}
#: No part of `software`, being too slow for all but the long tests.
SLOW_PROGRAMS = {
    "redmine": Redmine,
    "oscar": Oscar,
    "wagtail": Wagtail,
    "roundup": Roundup,
    "trac": Trac,
    "fossil": Fossil,
    "phpmyadmin": PhpMyAdmin,
}
EVERY = PROGRAMS | SLOW_PROGRAMS


def _fixture(name, program):
    @pytest.fixture(scope="session", name=name)
    def site(tmp_path_factory):
        with program(tmp_path_factory.mktemp(name)) as running:
            yield running

    return site


globals().update({name: _fixture(name, each) for name, each in EVERY.items()})


# With pytest-xdist, the tests of one program go to one worker, which alone sets it up.
@pytest.fixture(params=[pytest.param(n, marks=pytest.mark.xdist_group(n)) for n in PROGRAMS])
def software(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
