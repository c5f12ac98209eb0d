"""Which URLs a caller who is not trusted may not name. A crawl's user may name any."""

from tornado_crawl.engine.plan import Plan
from tornado_crawl.model.messages import Response, Task
from tornado_crawl.parsing.html import Html, is_html
from tornado_crawl.readonly import actions, markup
from tornado_crawl.readonly.rules import ReadOnly
from tornado_crawl.urls import LinkResolver


class Orders:
    def __init__(self, plan: Plan) -> None:
        self._has_credentials = plan.needs.credentials
        self._rules = ReadOnly(plan.job.allow_action, True, plan.starts.plain, asks_as_guest=False)
        self._links = LinkResolver()

    def on_response(self, task: Task, response: Response) -> None:
        """The caller will see this page's links without the markup that gives an order away."""
        if task.role == "page" and response.status == 200 and response.body and is_html(response):
            signs, _ = markup.all_signs(task.url, Html(task.url, response), self._links)
            self._rules.remember(signs)

    def refusal(self, task: Task) -> Response | None:
        """The links that a crawl finds are not judged here, but by that crawl."""
        url, rules = task.url, self._rules
        if not task.seed or rules.allows(url):
            return None
        if self._has_credentials:
            reason = rules.refusal(Task(url), rules.orders.get(url), None)
        else:
            # A download often redirects to a signed address, which does no harm in a guest's name.
            sign = actions.address_sign(url, only_reads=bool(task.chain)) or rules.orders.get(url)
            reason = sign and actions.MAY_CHANGE + sign
        return Response(fault="skipped", error=reason) if reason else None
