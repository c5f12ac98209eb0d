"""The values that flow between the stages: a Task becomes a Response, then a Result and Record."""

import re
from functools import lru_cache
from typing import Any, Final, Literal

from msgspec import Struct, field

from tornado_crawl.model.body import Body
from tornado_crawl.model.host_state import HostState
from tornado_crawl.model.listing import Scraped, Trail
from tornado_crawl.model.markdown import Facts
from tornado_crawl.model.packed import Packed
from tornado_crawl.model.profile import Profile
from tornado_crawl.model.variants import Novelty, Outline, Watch

Item = dict[str, Any]
Outcome = Literal["ok", "redirect", "http_error", "failed", "disallowed", "skipped"]
#: Why a URL is fetched. What is done with it is up to each reader.
Role = Literal["page", "asset", "probe", "sitemap", "load"]
#: The role, as it is stored, of a link to another site that `check` only verifies.
OUTSIDE: Final = "probe"
#: Causes of failure that rules decide by. Details follow the last.
NO_SUCH_HOST, TIMED_OUT = "no such host", "timed out"
NO_RESOLVER = "the name resolver failed"
META_NAMES = (
    *("description", "canonical", "robots", "language", "hreflang", "h1", "word_count"),
    *("opengraph", "json_ld", "microdata"),
)
#: How a page compares with its version before a refresh.
Verdict = Literal["", "same", "changed", "unknown"]
#: Why the wait for a rendered page ended. With any but the first, it may not be whole.
WaitEnding = Literal["settled", "incomplete", "unanswered", "limit", "deadline"]
Fault = Literal["", "passing", "lasting", "too_large", "disallowed", "skipped"]


GONE = (404, 410)
TOO_LARGE = "body larger than the limit"
#: So begins the error of a page on which one of the user's steps could not be done.
FAILED_STEP = "cannot do step"


def too_large(limit: int) -> str:
    return f"{TOO_LARGE} of {limit:,} bytes"


@lru_cache(maxsize=256)
def _header_line(name: str) -> re.Pattern[str]:
    return re.compile(rf"\n(?i:{re.escape(name)}):(.*)", re.ASCII)


class Task(Struct, omit_defaults=True):
    """A request that the crawl should make once."""

    url: str
    depth: int = 0
    referrer: str | None = None
    role: Role = "page"
    method: str = "GET"
    body: bytes = b""
    headers: dict[str, str] = {}
    meta: dict[str, Any] = {}
    #: Keys of the requests that redirected here, oldest first.
    chain: tuple[str, ...] = ()
    #: A scope that this task's links may use besides those of the start URLs.
    root: str = ""
    #: The user gave this URL, or it is where one that they gave redirects to.
    seed: bool = False
    #: The user named this host, so it may have a private address.
    named: bool = False
    #: Whether the page's links are followed.
    follow: bool = True
    #: How many links in a row led here by making the query longer.
    growth: int = 0
    #: A handler asked for it.
    by_handler: bool = False
    #: The link was judged by the rules for a crawl with credentials, and found harmless.
    vetted: bool = False
    #: Why it is not asked for as a member. If set, it is sent with no credential and no cookie.
    as_guest: str = ""
    #: The shape of its URL, if the link may be a control that no word gives away.
    control: str = ""
    #: The shape of URL whose yield its page adds to, if it has had to wait for its turn.
    shape: str = ""
    #: An asset that a script may ask for later. If there is no such file, it has no record.
    guessed: bool = False
    #: Set if it is the next page of a listing or an API.
    trail: Trail | None = None
    #: The link with its session id or tracking parameters, if it had any. This is what is sent.
    as_found: str = ""
    #: Set if it may be one of endless variants of a page.
    watch: Watch | None = None
    #: The causes of the doubts for which its record has had to be made again, oldest first.
    redone: tuple[str, ...] = ()
    #: With `--unique`, a start URL's place among the others.
    rank: int = 0
    #: The rows of the input that it is made for. Each gets the page's items.
    inputs: list[Item] = []
    #: Sets it apart from the same request made for other rows.
    variant: str = ""
    #: It posts `--data` or `--json`, which ask the site a question as a GET does.
    is_search: bool = False

    @property
    def only_asks(self) -> bool:
        return self.method == "GET" or self.is_search

    @property
    def key(self) -> str:
        """What makes two tasks the same request."""
        if self.method == "GET" and not self.variant:
            return self.url
        from hashlib import blake2b

        digest = blake2b(self.body + self.variant.encode(), digest_size=16).hexdigest()
        return f"{self.method} {self.url} {digest}"

    def hand_inputs_to(self, later: "Task") -> None:
        """Where two rows lead to one page, each must have a task of its own, or one is lost."""
        if self.inputs:
            later.inputs, later.variant = self.inputs, self.variant or self.key

    @property
    def counts_as_page(self) -> bool:
        """Whether this task uses up one of `--max-pages`. A redirect's target takes its place."""
        return self.role == "page" and not self.chain

    @property
    def renewed_chain(self) -> tuple[str, ...]:
        """Cookies end with their run, so a redirect that went round for one may go round again."""
        return tuple(key for key in dict.fromkeys(self.chain) if key != self.key) or self.chain

    @property
    def is_revisit(self) -> bool:
        """A redirect back into its own chain is fetched again: a cookie may change the answer."""
        return bool(self.chain) and self.key in self.chain


def request_of(key: str) -> tuple[str, str, str]:
    """Return the method, the URL and the variant of the record of the task with this key."""
    if " " not in key:
        return "GET", key, ""
    method, url, digest = key.split(" ")
    return method, url, digest[-16:]


class Refusal(Struct, gc=False):
    """A URL that was found and will not be fetched."""

    url: str
    reason: str
    referrer: str | None


class Response(Struct, gc=False, omit_defaults=True):
    """What one HTTP hop brought back, or why it brought nothing."""

    status: int | None = None
    #: The status line and headers as received, one character a byte.
    head: str = ""
    #: The decoded body; None if nobody needed it or it did not arrive whole.
    body: Body | None = None
    content_type: str = ""
    size: int | None = None
    started: float = 0.0
    #: When the request left, which is later than `started` on a new connection.
    sent_at: float = 0.0
    elapsed: float = 0.0
    fault: Fault = ""
    error: str | None = None
    #: The host has never answered, so the failure says nothing about this URL.
    unreached: bool = False
    #: Set if `body` is the page as a browser has built it.
    rendering: "Rendering | None" = None
    #: The state is to keep the body, so whichever process harvests it packs it too.
    is_to_be_kept: bool = False

    def header(self, name: str) -> str | None:
        """Return the first value of a header, given its name in lower case."""
        found = _header_line(name).search(self.head)
        return found[1].strip(" \t\r") if found else None

    def headers(self) -> list[tuple[str, str]]:
        """Return every header in the order received."""
        pairs = (line.partition(":") for line in self.head.split("\n")[1:])
        return [(name, value.strip(" \t\r")) for name, colon, value in pairs if colon]


class Load(Struct):
    """A request that a page made in the browser, and its answer. Neither holds a secret."""

    task: Task
    response: Response
    #: It was made of another site, or by another site's frame.
    is_external: bool = False
    #: It is a file that all pages share, and this one is only the first to be recorded with it.
    is_shared: bool = False

    @property
    def is_json(self) -> bool:
        """Many servers give JSON the wrong type, so its first character decides."""
        start = (self.response.body or b"")[:64].lstrip()[:1]
        return start in (b"{", b"[") and "script" not in self.response.content_type


class Rendering(Struct):
    ending: WaitEnding
    #: First the page as it was sent, then its data, then the files that no earlier page has.
    loads: list[Load]
    warning: str | None = None
    screenshot: bytes | None = None
    #: The addresses on the page's site that only another site's frame in it refers to.
    third_party_links: list[str] = []
    #: Names each answer for a script or for data that may have been a wall. It is True for one
    #: that is never as it should be, and False for one that may be, as a page in place of data.
    suspects: dict[str, bool] = {}
    #: The user's steps, clicks or scrolling have made it what it is.
    is_driven: bool = False
    #: One of those has sent the site a form, which must not be sent again.
    has_posted: bool = False
    #: `--next` has found a control with no link, and the body has the rows of all its pages.
    is_paged: bool = False
    #: It is known to have more rows than the body holds.
    lacks_rows: bool = False
    #: For a copy: files that its scripts may ask for, and that the copy would otherwise lack.
    wanted: list[str] = []

    @property
    def own_data(self) -> list[Load]:
        """What the page has asked its own site for, besides the files that all pages share."""
        return [load for load in self.loads[1:] if not (load.is_external or load.is_shared)]


class Record(Struct, omit_defaults=True):
    """What became of one URL."""

    url: str
    status: int | None
    outcome: Outcome
    title: str | None
    depth: int
    referrer: str | None
    content_type: str | None
    size: int | None
    elapsed: float
    redirect_to: str | None
    error: str | None
    #: The page's first item, or nothing.
    fields: Item
    #: All its items, when `each` or a handler can give a page several.
    items: list[Item] | None = None
    links: list[str] | None = None
    method: str = "GET"
    #: With `--meta`, what the page says of itself, under `META_NAMES`.
    meta: Item | None = None

    @property
    def rows(self) -> list[Item]:
        """Its items, whether the job can give a page several or only one."""
        return self.items or ([self.fields] if self.fields else [])

    #: Why the wait ended, if the page was rendered.
    rendered: WaitEnding | None = None
    #: It was not rendered, though it has scripts and next to no text.
    script_built: bool = False
    #: Only in a stream: it takes the place of an earlier record of its URL.
    replaces: bool = False
    #: When its values were fetched, and when they were first seen as they are. In UTC.
    fetched_at: str | None = None
    changed_at: str | None = None
    #: The page fails now, so its title and its values are those of an earlier run.
    stale: bool = False
    #: It was not asked for in this run, because the sitemap says that it has not changed.
    kept_by_sitemap: bool = False
    #: Its link looks like an order, so this is what a guest is shown there.
    as_guest: bool = False
    #: It is a page of a listing, which cannot go on without it, or not all its rows were read.
    breaks_listing: bool = False
    #: Tells it from other records of its URL, which were made for other rows of the input.
    variant: str = ""
    #: Only in a stream, of a job that makes Markdown: the page's content.
    markdown: str | None = None

    @property
    def merely_fails(self) -> bool:
        """Whether the page could not be had, though the site does not say that it is gone."""
        return self.outcome not in ("ok", "redirect") and self.status not in GONE

    def as_dict(self) -> dict[str, Any]:
        """Return the record as it stands in JSON Lines."""
        from msgspec import to_builtins

        plain: dict[str, Any] = to_builtins(self)
        plain.pop("markdown", None)
        return plain


class Audit(Struct, omit_defaults=True):
    """What `check` keeps about a URL."""

    #: For each URL that it refers to: the fragments used ("" for none), each with a link's text.
    mentions: dict[str, dict[str, str]] = {}
    #: Hrefs that no browser could follow, each with a link's text.
    malformed: dict[str, str] = {}
    #: In a folder, for each key of those two: the line of each of its texts.
    lines: dict[str, list[int]] = {}
    #: In a folder: the mentioned URLs that name no host, and yet lie outside the base URL.
    strays: list[str] = []
    #: The fragments that exist here. None where they cannot be judged, as in a PDF.
    anchors: list[str] | None = None
    #: The page asked that its links not be followed.
    nofollow: bool = False
    #: A redirect that names a fragment of its own, which replaces a link's.
    sets_fragment: bool = False
    #: Only for the URL that tests how a site answers for a missing page, which has no record.
    decoy: Record | None = None


class Notes(Struct, omit_defaults=True):
    """What the state keeps about a URL besides its record and its links."""

    finished: float = 0.0
    #: A checksum of the extracted content, by which `changes` compares two runs.
    digest: int | None = None
    etag: str | None = None
    last_modified: str | None = None
    #: With `--trust-sitemap`, the page's date in the sitemap just before this result was made.
    lastmod: str = ""
    #: Set for a sitemap: the dates that it gives its pages, by URL.
    lastmods: dict[str, str] | None = None
    #: A refresh found the page as it was.
    unchanged: bool = False
    #: Its failure leaves the crawl unfinished, so a resume asks for it again.
    unreached: bool = False
    #: Tasks that cost no depth: a redirect's target, a sitemap's entries, a handler's requests.
    tasks: list[Task] = []
    #: Images, scripts and style sheets that the page needs.
    assets: list[str] = []
    #: The links whose markup shows that they may change the site, each with the sign.
    actions: dict[str, str] | None = None
    #: Its scripts load more, which a copy gets only with `--render`.
    needs_browser: bool = False
    #: A step has sent a form from it, so it is never asked for again in this run.
    has_posted: bool = False
    #: The links that may be controls, each with the shape of its URL.
    controls: dict[str, str] = {}
    #: With `--markdown`, the page's file.
    markdown: bytes | None = None
    markdown_facts: Facts | None = None
    #: With `--mirror`, a page's or a style sheet's text, with gaps for its links.
    template: bytes | None = None
    #: With `check`, what verifying links to and from this URL takes.
    audit: Audit | None = None
    #: With a `check` that is kept, what the report judges a page by.
    profile: Profile | None = None
    #: With `--next`, `--follow` or `--unique`, the page's part in the whole.
    scraped: Scraped | None = None
    novelty: Novelty = Novelty.OWN
    #: The links that the page asks crawlers not to follow, by the reason.
    unfollowed: dict[str, list[str]] | None = None
    #: The page's text, compressed, where no body is kept to compare a later version with.
    text: bytes | None = None
    verdict: Verdict = ""
    #: While the page merely fails: the record that it last had, which these notes belong to.
    last_good: Record | None = None
    #: It is a start page or a listing's, and says little more than that the site is closed.
    is_notice: bool = False
    #: The fields of its rows that differ between any two fetches.
    noisy_fields: list[str] = []
    #: By field and reason, how many values could not be read, and the text of one.
    unreadable: dict[str, tuple[int, str]] | None = None


class Stored(Struct):
    """All that the state holds about a finished task."""

    record: Record
    links: list[str]
    notes: Notes
    #: On a refresh: an answer of 304 would be of no use.
    must_be_fetched: bool = False


class Lease(Struct):
    """A task that the frontier has lent to this process."""

    task: Task
    id: int
    host: str
    host_state: HostState
    #: The shortest known path, which may be shorter than the one in `task.depth`.
    depth: int
    #: On a refresh, what the previous run found.
    previous: Stored | None = None
    attempts: int = 0
    #: The last failed attempt.
    failure: Response | None = None
    #: A response that was held, or that another node has fetched.
    response: Response | None = None
    #: The headers that ask for the page only if it has changed since the previous run.
    conditions: dict[str, str] | None = None


class Result(Struct):
    """What a finished task hands back to be committed."""

    task: Task
    #: None for a request that is only a means, such as reading robots.txt for its sitemaps.
    record: Record | None
    #: A child sends them a URL a line, as the state keeps them, since few are ever looked at.
    _links: list[str] | str = field(name="links")
    notes: Notes
    #: Kept only for an output that archives responses.
    response: Response | None = None
    #: Things to tell the user: a limit that was hit, a handler's traceback.
    warning: str | None = None
    traceback: str | None = None
    #: What a watched page shows, until it is judged.
    outline: Outline | None = None
    #: The body of a response that `is_to_be_kept`, on its way to the state.
    packed: Packed | None = None
    #: If set, the crawl is known to have all the other links already.
    new_links: list[str] | None = None
    #: The commit has put it in the place of an earlier result.
    replaces: bool = False

    @property
    def links(self) -> list[str]:
        if isinstance(self._links, str):
            self._links = self._links.split("\n") if self._links else []
        return self._links

    @links.setter
    def links(self, links: list[str]) -> None:
        self._links, self.new_links = links, None

    @property
    def is_unread(self) -> bool:
        """A node that only downloads has left its response for another to read."""
        return self.response is not None and not (self.record or self.notes.finished)

    @property
    def link_lines(self) -> str:
        return self._links if isinstance(self._links, str) else "\n".join(self._links)

    def set_links_aside(self, new_links: list[str]) -> None:
        self.new_links = new_links
        self._links = self.link_lines
