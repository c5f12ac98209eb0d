"""Stage 2: decides for each link whether it becomes a task, or names why not.

Duplicates, `--depth` and `--max-pages` are settled by the frontier, which alone knows all that
was found. The caches here only spare it the links that it has just been offered.
"""

import re
from collections.abc import Callable, Sequence
from itertools import filterfalse, islice

from msgspec.structs import replace

from tornado_crawl import urls
from tornado_crawl.engine.cleaning import Cleaner
from tornado_crawl.frontier.protocol import Batch
from tornado_crawl.harvest import steps
from tornado_crawl.job.needs import Needs
from tornado_crawl.job.options import Job, Step
from tornado_crawl.job.starts import Starts
from tornado_crawl.model import limits
from tornado_crawl.model.messages import OUTSIDE, Lease, Notes, Record, Refusal, Result, Task
from tornado_crawl.readonly.actions import MAY_CHANGE
from tornado_crawl.readonly.rules import ReadOnly, has_all_signs, is_respelling
from tornado_crawl.readonly.setters import SETS
from tornado_crawl.traps import shapes, variants
from tornado_crawl.urls.parameters import Parameters
from tornado_crawl.urls.scope import Scope

OUT_OF_SCOPE = "outside the scope"
EXCLUDED = "matches --exclude"
NOT_INCLUDED = "matches no --include"
VETOED = "dropped by a resolve step"


def read_only_for(job: Job, needs: Needs, starts: Starts) -> ReadOnly:
    # A certificate tells who asks, and a joined row could not say that some of it is a guest's.
    asks_as_guest = needs.credentials and not (job.client_cert or job.joins_details or job.from_)
    return ReadOnly(job.allow_action, needs.credentials, starts.plain, asks_as_guest)


class Resolver:
    def __init__(
        self,
        job: Job,
        starts: Starts,
        chain: Sequence[Step],
        needs: Needs,
        is_known: Callable[[str], bool] = lambda url: False,
    ) -> None:
        self._job = job
        self._chain = chain
        self._scope = Scope(job.scope, starts.roots)
        self._include = [re.compile(pattern) for pattern in job.include]
        self._exclude = [re.compile(pattern) for pattern in job.exclude]
        self.has_credentials = needs.credentials
        self._has_routes = needs.render
        self._read_only = read_only_for(job, needs, starts)
        parameters = Parameters(job.ignore_param, job.keep_param)
        self._cleaner = Cleaner(parameters, is_known)
        self.variants = variants.Variants(parameters, is_on=not (needs.listing or needs.folder))
        self._dropped: list[Refusal] = []
        #: The least depth at which each URL was offered.
        self._offered: dict[str, int] = {}
        #: The root under which each URL was refused; under another it may be in scope.
        self._refused: dict[str, str] = {}
        #: The same as `_offered` for assets, which may yet turn out to be linked as pages.
        self._assets: dict[str, int] = {}
        #: URLs that were refused as actions. Another page may still show one as a plain link.
        self._actions: set[str] = set()
        self._has_forgotten = False

    def forget(self) -> None:
        """Empty the caches, because what was offered may not have been committed."""
        self._has_forgotten = True
        self._offered.clear()
        self._forget_all_but_pages()

    def settled(self, results: list[Result]) -> set[str]:
        """Of committed results' new links, return those that no other page need report again."""
        if self._has_forgotten or self._job.depth is not None:
            return set()
        return set().union(*(result.new_links or () for result in results)) & self._offered.keys()

    def _forget_all_but_pages(self) -> None:
        self._refused.clear()
        self._assets.clear()
        self._actions.clear()

    def add_start(self, task: Task, batch: Batch, is_plain: bool) -> None:
        if not self._has_routes:
            task.url = task.url.partition("#")[0]
        task.root = self._root_of_seed(task)
        if not is_plain and self._is_excluded(task.url):
            batch.refusals.append(Refusal(task.url, EXCLUDED, None))
        else:
            batch.tasks.append(task)

    def _root_of_seed(self, task: Task) -> str:
        if task.role == "sitemap" and self._job.scope == "prefix":
            return ""  # /robots.txt must not widen the scope to the whole site
        return self._scope.extra_root(task.url)

    async def add_links(self, batch: Batch) -> None:
        """Add to `batch` the tasks and refusals that its results lead to."""
        others = len(self._refused) + len(self._assets) + len(self._actions)
        if len(self._offered) + others > limits.SEEN_CACHE:
            # Links mostly lead to what was found lately, so the newer two thirds stay.
            self._offered = dict(islice(self._offered.items(), limits.SEEN_CACHE // 3, None))
            self._forget_all_but_pages()
        first = len(batch.tasks)
        batch.refusals += self._dropped
        self._dropped = []
        news = [self._news_in(lease, result) for lease, result in batch.results]
        # A handler's task goes before a plain link to the same URL, which lacks its metadata.
        for lease, result in batch.results:
            if result.notes.actions and not self._job.folder:
                self._read_only.remember(result.notes.actions)
            for task in result.notes.tasks:
                self._add_task(task, lease, result.notes, batch)
        for (lease, result), (unseen, as_found) in zip(batch.results, news, strict=True):
            if unseen and lease.task.follow:
                self._add_page_links(lease, result, unseen, as_found, batch)
            if result.notes.unfollowed:
                self._add_unfollowed(lease.task, result.notes.unfollowed, batch)
            if result.notes.assets:
                self._add_assets(lease, result.notes, batch)
        if self._chain:
            batch.tasks[first:] = await self._through_steps(batch.tasks[first:], batch)
            batch.guest_tasks = await self._through_steps(batch.guest_tasks, batch)

    def drops(self, task: Task) -> bool:
        """Whether a task has turned out, while it waited, to be part of a trap, or an order."""
        reason = self.variants.late_refusal(task) if task.watch else None
        if marked := self._read_only.orders.get(task.url):
            reason = self._read_only.refusal(task, marked, task.referrer)
            if reason and task.as_guest and self._read_only.may_ask_as_guest(task, reason, marked):
                return False
        if reason:
            self._dropped.append(Refusal(task.url, reason, task.referrer))
        return bool(reason)

    def refuses(self, task: Task, record: Record, notes: Notes) -> bool:
        """Whether a link that was admitted has come to a refusal, which leaves no record."""
        reason = record.error if record.outcome == "skipped" else None
        if task.as_guest and self.has_credentials:
            record.as_guest = True
            is_led_away = not is_respelling(task.url, record.redirect_to or task.url)
            if is_led_away or (record.error and not (notes.unreached or record.stale)):
                reason = task.as_guest
        if not (reason and reason.startswith(MAY_CHANGE)):
            return False
        self._dropped.append(Refusal(task.url, reason, task.referrer))
        return True

    def _add_unfollowed(self, parent: Task, links: dict[str, list[str]], batch: Batch) -> None:
        for reason, found in links.items():
            batch.refusals += [
                Refusal(url, reason, parent.url)
                for url in filterfalse(self._offered.__contains__, found)
                if self._refusal(Task(url, root=parent.root)) is None
            ]

    def _news_in(self, lease: Lease, result: Result) -> tuple[list[str], dict[str, str]]:
        """Clean a result. Return its unseen links, and how those that were cleaned were found."""
        links = result.new_links
        if links is None or self._has_forgotten:
            links = result.links
        if not (links or result.notes.tasks or result.notes.unfollowed or self._job.links):
            return links, {}
        unseen = self._unseen(lease, links)
        as_found = self._cleaner.clean(result, unseen)
        return (unseen, {}) if as_found is None else (result.links, as_found)

    def _unseen(self, lease: Lease, links: list[str]) -> list[str]:
        offered, depth, root = self._offered, lease.depth + 1, lease.task.root
        if self._job.depth is None:
            links = list(filterfalse(offered.__contains__, links))
        else:
            links = [url for url in links if offered.get(url, depth + 1) > depth]
        refused = self._refused
        return [url for url in links if refused.get(url) != root] if links and refused else links

    def _add_page_links(
        self, lease: Lease, result: Result, links: list[str], as_found: dict[str, str], batch: Batch
    ) -> None:
        offered, depth, parent, notes = self._offered, lease.depth + 1, lease.task, result.notes
        if not (fresh := self._unseen(lease, links)):  # other pages of the batch may have had them
            return
        is_vetted = self.has_credentials and has_all_signs(notes)
        watches = self.variants.watches(result, fresh)
        for url in fresh:
            task = Task(url, depth, vetted=is_vetted)
            if as_found or watches:
                task.as_found, task.watch = as_found.get(url, ""), watches.get(url)
            if notes.scraped and url in notes.scraped.next:
                task.trail = notes.scraped.trail
            reason = self._admit(task, parent, notes, batch)
            if len(url) > limits.CACHED_URL_LENGTH or (reason and task.as_found):
                continue
            if reason is None:
                offered[url] = depth
            elif not (reason.startswith(MAY_CHANGE) or variants.is_learnt(reason)):
                self._refused[url] = parent.root

    def _add_assets(self, lease: Lease, notes: Notes, batch: Batch) -> None:
        parent, depth, has_limit = lease.task, lease.depth, self._job.depth is not None
        # A check reads an asset as it reads a page, so there one request serves for both.
        offered = self._offered if self._job.check else self._assets
        for url in notes.assets:
            known = offered.get(url)
            if known is None and self._job.max_pages is None:  # a page may have been set aside
                known = self._offered.get(url)
            if known is not None and not (has_limit and known > depth):
                continue
            asset = Task(
                url, depth, role="asset", follow=parent.follow, vetted=self.has_credentials
            )
            is_admitted = self._admit(asset, parent, notes, batch) is None
            if is_admitted and len(url) <= limits.CACHED_URL_LENGTH:
                offered[url] = depth

    def _add_task(self, found: Task, lease: Lease, notes: Notes, batch: Batch) -> None:
        """A redirect's target, a sitemap's entry or a handler's request: none costs depth.

        A link does, which comes as a task if it has to carry rows of the input.
        """
        parent, is_link = lease.task, bool(found.variant and not (found.chain or found.by_handler))
        task = replace(found, depth=lease.depth + is_link, follow=found.follow and parent.follow)
        if not self._has_routes:
            task.url = task.url.partition("#")[0]
        task.vetted = self.has_credentials  # it has no markup, so its URL is all there is to judge
        if task.chain:
            task.seed = parent.seed
            task.as_guest = parent.as_guest if self.has_credentials else ""
            if task.role == OUTSIDE and self._scope.contains(task.url, parent.root):
                task.role, task.follow = "page", True  # an outside link that leads back in
        self._admit(task, parent, notes, batch)

    def _admit(self, task: Task, parent: Task, notes: Notes, batch: Batch) -> str | None:
        """Add `task` to the batch, or else its refusal. Return the reason for that."""
        url = task.url
        task.referrer = parent.url
        task.root = self._root_of_seed(task) if task.seed else parent.root
        task.named = parent.named and (
            url.startswith(parent.url[: parent.url.index("/", 8) + 1])
            or urls.hostname_of(url) == urls.hostname_of(parent.url)
        )
        if "?" in url and task.method == "GET" and not task.trail:
            task.growth = shapes.query_growth(url, parent.url, parent.growth)
        reason = self._refusal(task)
        if reason is None:
            reason = self._as_an_order(task, parent, notes, batch)
            if reason is None:
                batch.tasks.append(task)
                return None
            if url in self._actions:
                return reason
            if len(url) <= limits.CACHED_URL_LENGTH:
                self._actions.add(url)
        batch.refusals.append(Refusal(url[: limits.URL_LENGTH], reason, parent.url))
        return reason

    def _as_an_order(self, task: Task, parent: Task, notes: Notes, batch: Batch) -> str | None:
        """Return why a link may change the site, if it may. A guest may still ask for it."""
        url, rules = task.url, self._read_only
        marked = notes.actions.get(url) if notes.actions else None
        if orders := rules.orders:
            marked = orders.get(url) or orders.get(task.as_found, marked)
        inside = parent.url if parent.role == "page" and not parent.as_guest else None
        sent = replace(task, url=task.as_found) if task.as_found else task
        reason = rules.refusal(sent, marked, inside)
        if self._job.from_:
            task.as_found = ""  # an archive that had it so would have kept it from the cleaner
        if reason:
            is_news = url not in self._actions or self._job.depth is not None
            if is_news and rules.may_ask_as_guest(sent, reason, marked):
                batch.guest_tasks.append(replace(task, as_guest=reason, vetted=True))
        elif notes.controls:
            task.control = notes.controls.get(task.as_found or url, "")
        elif rules.is_sent_without_cookies(task):
            task.as_guest = MAY_CHANGE + SETS
        return reason

    def _refusal(self, task: Task) -> str | None:
        url = task.url
        if self._exclude and (self._is_excluded(url) or self._is_excluded(task.as_found or url)):
            return EXCLUDED
        if not self._scope.contains(url, task.root):
            if self._job.check == "all":
                task.role, task.follow = OUTSIDE, False
            elif task.role == "page" or self._job.check:
                return OUT_OF_SCOPE
            elif task.role == "asset":
                task.follow = False
        elif (
            self._include
            and task.counts_as_page
            and not any(pattern.search(url) for pattern in self._include)
        ):
            return NOT_INCLUDED
        return shapes.trap(url, task.growth) or self.variants.refusal(task)

    def _is_excluded(self, url: str) -> bool:
        return any(pattern.search(url) for pattern in self._exclude)

    async def _through_steps(self, tasks: list[Task], batch: Batch) -> list[Task]:
        passed = []
        for task in tasks:
            url, reason = task.url, VETOED
            try:
                given = [
                    steps.checked_task(t, url) for t in await steps.run_chain(self._chain, task)
                ]
            except Exception as error:
                given, (reason, _) = [], steps.describe("a resolve step", error)
            for changed in given:
                if changed.url != url:
                    changed.as_found = ""
                changed.named &= urls.hostname_of(changed.url) == urls.hostname_of(url)
            if not given:
                batch.refusals.append(Refusal(url, reason, task.referrer))
            passed += given
        return passed
