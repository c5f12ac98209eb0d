"""What the practice site's pages share: the latency, HEAD, who is logged in, and the error page."""

from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from typing import Any

from tornado.web import HTTPError, RequestHandler

COOKIE = "session"


class Resource(RequestHandler):
    """Answers at once, with an ETag that Tornado computes from the body."""

    def head(self, *args: str) -> None:
        self.get(*args)

    def get_current_user(self) -> str | None:
        user: str | None = self.settings["sessions"].user(self.get_cookie(COOKIE, ""))
        return user

    def send(self, content_type: str, body: str | bytes) -> None:
        self.set_header("Content-Type", content_type)
        self.finish(body)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        self.render("error.html", title=HTTPStatus(status_code).phrase)

    def log_exception(self, *exc_info: Any) -> None:
        # A visitor's mistake is no news on the terminal of the program that hosts the site.
        if not isinstance(exc_info[1], HTTPError):
            super().log_exception(*exc_info)


class PageHandler(Resource):
    """Answers after the site's latency, as a distant server would."""

    latency_setting = "latency"

    async def prepare(self) -> None:
        # Tornado reads a timeout of zero as no timeout.
        if latency := timedelta(seconds=self.settings[self.latency_setting]):
            with suppress(TimeoutError):
                await self.settings["closing"].wait(latency)
        if self.current_user:  # Or the browser's Back button shows the page after a logout.
            self.set_header("Cache-Control", "no-store")


class NotFound(PageHandler):
    async def prepare(self) -> None:
        await super().prepare()
        raise HTTPError(404)


def number_in(allowed: range, text: str) -> int:
    """Read a number from a URL; any but the allowed ones is a missing page."""
    with suppress(ValueError):
        if int(text) in allowed:
            return int(text)
    raise HTTPError(404)
