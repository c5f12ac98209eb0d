"""What the quarantine asks of each cause of doubt. A new cause is a subclass of `Probe`."""

from collections.abc import Awaitable, Callable, Sequence
from enum import Enum, auto

from msgspec import Struct

from tornado_crawl.model.doubts import Doubt, Provisional
from tornado_crawl.model.messages import Lease, Response, Task
from tornado_crawl.verify.signatures import Signature


class Answer(Struct, gc=False):
    lease: Lease
    response: Response
    signature: Signature
    ended: float
    #: It waits until each of these has been satisfied.
    suspected_by: "tuple[Probe, ...]" = ()
    #: It is a refusal, or has a wall's words in its title.
    sounds_like_a_wall: bool = False
    #: It is a page or a redirect, and like one that came just before it.
    is_repeat: bool = False
    #: It is a page, and no copy of the answer before it, so the site was itself when it gave it.
    is_proof: bool = False


class Condition(Enum):
    HEALTHY = auto()
    BLOCKED = auto()
    #: It is healthy now, but was blocked while it gave the held answers.
    RECOVERED = auto()
    LOGGED_OUT = auto()


class Finding(Struct, frozen=True):
    condition: Condition = Condition.HEALTHY
    #: What a host that is blocked, or was, shows in place of its pages.
    wall: Signature | None = None
    #: Those of the held answers that came before the login was lost.
    spared: Sequence[Answer] = ()


HEALTHY = Finding()


class Review(Struct, frozen=True):
    """What a probe may use to settle a doubt."""

    #: Is given how many tasks are wanted at most.
    records: Callable[[int], Awaitable[Provisional]]
    #: Fetches a page as the crawl would, in the browser if it has one.
    render: Callable[[Task], Awaitable[Response]]
    #: Makes a health check of the task's host.
    is_healthy: Callable[[Task], Awaitable[bool]]


class Probe:
    """It may hold an answer back, or let it pass with a mark. By default it does neither."""

    #: The causes of the doubts that it raises, and settles.
    causes: tuple[str, ...] = ()
    #: Whether `on_release` needs the answers that were never held, too.
    releases_every_answer = False

    def suspects(self, answer: Answer) -> bool:
        """Every answer comes here, in order. Return whether it is to be held."""
        return False

    def is_cleared_by(self, suspect: Answer, later: Answer) -> bool:
        """`later` was asked for after `suspect` had arrived."""
        return False

    def wants_check(self, held: Sequence[Answer], suspects: int, is_overdue: bool) -> bool:
        """Of one host's `held` answers, so many are this probe's `suspects`.

        If it `is_overdue`, no later answer will come in time, and without a check they are let go.
        """
        return False

    async def check(self, lease: Lease, held: Sequence[Answer]) -> Finding:
        """Find out how the lease's host is, by requests of the probe's own."""
        return HEALTHY

    def on_finding(self, host: str, finding: Finding) -> None:
        """A check of the host has ended, whichever probe it was that found something."""

    def distrusts(self, answer: Answer, wall: Signature) -> bool:
        """Whether an answer that was held while a wall was found must be fetched again."""
        return False

    def on_leave(self, suspect: Answer) -> None:
        """An answer that it suspected is held no longer, whatever becomes of it."""

    def on_release(self, answer: Answer) -> Response | None:
        """Return what to record for an answer that is let go, or None to fetch it again."""
        return answer.response

    def before_commit(self) -> None:
        """This is the last chance to mark a record that is about to be committed."""

    async def settle(self, doubt: Doubt, review: Review) -> bool:
        """Return whether the doubt's records stand. If that cannot be found out, they do not."""
        raise NotImplementedError

    def conclude(self) -> None:
        """The crawl has ended."""
