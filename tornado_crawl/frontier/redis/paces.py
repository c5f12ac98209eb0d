"""Keeps this node's `HostState` objects in step with the shared ones, whatever its clock says."""

from typing import Any

from msgspec.structs import asdict

from tornado_crawl.model.host_state import HostState

_NEW = asdict(HostState())
_MOMENTS = frozenset(name for name in _NEW if name.endswith(("_at", "_since", "_before")))


class RedisTime:
    """Turns this machine's times into Redis's and back. Zero means never, on both."""

    def __init__(self) -> None:
        self._ahead = 0.0

    def observe(self, sent: float, redis_time: float, received: float) -> None:
        """Redis read its clock between the other two times. Change no more than that demands."""
        self._ahead = min(max(self._ahead, redis_time - received), redis_time - sent)

    def to_redis(self, moment: float) -> float:
        return moment and moment + self._ahead

    def to_local(self, moment: float) -> float:
        return moment and moment - self._ahead


class _Shared:
    def __init__(self) -> None:
        self.host_state = HostState()
        #: The values that Redis is believed to hold, and the same as they stood in `pace`.
        self.stored = dict(_NEW)
        self.synced = dict(_NEW)
        self.in_flight = 0


class Paces:
    """Holds a host's pace only while this node has a request to it in flight."""

    def __init__(self, clock: RedisTime) -> None:
        self._clock = clock
        self._hosts: dict[str, _Shared] = {}

    def lend(self, host: str) -> HostState:
        shared = self._hosts.get(host) or self._hosts.setdefault(host, _Shared())
        shared.in_flight += 1
        return shared.host_state

    def is_stricter(self, host: str) -> bool:
        """Whether the other nodes should hear of this host's pace without delay."""
        shared = self._hosts[host]
        host_state, synced = shared.host_state, shared.synced
        return bool(
            host_state.not_before > synced["not_before"] or host_state.limit < synced["limit"]
        )

    def changes(self, released: dict[str, int]) -> dict[str, dict[str, tuple[Any, Any]]]:
        """Return, for each field that the rules changed, its old and its new value."""
        changes: dict[str, dict[str, tuple[Any, Any]]] = {}
        for host, count in released.items():
            shared = self._hosts[host]
            for name, value in asdict(shared.host_state).items():
                if value != shared.synced[name]:
                    new = self._clock.to_redis(value) if name in _MOMENTS else value
                    changes.setdefault(host, {})[name] = (shared.stored[name], new)
                    shared.stored[name], shared.synced[name] = new, value
            shared.in_flight -= count
            if not shared.in_flight:
                del self._hosts[host]
        return changes

    def adopt(self, host: str, stored: dict[str, Any]) -> None:
        """Take up what Redis holds, except where this node has a change still to send."""
        shared = self._hosts.get(host)
        if shared is None:
            return
        for name in _NEW.keys() & stored.keys():
            if getattr(shared.host_state, name) == shared.synced[name]:
                value = shared.stored[name] = stored[name]
                shared.synced[name] = self._clock.to_local(value) if name in _MOMENTS else value
                setattr(shared.host_state, name, shared.synced[name])
