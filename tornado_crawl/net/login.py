"""Logs in through a site's form, and notices when the site has logged us out."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

from tornado_crawl import limits
from tornado_crawl.errors import CrawlError
from tornado_crawl.messages import Response, Task
from tornado_crawl.net.session import Session
from tornado_crawl.parsing.forms import Form, forms_of
from tornado_crawl.policy import redirects, urls

Send = Callable[[Task], Awaitable[Response]]
_LOGIN_PATH = re.compile(r"[/_.-](log|sign)[-_]?(in|on)(\.\w+)?/?$", re.I)


class Login:
    """Keeps a crawl logged in. Every request of a crawl with a session passes through `send`."""

    def __init__(self, session: Session, send: Send, say: Callable[[str], None]) -> None:
        self._session = session
        self._send = send
        self._say = say
        self._login_pages: set[str] = set()
        self._form_names: set[str] = set()
        #: The latest page that was served to us: if it no longer is, the session is lost.
        self._witness: Task | None = None
        self._in_flight = 0
        self._drained = asyncio.Event()
        self._open = asyncio.Event()
        self._open.set()
        self._interval = 0.0

    async def log_in(self, interval: float) -> None:
        """Submit the form at `--login`, with `interval` seconds between the requests."""
        url = self._session.login_url
        if not url:
            return
        self._interval = interval
        page, response = await self._browse(Task(url, named=True))
        form = self._find_form(page.url, response)
        self._login_pages |= {_without_query(url), _without_query(page.url)}
        self._form_names = set(self._session.form) | set(form.passwords)
        landing, response = await self._browse(self._submission(form, page.url), is_sent=True)
        if response.status in (400, 401, 403, 422, 429) or (response.status or 0) >= 500:
            raise _failed(f"{landing.url.partition('?')[0]} answered HTTP {response.status}")
        if self._shows_form(landing.url, response):
            raise _failed("the site showed its form again. Check the --form values")

    async def _browse(self, task: Task, is_sent: bool = False) -> tuple[Task, Response]:
        """Follow redirects as a browser would."""
        for _ in range(limits.REDIRECTS):
            response = await self._send(task)
            await asyncio.sleep(self._interval)
            if response.fault:
                raise _failed(f"{task.url.partition('?')[0]}: {response.error}")
            target = redirects.target_of(task, response)
            if target is None:
                return task, response
            if is_sent and target.body and not _may_receive_password(target.url, task.url):
                raise _failed(f"the site redirects the password to {urls.origin_of(target.url)}")
            task = target
        raise _failed("too many redirects")

    def _find_form(self, url: str, response: Response) -> Form:
        if response.status not in (200, 401, 403):
            raise _failed(f"{url} answered HTTP {response.status}")
        forms = forms_of(url, response)
        given = set(self._session.form)
        # A sign-up form may stand beside the login form; it asks for the password twice.
        forms.sort(key=lambda form: (len(form.passwords) != 1, len(form.names)))
        for form in forms:
            if given <= form.names:
                return form
        if not forms:
            raise _failed(f"there is no form at {url}. If a script builds it, use --cookies")
        missing = ", ".join(sorted(given - forms[0].names))
        raise _failed(
            f"the form has no field {missing}; it has {', '.join(sorted(forms[0].names))}"
        )

    def _submission(self, form: Form, page: str) -> Task:
        if not _may_receive_password(form.action, self._session.login_url or ""):
            raise _failed(
                f"the form would send the password to {urls.origin_of(form.action)}. "
                "If that is right, give that site's login page to --login"
            )
        given = self._session.form
        pairs = [pair for pair in form.values if pair[0] not in given] + list(given.items())
        data = urlencode(pairs, encoding=urls.codec_of(form.encoding), errors="xmlcharrefreplace")
        headers = {"Referer": page, "Origin": urls.origin_of(page)}  # CSRF checks look at both
        if form.method == "GET":
            return Task(f"{_without_query(form.action)}?{data}", headers=headers)
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        return Task(form.action, method="POST", body=data.encode(), headers=headers)

    async def send(self, task: Task, interval: float) -> Response | None:
        """Return the answer to `task`, or None if it is to be sent again, in a new session."""
        if not self._open.is_set():
            await self._open.wait()
            return None
        self._in_flight += 1
        try:
            response = await self._send(task)
        finally:
            self._in_flight -= 1
            if not self._in_flight:
                self._drained.set()
        if self._is_login_page(task.url):
            return Response(fault="skipped", error="the login page")
        if not self._asks_for_login(task, response):
            self._note(task, response)
            return response
        if not self._open.is_set():
            return None
        self._open.clear()
        try:
            return await self._recover(task, interval)
        finally:
            self._open.set()

    async def _recover(self, task: Task, interval: float) -> Response:
        # A late answer to the old session could wipe the new one's cookie.
        while self._in_flight:
            self._drained.clear()
            await self._drained.wait()
        await asyncio.sleep(interval)
        if self._session.login_url:
            self._say("The site ended the session; logging in again.")
            await self.log_in(interval)
            response = await self._send(task)
            if not self._asks_for_login(task, response):
                self._note(task, response)
                return response
            await asyncio.sleep(interval)
        witness = self._witness
        if witness is None or self._asks_for_login(witness, await self._send(witness)):
            fix = "Check the account" if self._session.login_url else "Renew the cookies"
            raise CrawlError(f"The session is lost: {task.url} asks for a login. {fix}.")
        return Response(fault="lasting", error="the page asks for a login that we do not have")

    def _note(self, task: Task, response: Response) -> None:
        if response.status == 200 and task.method == "GET" and task.role == "page":
            self._witness = task

    def _is_login_page(self, url: str) -> bool:
        path = _without_query(url)
        if self._login_pages:
            # Where the form is on the home page, that page is content once we are in.
            return path in self._login_pages and path.count("/") + (path[-1] != "/") > 3
        return bool(_LOGIN_PATH.search(path, path.index("/", 8)))

    def _asks_for_login(self, task: Task, response: Response) -> bool:
        if task.role == "probe":
            return False
        if target := redirects.target_of(task, response):
            return _without_query(target.url) in self._login_pages or self._is_login_page(
                target.url
            )
        return response.status == 401 or self._shows_form(task.url, response)

    def _shows_form(self, url: str, response: Response) -> bool:
        if not response.body or b"password" not in response.body.lower():
            return False
        for form in forms_of(url, response):
            if len(form.passwords) == 1 and (
                self._form_names <= form.names
                if self._form_names
                else self._is_login_page(form.action)
            ):
                return True
        return False


def _without_query(url: str) -> str:
    return url.partition("?")[0]


def _may_receive_password(url: str, login_url: str) -> bool:
    """The host that the user named may, and its subdomains, but never over a downgrade."""
    site = "." + urls.hostname_of(login_url).removeprefix("www.")
    is_downgrade = login_url.startswith("https:") and not url.startswith("https:")
    return f".{urls.hostname_of(url)}".endswith(site) and not is_downgrade


def _failed(why: str) -> CrawlError:
    return CrawlError(f"The login failed: {why}.")
