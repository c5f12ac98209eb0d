"""One host's allowance, and what is known of its health."""

from typing import Literal

from msgspec import Struct, field

from tornado_crawl.model import limits

#: Why a frontier has no task for an idle worker.
Shortage = Literal["no work", "limit", "delay"]


class HostState(Struct, omit_defaults=True, gc=False):
    """Until a host's robots.txt is known, it is allowed one request."""

    # What a frontier enforces:
    limit: int = 1
    #: The limit while other hosts want workers too.
    crowded_limit: int = 1
    interval: float = 0.0
    not_before: float = 0.0
    #: At its ceiling the host may have every worker, and so those of every node.
    is_unlimited: bool = False
    #: Why the host's remaining URLs are left for another run.
    abandoned: str = ""

    # What the rules remember:
    #: Which rule sets the numbers, in words.
    reason: str = ""
    ceiling: int = 0
    streak: int = 0
    #: By how many the limit was lowered for failures that may have come from too many at once.
    strain: int = 0
    #: Such a failure has passed since, so it was not the page that was broken.
    fails_under_load: bool = False
    #: When the latest request that got an answer was started.
    answered_at: float = 0.0
    #: A page that the host has served, which a health check asks for again. See `canary.py`.
    canary: str = field(default="", name="witness")
    #: That page's signature, and that of the wall which the host now shows in place of its pages.
    canary_signature: str = field(default="", name="good_look")
    wall_signature: str = field(default="", name="wall_look")
    #: A page that showed our cookies to be a login.
    members_page: str = ""
    #: The kinds of its pages that were seen to need a browser, with spaces between them.
    script_built: str = ""
    #: Failed requests since the last answer.
    failures: int = 0
    slowed_at: float = 0.0
    #: Slow-downs or failed health checks in a row, and when they began.
    strikes: int = 0
    troubled_since: float = 0.0
    down: bool = False
    #: When a health check last found the host down.
    down_at: float = 0.0

    def given_up(self, now: float) -> bool:
        return bool(self.abandoned) or self.not_before > now + limits.LONGEST_WAIT

    def for_a_new_run(self) -> "HostState":
        """A resume may have other options, but a wait is never shortened."""
        return HostState(
            not_before=self.not_before,
            answered_at=self.answered_at,
            canary=self.canary,
            canary_signature=self.canary_signature,
            members_page=self.members_page,
            script_built=self.script_built,
        )
