"""One frozen, validated description of a crawl.

Each option is declared here and nowhere else: the command line, job files and the keyword
arguments of `Crawler` are all built from these fields.
"""

import dataclasses
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Flag, auto
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from tornado_crawl.job import values
from tornado_crawl.job.values import ValueType
from tornado_crawl.model import limits
from tornado_crawl.model.errors import UsageError, suggestion
from tornado_crawl.urls import hosting
from tornado_crawl.version import NAME, VERSION

T = TypeVar("T")
PathLike = str | os.PathLike[str]
Step = Callable[..., Any]


class Trait(Flag):
    """What the commands, the state and a cluster must know of an option."""

    NONE = 0
    #: It changes which URLs are fetched, or only how they are read. A resume must repeat it.
    FETCHING = auto()
    READING = auto()
    #: It says where records go. `check` has findings instead, and no use for READING either.
    WRITING = auto()
    #: It holds only on the machine where it is typed, as the name of any file does.
    PERSONAL = auto()
    #: A cluster has no such thing.
    LOCAL = auto()
    #: It says how to take up a kept state. No two go together.
    RESTART = auto()


class Option(Struct, frozen=True):
    """How a field of `Job` is checked, how it looks on the command line, and what it affects."""

    kind: ValueType
    group: str = ""  # an option without a group has no flag
    help: str = ""
    short: str = ""
    traits: Trait = Trait.NONE

    @property
    def travels(self) -> bool:
        """Whether a cluster's nodes get it."""
        return not (self.kind.is_path or self.traits & (Trait.PERSONAL | Trait.LOCAL))


def option(
    default: T,
    kind: ValueType,
    group: str = "",
    help: str = "",
    traits: Trait = Trait.NONE,
    short: str = "",
) -> T:
    about = Option(kind, group, help, short, traits)
    if isinstance(default, Hashable):  # each factory makes the class slower to build
        return dataclasses.field(default=default, metadata={"option": about})
    return dataclasses.field(default_factory=lambda: default, metadata={"option": about})


WHAT, PACE, EXTRACT, OUTPUT, STATE, ACCESS = (
    "What to fetch",
    "Speed and politeness",
    "What to extract",
    "Output",
    "Stopping and going on",
    "Logins and network",
)
RENDER = "Script-built pages"
RENDERING = ("render", "render_all", "wait_for", "do", "scroll", "click", "screenshots")


@dataclass(frozen=True, repr=False, eq=False)
class Job:
    """The options of a crawl. `docs/options.md` describes each."""

    # fmt: off
    urls: Sequence[str] = option((), values.texts("URL"))
    _: KW_ONLY

    input: PathLike | None = option(None, values.FILE, WHAT,
        "Fetch the URLs in this list, or fill in each {COLUMN} from its rows; - reads stdin.",
        short="-i")
    data: Any = option(None, values.FORM_BODY, WHAT,
        "Post this search, such as 'q={term}&page=1', to the start URLs.", Trait.FETCHING)
    json: Any = option(None, values.JSON_BODY, WHAT,
        "Post this search, as JSON, to the start URLs.", Trait.FETCHING)
    from_: PathLike | None = option(None, values.FILE, WHAT,
        "Take every answer from this WARC file or state, and none from the network.",
        Trait.FETCHING | Trait.LOCAL)
    sitemap: bool = option(False, values.FLAG, WHAT,
        "Also fetch what the site's sitemaps list.", Trait.FETCHING)
    scope: str = option("host", values.choice("prefix", "host", "domain", "any"), WHAT,
        "How far links may lead from a start URL.", Trait.FETCHING)
    depth: int | None = option(None, values.whole(0), WHAT,
        "Follow at most this many links from a start URL.")
    max_pages: int | None = option(None, values.whole(1), WHAT,
        "Fetch at most this many pages.")
    include: Sequence[str] = option((), values.PATTERNS, WHAT,
        "Follow only links that match.", Trait.FETCHING)
    exclude: Sequence[str] = option((), values.PATTERNS, WHAT,
        "Fetch no URL that matches.", Trait.FETCHING)
    ignore_param: Sequence[str] = option((), values.texts("NAME"), WHAT,
        "Take links that differ only in this query parameter for one page.", Trait.FETCHING)
    keep_param: Sequence[str] = option((), values.texts("NAME"), WHAT,
        "Follow every value of this query parameter, though it seems to make no difference.",
        Trait.FETCHING)
    skip_nofollow: bool = option(False, values.FLAG, WHAT,
        "Leave out links marked rel=nofollow.", Trait.FETCHING)
    allow_action: Sequence[str] = option((), values.PATTERNS, WHAT,
        "Follow links that match, though they look as if they change the site.")
    max_size: int | str | None = option(None, values.SIZE, WHAT,
        "Give up on a larger body. Left out: 32M for what is parsed, 16G for other files.")

    workers: int = option(100, values.whole(1, 50_000), PACE,
        "Requests in flight, over all hosts.")
    per_host: int | None = option(None, values.whole(1), PACE,
        "Requests in flight to one host. Left out: 2, growing to 8; no limit on loopback.")
    delay: float = option(0.0, values.seconds(), PACE,
        "Time between the starts of requests to one host.")
    timeout: float = option(30.0, values.seconds(above_zero=True), PACE,
        "End a request that stalls, or brings under 1 KiB a second, for this long.")
    retries: int = option(2, values.whole(0, 100), PACE,
        "Further tries after a passing failure.")
    patience: float = option(90.0, values.seconds(), PACE,
        "How long to wait for a host that has stopped answering.")
    ignore_robots: bool = option(False, values.FLAG, PACE,
        "Ignore robots.txt, and nofollow and noindex directives.", Trait.FETCHING)
    processes: int | None = option(None, values.whole(1, 256), PACE,
        "Parse pages and run handlers in this many processes.")

    field: Mapping[str, str] = option({}, values.pairs("NAME=SELECTOR"), EXTRACT,
        "Extract a value by CSS, or after 'xpath:' or 'json:'. NAME[] takes every match.",
        Trait.READING)
    each: str | None = option(None, values.text("SELECTOR"), EXTRACT,
        "Make a row of each match, and look for the fields inside it.", Trait.READING)
    table: str | None = option(None, values.text("SELECTOR"), EXTRACT,
        "Make a row of each row of this table, named by its header.", Trait.READING)
    next: str | None = option(None, values.text("SELECTOR"), EXTRACT,
        "Follow this link to a listing's next page, and no other link.", Trait.READING)
    follow: str | None = option(None, values.text("SELECTOR"), EXTRACT,
        "Follow these links to detail pages, and no other link.", Trait.READING)
    detail: Mapping[str, str] = option({}, values.pairs("NAME=SELECTOR"), EXTRACT,
        "Add a value from the page that --follow finds in a row to that row.", Trait.READING)
    unique: str | None = option(None, values.text("NAME"), EXTRACT,
        "Keep only the first row with each value of this field.", Trait.READING)
    require: Sequence[str] = option((), values.texts("NAME"), EXTRACT,
        "Fail, and replace nothing, if a row lacks this field.", Trait.WRITING | Trait.LOCAL)
    meta: bool = option(False, values.FLAG, EXTRACT,
        "Add what each page says of itself: description, canonical, JSON-LD and more.",
        Trait.READING)
    handler: PathLike | Step | None = option(None, values.HANDLER, EXTRACT,
        "Call this file's handle(page) for every page.", Trait.READING | Trait.PERSONAL)
    steps: Mapping[str, Step | Sequence[Step]] = option({}, values.STEPS, traits=Trait.PERSONAL)
    links: bool = option(False, values.FLAG, EXTRACT,
        "Add each page's links to its record.", Trait.READING)

    render: bool = option(False, values.FLAG, RENDER,
        "Run the scripts of those pages that need it, in a browser.", Trait.FETCHING)
    render_all: bool = option(False, values.FLAG, RENDER,
        "Render every page.", Trait.FETCHING)
    do: Sequence[str] = option((), values.texts("STEP"), RENDER,
        "Take a step in each start page: click, fill, select, press, wait or js.", Trait.FETCHING)
    wait_for: str | None = option(None, values.text("SELECTOR"), RENDER,
        "Wait until a page has this, for at most --timeout.", Trait.FETCHING)
    scroll: bool = option(False, values.FLAG, RENDER,
        "Scroll through a page for as long as that loads more.", Trait.FETCHING)
    click: Sequence[str] = option((), values.texts("SELECTOR"), RENDER,
        "Click this for as long as that loads more.", Trait.FETCHING)
    screenshots: PathLike | None = option(None, values.FOLDER, RENDER,
        "Save a picture of each page in this folder.", Trait.FETCHING)
    browser: PathLike | None = option(None, values.FILE, RENDER,
        "The Chromium, Chrome or Edge to use. Left out: the one that is installed.")

    output: PathLike | Sequence[PathLike] = option((), values.FILES, OUTPUT,
        "Write to a .jsonl, .jsonl.gz, .json, .csv, .db, .parquet, .txt or .warc.gz file.",
        Trait.WRITING, short="-o")
    format: str | None = option(None, values.choice("text", "jsonl", "csv", "markdown"), OUTPUT,
        "Print records in this format. Without -o: text.", Trait.WRITING | Trait.LOCAL)
    items_only: bool = option(False, values.FLAG, OUTPUT,
        "Write the items alone, with no record columns and no empty rows.", Trait.WRITING)
    raw_csv: bool = option(False, values.FLAG, OUTPUT,
        "Put no ' before text that a spreadsheet would take for a formula.", Trait.WRITING)
    markdown: PathLike | None = option(None, values.FOLDER, OUTPUT,
        "Save each page's main content as Markdown in this folder.", Trait.READING)
    content: Sequence[str] = option((), values.texts("SELECTOR"), OUTPUT,
        "Take the matches as a page's content, for --markdown.", Trait.READING)
    drop: Sequence[str] = option((), values.texts("SELECTOR"), OUTPUT,
        "Leave the matches out of the Markdown.", Trait.READING)
    no_markdown_links: bool = option(False, values.FLAG, OUTPUT,
        "Keep only the text of links and images in the Markdown.", Trait.READING)
    save: PathLike | None = option(None, values.FOLDER, OUTPUT,
        "Save pages and the files that they use or link to, as served, in this folder.",
        Trait.FETCHING | Trait.WRITING)
    save_type: Sequence[str] = option((), values.FILE_TYPES, OUTPUT,
        "Save only these extensions or kinds, such as pdf,image.",
        Trait.FETCHING | Trait.WRITING)
    mirror: PathLike | None = option(None, values.FOLDER, OUTPUT,
        "Make a copy of the site that works from disk, in this folder.",
        Trait.FETCHING | Trait.WRITING)
    summary: PathLike | None = option(None, values.FILE, OUTPUT,
        "Write how the run ended to this JSON file.", Trait.WRITING | Trait.LOCAL)
    timeline: PathLike | None = option(None, values.FILE, OUTPUT,
        "Draw what each worker did, as SVG.", Trait.LOCAL)
    quiet: bool = option(False, values.FLAG, OUTPUT,
        "Print no progress, notices or summary.", Trait.PERSONAL, short="-q")
    verbose: bool = option(False, values.FLAG, OUTPUT,
        "Print each failure, and tracebacks from handlers.", Trait.LOCAL, short="-v")

    join_timeout: float | None = option(None, values.seconds(above_zero=True), STATE,
        "Stop after this long, keeping what is done.")
    state: PathLike | None = option(None, values.FILE, STATE,
        "Keep the crawl's state here. With -o FILE: FILE.crawl.", Trait.LOCAL)
    overwrite: bool = option(False, values.FLAG, STATE,
        "Start afresh, replacing the state and the outputs.", Trait.RESTART | Trait.LOCAL)
    retry_failed: bool = option(False, values.FLAG, STATE,
        "Fetch a kept crawl's failures again.", Trait.RESTART | Trait.LOCAL)
    refresh: bool = option(False, values.FLAG, STATE,
        "Crawl again if finished, downloading only what changed.", Trait.RESTART | Trait.LOCAL)
    trust_sitemap: bool = option(False, values.FLAG, STATE,
        "In a refresh, keep without a request the pages whose lastmod has not moved.",
        Trait.WRITING | Trait.LOCAL)
    accept_changes: bool = option(False, values.FLAG, STATE,
        "Take the site as it is, though the run looks broken or cut short.", Trait.LOCAL)
    keep_bodies: bool | None = option(None, values.SWITCH, STATE,
        "Keep the pages in the state, to read them again. Left out: if anything is extracted.",
        Trait.LOCAL)

    login: str | None = option(None, values.text("URL"), ACCESS,
        "Log in through the form on this page.")
    form: Mapping[str, str] = option({}, values.pairs("NAME=VALUE"), ACCESS,
        "A field of the login form. A value may be env:VARIABLE.")
    logged_in: str | None = option(None, values.text("SELECTOR"), ACCESS,
        "What a page shows only to those who are logged in. Left out: learnt at the login.")
    cookies: PathLike | None = option(None, values.FILE, ACCESS,
        "Start with the cookies in a browser's cookies.txt.")
    header: Mapping[str, str] = option({}, values.HEADERS, ACCESS,
        "Send a header to the start URLs' origins. A value may be env:VARIABLE.")
    auth: str | None = option(None, values.text("USER:PASSWORD"), ACCESS,
        "HTTP Basic credentials for the start URLs' origins; may be env:VARIABLE.")
    user_agent: str = option(f"{NAME}/{VERSION}", values.HEADER_VALUE, ACCESS,
        "The name that servers see.")
    proxy: str | None = option(None, values.text("URL"), ACCESS,
        "Send every request through this proxy; may be env:VARIABLE.")
    ca_file: PathLike | None = option(None, values.FILE, ACCESS,
        "Trust the certificate authorities in this file instead of the usual ones.")
    client_cert: PathLike | None = option(None, values.FILE, ACCESS,
        "Show the certificate and key in this PEM file to the start URLs' hosts.")
    allow_private: bool = option(False, values.FLAG, ACCESS,
        "Let links lead to private and loopback addresses.")

    #: Set by the `check` command: which links to verify.
    check: str | None = option(None, values.choice("internal", "all"), traits=Trait.FETCHING)
    no_anchors: bool = option(False, values.FLAG, traits=Trait.LOCAL)
    #: Also set by `check`: the folder whose files answer for the URLs under `base_url`.
    folder: PathLike | None = option(None, values.FOLDER, traits=Trait.LOCAL)
    base_url: str | None = option(None, values.text("URL"), traits=Trait.LOCAL)
    # fmt: on

    def __post_init__(self) -> None:
        for name in OPTIONS:
            object.__setattr__(self, name, checked(name, getattr(self, name)))
        self._check_combinations()

    def _check_combinations(self) -> None:
        for needy, needed in (("form", "login"), ("login", "form"), ("folder", "base_url")):
            if getattr(self, needy) and not getattr(self, needed):
                raise UsageError(f"{flag(needy)} needs {flag(needed)}.")
        if self.save_type and not self.save:
            raise UsageError("--save-type needs --save.")
        if self.keep_bodies and not self.state_path:
            raise UsageError("--keep-bodies needs a state to keep them in: add --state or -o.")
        restarts = [flag(name) for name in options_with(Trait.RESTART) if getattr(self, name)]
        if len(restarts) > 1:
            raise UsageError(f"{' and '.join(restarts)} cannot be used together.")

    def __repr__(self) -> str:
        return f"<Job of {len(self.urls)} start URLs>"  # the values may be secrets

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Job":
        """Build a job, with a suggestion for a name that is not an option."""
        options = {"from_" if name == "from" else name: value for name, value in options.items()}
        for name in options:
            if name not in OPTIONS:
                raise UsageError(f"There is no option {name!r}.{suggestion(name, list(OPTIONS))}")
        return cls(**options)

    def is_offline(self, url: str) -> bool:
        """Whether an archive or a folder answers for `url`, so that no host is asked."""
        return bool(self.from_) or self.is_in_folder(url)

    def is_in_folder(self, url: str) -> bool:
        """Whether a file of the folder that is being checked answers for `url`."""
        return bool(self.folder and self.base_url and hosting.is_under(self.base_url, url))

    @property
    def output_paths(self) -> list[Path]:
        assert isinstance(self.output, tuple)
        return [Path(path) for path in self.output]

    @property
    def state_path(self) -> Path | None:
        """Where the state is kept; None if it is temporary."""
        if self.state:
            return Path(self.state)
        if self.output:
            return Path(f"{self.output_paths[0]}.crawl")
        folder = self.markdown or self.mirror or self.save or self.screenshots
        return Path(f"{os.path.abspath(folder)}.crawl") if folder else None

    @property
    def makes_markdown(self) -> bool:
        return bool(self.markdown) or self.format == "markdown"

    @property
    def archives(self) -> bool:
        """Whether an output needs every response whole, with the pages' assets."""
        return any(path.name.lower().endswith((".warc", ".warc.gz")) for path in self.output_paths)

    @property
    def reads_whole_archive(self) -> bool:
        """Its start URLs are all that `--from` has, so the user chose none of them."""
        return bool(self.from_) and not self.urls and self.input is None

    @property
    def extracts(self) -> bool:
        """Whether pages are read for more than their titles and links."""
        return any(getattr(self, name) for name in options_with(Trait.READING) if name != "links")

    @property
    def renders(self) -> bool:
        """Without --render, an option that acts in the browser stands for --render-all."""
        return any(getattr(self, name) for name in RENDERING)

    @property
    def joins_details(self) -> bool:
        """Without rows to join them to, the values of `--detail` are their own pages' rows."""
        return bool(self.detail and (self.field or self.each or self.table))

    @property
    def parsed_size(self) -> int:
        """The most bytes of a body that are read into memory."""
        return int(self.max_size or limits.PARSED_SIZE)


OPTIONS: dict[str, Option] = {f.name: f.metadata["option"] for f in dataclasses.fields(Job)}
DEFAULTS: dict[str, Any] = {
    f.name: f.default_factory() if callable(f.default_factory) else f.default
    for f in dataclasses.fields(Job)
}


def options_with(traits: Trait) -> list[str]:
    """Name the options that have any of `traits`."""
    return [name for name, about in OPTIONS.items() if about.traits & traits]


def checked(name: str, value: object) -> Any:
    """Return an option's value in its stored form. None stands for the default."""
    value = DEFAULTS[name] if value is None else value
    try:
        return None if value is None else OPTIONS[name].kind.convert(value)
    except ValueError as error:
        raise UsageError(f"{flag(name)}: {error}") from None


def flag(name: str) -> str:
    """Return an option's name as it is typed on the command line."""
    return "URL" if name == "urls" else "--" + name.rstrip("_").replace("_", "-")
