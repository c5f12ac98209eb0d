"""Fills in and submits a site's login form, as a browser would."""

from collections.abc import Awaitable, Callable, Mapping

from tornado_crawl import urls
from tornado_crawl.auth.form_data import body_of, query_of
from tornado_crawl.auth.login_page import LoginPage, without_query
from tornado_crawl.model import limits
from tornado_crawl.model.errors import CrawlError
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.parsing.forms import Form, Submission, forms_of
from tornado_crawl.urls import redirects
from tornado_crawl.urls.scope import site_of

Send = Callable[[Task], Awaitable[Response]]
SignIn = Callable[
    [str, Mapping[str, str], Send, LoginPage, bool], Awaitable[tuple[Task, Response] | None]
]


class FormIsAway(CrawlError):
    """The form could not be had, so no password was refused."""


async def sign_in(
    url: str, given: Mapping[str, str], send: Send, login_page: LoginPage, may_be_in: bool
) -> tuple[Task, Response] | None:
    """Log in, or raise CrawlError. Return the page that we land on; None if we were in already."""
    page, response = await _browse(Task(url, named=True), send)
    if response.status not in (200, 401, 403):
        raise failed(f"{without_query(page.url)} answered HTTP {response.status}", FormIsAway)
    forms = forms_of(page.url, response)
    if may_be_in and response.status == 200 and not any(form.passwords for form in forms):
        return None  # many sites show no form to those who are logged in
    form = _choose(forms, set(given), page.url)
    landing, response = await _browse(_request(form.filled_in(given), page.url, url), send)
    if login_page.shows_form(landing.url, response):
        raise failed("the site showed its form again. Check the --form values")
    # After a redirect, an error is only the landing page's.
    status = response.status or 0
    if status == 401 or (status >= 400 and not landing.chain):
        kind = FormIsAway if status == 429 or status >= 500 else CrawlError
        raise failed(f"{without_query(landing.url)} answered HTTP {status}", kind)
    login_page.learn(page.url, landing.url)
    return landing, response


async def _browse(task: Task, send: Send) -> tuple[Task, Response]:
    """Follow redirects to their end."""
    for _ in range(limits.REDIRECTS):
        response = await send(task)
        if response.fault:
            raise failed(f"{without_query(task.url)}: {response.error}", FormIsAway)
        target = redirects.target_of(task, response)
        if target is None:
            return task, response
        if redirects.dead_end(target):
            break
        if target.body and not may_receive_password(target.url, task.url):
            raise failed(f"the site redirects the password to {urls.origin_of(target.url)}")
        task = target
    raise failed("too many redirects", FormIsAway)


def _choose(forms: list[Form], given: set[str], url: str) -> Form:
    if not forms:
        where = without_query(url)
        raise failed(
            f"there is no form at {where}. If a script builds it, add --render", FormIsAway
        )
    # A sign-up form may stand beside the login form; it asks for more, or for the password twice.
    forms = sorted(forms, key=lambda form: (len(form.passwords) != 1, len(form.names)))
    for form in forms:
        if given <= form.names:
            return form
    missing, present = (", ".join(sorted(n)) for n in (given - forms[0].names, forms[0].names))
    raise failed(f"the form has no field {missing}; it has {present or 'none'}")


def _request(form: Submission, page: str, login_url: str) -> Task:
    if not may_receive_password(form.action, login_url):
        raise failed(
            f"the form would send the password to {urls.origin_of(form.action)}. "
            "If that is right, give that site's login page to --login"
        )
    headers = {"Referer": page}  # CSRF checks look at this and at Origin
    if form.method == "GET":
        return Task(f"{without_query(form.action)}?{query_of(form)}", headers=headers)
    headers["Origin"] = urls.origin_of(page)
    headers["Content-Type"], body = body_of(form)
    return Task(form.action, method="POST", body=body, headers=headers)


def may_receive_password(url: str, login_url: str) -> bool:
    """The registrable domain that the user named may, but never over a downgrade."""
    is_downgrade = login_url.startswith("https:") and not url.startswith("https:")
    return site_of(url) == site_of(login_url) and not is_downgrade


def failed(why: str, kind: type[CrawlError] = CrawlError) -> CrawlError:
    return kind(f"The login failed: {why}.")
