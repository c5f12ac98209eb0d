"""How hard each host may be pressed.

`Pacer` holds the rules and turns what happens into a few numbers in a `Pace`. A frontier only
enforces those numbers, so one machine and a cluster follow the same rules.
"""

from tornado_crawl.model import limits
from tornado_crawl.model.clock import Clock
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.patterns import regex
from tornado_crawl.net.retry import back_off

CAUTIOUS_START = 2
CAUTIOUS_CEILING = 8
_LONGEST_GAP_BETWEEN_CHECKS = 4.0
_STRIKES_BEFORE_GIVING_UP = 5
#: A host that has failed under load gives this many good answers before it is pressed harder.
_ANSWERS_AFTER_A_FAILURE = 32
_LOOPBACK = regex(r"((.+\.)?localhost|127(\.\d+){3}|\[::1\])(:\d+)?")


class Pacer:
    def __init__(self, workers: int, per_host: int | None, delay: float, clock: Clock) -> None:
        self.spread = clock.spread
        self._workers = workers
        self._per_host = per_host
        self._delay = delay

    def open(self, host_state: HostState, host: str, crawl_delay: float) -> None:
        """Give a host its first allowance, now that its robots.txt is known."""
        host_state.interval = max(self._delay, crawl_delay)
        host_state.is_unlimited = False
        if self._per_host:
            host_state.ceiling = host_state.limit = host_state.crowded_limit = self._per_host
            host_state.reason = f"--per-host allows {self._per_host} at once"
        elif _LOOPBACK.fullmatch(host):
            host_state.ceiling = host_state.limit = self._workers
            host_state.crowded_limit = min(CAUTIOUS_START, host_state.limit)
            host_state.is_unlimited = not host_state.interval
        else:
            host_state.ceiling = CAUTIOUS_CEILING
            host_state.limit = host_state.crowded_limit = CAUTIOUS_START
            host_state.reason = (
                f"to be polite, a host gets {CAUTIOUS_START} to {CAUTIOUS_CEILING} requests "
                "at once (--per-host changes that)"
            )
        if host_state.interval:
            source = "--delay" if self._delay >= crawl_delay else "its Crawl-delay"
            host_state.reason = f"{source} asks for {host_state.interval:g} s between requests"
        if crawl_delay > max(limits.LONGEST_WAIT, self._delay):
            host_state.abandoned = _too_long("Crawl-delay", crawl_delay)

    def answered(self, host_state: HostState, started: float) -> None:
        """The host is alive. A full round of answers earns one more request at once."""
        if started > host_state.answered_at:
            host_state.answered_at = started
        host_state.failures = 0
        if host_state.strikes and started > max(host_state.slowed_at, host_state.down_at):
            host_state.strikes = 0
            if host_state.down and host_state.ceiling and not host_state.slowed_at:
                is_cautious = host_state.ceiling == CAUTIOUS_CEILING and not self._per_host
                host_state.limit = CAUTIOUS_START if is_cautious else host_state.ceiling
                host_state.strain = 0
            host_state.down = False
        if host_state.limit < host_state.ceiling and not host_state.down:
            host_state.streak += 1
            if host_state.streak >= host_state.limit:
                host_state.limit, host_state.streak = host_state.limit + 1, 0
                host_state.strain = max(0, host_state.strain - 1)
                host_state.fails_under_load &= bool(host_state.strain)
        # Workers are earned by answers, so a host that stalls cannot collect them all.
        if host_state.crowded_limit < host_state.limit:
            host_state.crowded_limit = (
                host_state.limit if self._per_host else host_state.crowded_limit + 1
            )

    def failed(self, host_state: HostState, earlier_tries: int = 0) -> None:
        """A request got no usable answer. It may have been one too many for its server.

        So the host gets one fewer at once. A page that keeps failing is broken, and says nothing.
        """
        host_state.failures += 1
        if host_state.down or earlier_tries > 1:
            return
        if host_state.fails_under_load or not earlier_tries:
            if host_state.limit > (1 if host_state.fails_under_load else CAUTIOUS_START):
                host_state.strain += 1
                _set_limit(host_state, host_state.limit - 1)
        elif host_state.strain:
            host_state.strain -= 1
            host_state.limit = min(host_state.limit + 1, host_state.ceiling)
        host_state.streak = -_ANSWERS_AFTER_A_FAILURE if host_state.strain else 0

    def recovered(self, host_state: HostState) -> None:
        """A page that had failed is served."""
        host_state.fails_under_load |= bool(host_state.strain)

    def throttled(
        self, host_state: HostState, started: float, now: float, wait: float | None, patience: float
    ) -> bool:
        """The host asks us to slow down. Return False if we already have since `started`."""
        is_news = started > host_state.slowed_at
        if is_news:
            _strike(host_state, now)
            host_state.slowed_at = now
            host_state.streak = 0
            _set_limit(host_state, max(1, host_state.limit // 2))
            host_state.reason, host_state.is_unlimited = "it asked us to slow down", False
            if (
                host_state.strikes >= _STRIKES_BEFORE_GIVING_UP
                and now - host_state.troubled_since >= patience
            ):
                host_state.abandoned = "it keeps asking us to slow down"
        self.pause(
            host_state,
            now,
            self.spread(back_off(host_state.strikes + 1, 60.0)) if wait is None else wait,
        )
        return is_news

    def narrow(self, host_state: HostState, reason: str) -> None:
        """Lower the host's ceiling for the rest of the run."""
        host_state.ceiling = max(1, host_state.limit // 4)
        host_state.reason, host_state.is_unlimited = reason, False
        _set_limit(host_state, host_state.ceiling)

    def one_at_a_time(self, host_state: HostState) -> None:
        """Let the next request go alone. The limit then grows again as usual."""
        host_state.streak = 0
        _set_limit(host_state, 1)

    def pause(self, host_state: HostState, now: float, seconds: float) -> None:
        host_state.not_before = max(host_state.not_before, now + seconds)
        if seconds > limits.LONGEST_WAIT:
            host_state.abandoned = _too_long("Retry-After", seconds)

    def stop_pacing(self, host_state: HostState) -> None:
        """No more requests will go to this host: its URLs are only to be recorded."""
        host_state.abandoned, host_state.not_before, host_state.interval = "", 0.0, 0.0

    def found_down(self, host_state: HostState, started: float, now: float) -> float:
        """A health check failed: park the host. Return how long it has been in trouble."""
        _strike(host_state, started)
        host_state.down, host_state.down_at = True, now
        _set_limit(host_state, 1)
        host_state.not_before = max(
            host_state.not_before,
            now + self.spread(back_off(host_state.strikes, _LONGEST_GAP_BETWEEN_CHECKS)),
        )
        return now - host_state.troubled_since


def _strike(host_state: HostState, now: float) -> None:
    if not host_state.strikes:
        host_state.troubled_since = now
    host_state.strikes += 1


def _set_limit(host_state: HostState, limit: int) -> None:
    host_state.limit, host_state.crowded_limit = limit, min(limit, host_state.crowded_limit)


def _too_long(header: str, seconds: float) -> str:
    return f"its {header} of {seconds:,.0f} s is over the limit of {limits.LONGEST_WAIT:.0f} s"
