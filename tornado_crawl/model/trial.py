"""What a crawl has found out about one shape of link, by asking for a link of that shape."""

from typing import Literal

from msgspec import Struct

#: Before a task's key, in place of a shape: a browser has posted its form in this run.
RECEIPT = "posted "


class Trial(Struct, frozen=True, omit_defaults=True):
    #: An "open" shape has given neither a page nor an order's answer, so it is still watched.
    verdict: Literal["", "page", "open", "order"] = ""
    #: The requests that were sent, and are not to be sent again unless the shape proves harmless.
    sent: tuple[str, ...] = ()
    #: Until when a node may still be waiting for the answer to the last of them.
    until: float = 0.0
    #: What showed it to be an order.
    sign: str = ""

    def warnings(self) -> list[str]:
        """Tell the user of each request that may have changed something."""
        why = self.sign or "its answer never came"
        sent = self.sent if self.verdict in ("", "order") else ()
        if self.until:  # its answer may yet come
            sent = sent[:-1]
        return [
            f"This request may have changed something: GET {url} ({why}). It was not sent again."
            for url in sent
        ]


def warnings_in(trials: dict[str, Trial]) -> list[str]:
    return [warning for trial in trials.values() for warning in trial.warnings()]
