"""Faults to plant in the crawler, each a slip that one could make, to see that seeds find them."""

from unittest import mock

from tornado_crawl.download.pacer import Pacer
from tornado_crawl.download.trials import Trials
from tornado_crawl.engine.joiner import Joiner
from tornado_crawl.model.messages import Task
from tornado_crawl.outputs.tracked import TrackedFile
from tornado_crawl.readonly.rules import ReadOnly
from tornado_crawl.refresh.trust import SitemapTrust
from tornado_crawl.render import loader
from tornado_crawl.store.doubts import Doubts
from tornado_crawl.store.retractions import Retractions
from tornado_crawl.store.state import Store
from tornado_crawl.verify import repeats


def _forgetting_doubts(store, path, db, begin=Store.__init__):
    begin(store, path, db)
    db.execute("DELETE FROM doubts")


def _without_cutting_back(file, path, checkpoint):
    file.path, file.checkpoint, file._file = path, checkpoint, path.open("ab", buffering=0)


def _never_reviewing(joiner, *arguments, finish=Joiner.finish):
    joiner._must_review = joiner._dropped = joiner._failed = 0
    return finish(joiner, *arguments)


PLANTED = {
    "no loss is large": mock.patch("tornado_crawl.refresh.guard.is_a_large_loss", lambda *_: False),
    "a resume forgets its doubts": mock.patch.object(Store, "__init__", _forgetting_doubts),
    "a disproved record stands": mock.patch.object(
        Doubts, "disprove", lambda doubts, doubt: doubts.confirm([doubt]) or []
    ),
    "a resume keeps what was not committed": mock.patch.object(
        TrackedFile, "__init__", _without_cutting_back
    ),
    "a row is joined only once": mock.patch.object(Joiner, "finish", _never_reviewing),
    "rows that meet share a task": mock.patch.object(
        Task, "hand_inputs_to", lambda task, later: setattr(later, "inputs", task.inputs)
    ),
    "a wall's links stay": mock.patch.object(Retractions, "has_strays", lambda _: False),
    "no wall is around one folder": mock.patch.object(repeats, "folders_of", lambda url: []),
    "any script is cached": mock.patch.object(loader, "may_be_kept", lambda response: True),
    "Retry-After is ignored": mock.patch.object(Pacer, "pause", lambda *_: None),
    "a lie leaves what was kept": mock.patch.object(
        SitemapTrust, "settle", mock.AsyncMock(return_value=True)
    ),
    "any date is unmoved": mock.patch("tornado_crawl.refresh.trust._is_unmoved", lambda *_: True),
    "an order is not learnt": mock.patch.object(Trials, "_is_judged", lambda *_: False),
    "an order is followed": mock.patch.object(ReadOnly, "refusal", lambda *_: None),
}
