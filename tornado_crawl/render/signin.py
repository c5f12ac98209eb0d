"""Fills in and submits a login form in the browser, as a visitor would."""

import asyncio
from collections.abc import Callable, Mapping

from tornado_crawl import urls
from tornado_crawl.auth.login_page import without_query
from tornado_crawl.auth.signin import FormIsAway, failed, may_receive_password
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.render.devtools import Params
from tornado_crawl.render.exchange import Request
from tornado_crawl.render.secrecy import is_in_request
from tornado_crawl.render.traffic import Flight, Traffic
from tornado_crawl.render.visit import View, Visit

#: A form may ask for the name first, and for the password on its next screen.
_MOST_SCREENS = 4


class LoginTraffic(Traffic):
    """Here the tab may go from page to page, but no password may leave the site."""

    login_url = ""
    passwords: tuple[str, ...] = ()
    leak: str | None = None
    #: The latest page, with the answer that it got.
    landing: tuple[Task, Response] | None = None

    async def navigate(self, paused: Params, task: Task, flight: Flight) -> None:
        await self.follow(paused, task, flight)

    async def fetch(self, request: Request, on_turn: Callable[[], None], is_file: bool) -> Response:
        task = request.task
        if not may_receive_password(task.url, self.login_url) and self.holds_password(task):
            self.leak = urls.origin_of(task.url)
            return Response(fault="skipped", error="it holds the password")
        response = await self.loader.fetch(request, on_turn, is_login=request.is_internal)
        if task is self.page:
            self.landing = task, response
        return response

    def holds_password(self, task: Task) -> bool:
        return is_in_request(self.passwords, task)


async def sign_in(
    visit: Visit, traffic: LoginTraffic, given: Mapping[str, str], may_be_in: bool
) -> View | None:
    """Log in, or raise CrawlError. Return the form's page; None if we were in already."""
    tab, url = traffic.tab, traffic.page.url
    traffic.login_url = url
    where, left = without_query(url), dict(given)
    try:
        async with traffic.deadline.running():
            await tab.go_to(url)
            view = form = await visit.wait()
            for _ in range(_MOST_SCREENS):
                boxes = await tab.run("boxes", list(left))
                if not left or not boxes["found"]:
                    break
                if boxes["asks_password"] and len(boxes["found"]) < len(left):
                    break
                if not may_receive_password(view.url, url):
                    raise _would_leak(urls.origin_of(view.url))
                traffic.passwords += tuple(left[name] for name in boxes["passwords"])
                traffic.renew()
                await tab.run("fillIn", {name: left.pop(name) for name in boxes["found"]})
                await asyncio.sleep(0.05)  # a form that leaves its page takes a moment to begin
                view = await visit.wait()
    except TimeoutError:
        raise failed(f"{where} was not done within --timeout", FormIsAway) from None
    if traffic.leak:
        raise _would_leak(traffic.leak)
    if left == given and not boxes["asks_password"]:
        status = traffic.landing[1].status if traffic.landing else None
        if may_be_in and status == 200 and not view.is_blank:
            return None
        why = f"there is no form at {where}" if status == 200 else f"{where} answered HTTP {status}"
        raise failed(why, FormIsAway)
    if left:
        missing = ", ".join(name for name in left if name not in boxes["found"])
        raise failed(f"the form has no field {missing}; it has {', '.join(boxes['all']) or 'none'}")
    if boxes["asks_password"] and not boxes["offers_logout"]:
        raise failed("the site still shows its form. Check the --form values")
    for load in traffic.loads:
        if (load.response.status or 0) >= 400 and traffic.holds_password(load.task):
            raise failed(f"{without_query(load.task.url)} answered HTTP {load.response.status}")
    return form


def _would_leak(origin: str) -> Exception:
    return failed(
        f"the form would send the password to {origin}. "
        "If that is right, give that site's login page to --login"
    )
