"""`--do`: the steps that are taken in a page before it is read, checked before any request."""

import shlex
from collections.abc import Mapping
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from tornado_crawl.extract.fields import checked_selector
from tornado_crawl.job.options import Job
from tornado_crawl.job.templates import columns_in, filled
from tornado_crawl.model import keys
from tornado_crawl.model.errors import UsageError, suggestion

_SHAPES = {
    "click": "SELECTOR",
    "fill": "SELECTOR TEXT",
    "select": "SELECTOR VALUE",
    "press": "KEY",
    "wait": "SELECTOR",
    "js": "FILE",
}
_SECRET = "env:"


class PageStep(NamedTuple):
    verb: str
    #: A selector, a key or a file.
    target: str
    text: str = ""

    def __str__(self) -> str:
        """Its text is left out, since that may be a secret."""
        return f"{self.verb} {self.target}"

    @property
    def variable(self) -> str | None:
        """The environment variable that holds its text."""
        return self.text.removeprefix(_SECRET) if self.text.startswith(_SECRET) else None


class PageSteps:
    def __init__(
        self, job: Job, environ: Mapping[str, str], scripts: Mapping[str, str] | None = None
    ) -> None:
        """A cluster's node is given the `scripts`, so that no job can make it read a file."""
        self.steps = steps_of(job)
        self.secrets: dict[str, str] = {}
        self.scripts: dict[str, str] = {}
        for step in self.steps:
            if (name := step.variable) is not None:
                if name not in environ:
                    raise UsageError(f"The environment variable {name} is not set.")
                self.secrets[name] = environ[name]
            if step.verb == "js":
                file = step.target
                self.scripts[file] = _read(file) if scripts is None else scripts[file]

    def identity(self) -> list[str]:
        """Digests, since a step's text may be private. A script counts by what it says."""
        meant = (self.scripts[s.target] if s.verb == "js" else repr(tuple(s)) for s in self.steps)
        return [blake2b(text.encode(), digest_size=8).hexdigest() for text in meant]


def steps_of(job: Job) -> list[PageStep]:
    return [_parsed(text) for text in job.do]


def _parsed(text: str) -> PageStep:
    try:
        verb, *words = shlex.split(text)
    except ValueError as error:
        raise UsageError(f"--do {text.split()[0]}: {str(error).lower()}.") from None
    if verb not in _SHAPES:
        hint = suggestion(verb, list(_SHAPES)) or f" The steps are {', '.join(_SHAPES)}."
        raise UsageError(f"--do: there is no step {verb!r}.{hint}")
    option, shape = f"--do {verb}", _SHAPES[verb]
    if len(words) != len(shape.split()):
        hint = " Put quotes around what has spaces." if len(words) > len(shape.split()) else ""
        raise UsageError(f"{option}: expected '{verb} {shape}'.{hint}")
    step = PageStep(verb, *words)
    if verb == "press":
        try:
            keys.stroke_of(step.target)
        except ValueError as error:
            raise UsageError(f"{option}: {error}") from None
    elif verb != "js":
        any_row = dict.fromkeys(columns_in(step.target), "x")
        selector = checked_selector(option, filled(step.target, any_row))
        if selector.gives_values and verb != "wait":
            raise UsageError(f"{option} must select elements, not their text or an attribute.")
    return step


def _read(file: str) -> str:
    try:
        return Path(file).expanduser().read_text("utf-8-sig")
    except OSError as error:
        raise UsageError(f"--do js: cannot read {file}: {error.strerror}.") from None
    except UnicodeError:
        raise UsageError(f"--do js: {file} is not in UTF-8.") from None
