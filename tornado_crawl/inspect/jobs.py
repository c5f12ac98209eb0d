"""The job that gets what was found, as a command for a shell and as a job file."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from tornado_crawl import urls
from tornado_crawl.cluster.secrecy import is_harmless_field, is_harmless_header
from tornado_crawl.inspect.api import Api
from tornado_crawl.inspect.findings import Findings
from tornado_crawl.job.options import OPTIONS, RENDER, checked, flag
from tornado_crawl.terminal import printable

_WIDTH = 96
_SECRET_NAME = re.compile(r"pass|pw|secret|token|key|pin|otp|code|answer|cred", re.I)
_COMMENTS = {
    "each": "Each match is a row.",
    "table": "Each row of this table is a row, named by its header.",
    "next": "The link to the next page.",
    "follow": "The link in each row to its own page.",
    "depth": "Follow no links.",
    "render": "The rows are built by a script, which needs a browser.",
    "scroll": "Scroll through the page, which shows more rows that way.",
    "items_only": "Write the fields alone, without each page's address and status.",
    "field": "The columns. ::number and ::date read the text as a number or a date.",
    "detail": "More columns, from each row's own page. They cost one request a row.",
}


def api_access(api: Api, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return how to reach the API. One on another site is not given this site's secrets."""
    is_own = urls.origin_of(api.request.url) == urls.origin_of(given["urls"][0])
    left_out = ("urls",) if is_own else ("urls", "header", "auth", "client_cert")
    return {
        n: value for n, value in given.items() if n not in left_out and OPTIONS[n].group != RENDER
    }


class ProposedJob:
    """Holds no secret: one that was typed out is replaced by the name of a variable."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        #: What each variable must be set to.
        self.variables: dict[str, str] = {}
        self.url = url
        self.options = {name: checked(name, value) for name, value in options.items()}
        self._hide_secrets()

    @classmethod
    def of_page(cls, findings: Findings, given: Mapping[str, Any]) -> "ProposedJob":
        options = findings.proposal.options
        if not options.keys() & {"next", "follow"}:
            options["depth"] = 0
        if findings.needs_browser and findings.is_virtual:
            options["scroll"] = True
        access = {
            name: value
            for name, value in given.items()
            if name != "urls" and (name != "render" or findings.needs_browser)
        }
        return cls(given["urls"][0], {**options, **access, "items_only": True})

    @classmethod
    def of_api(cls, api: Api, given: Mapping[str, Any]) -> "ProposedJob":
        options = api.proposal.options | api.body | api_access(api, given)
        return cls(api.url, {**options, "items_only": True})

    def _hide_secrets(self) -> None:
        options = self.options
        # Once the password is known by its name, a button's label need not be taken for it.
        has_password = any(map(_SECRET_NAME.search, options.get("form", ())))
        is_plain = (
            (lambda key, _: not _SECRET_NAME.search(key)) if has_password else is_harmless_field
        )
        for name, is_harmless in (("form", is_plain), ("header", is_harmless_header)):
            if name in options:
                options[name] = {
                    key: value
                    if is_harmless(key, value) or value.startswith("env:")
                    else self._variable(key, f"the value of {flag(name)} {key}")
                    for key, value in options[name].items()
                }
        if "auth" in options and not re.match(r"([^:]*:)?env:", options["auth"]):
            options["auth"] = self._variable("auth", "the USER:PASSWORD of --auth")
        if "@" in options.get("proxy", ""):
            options["proxy"] = self._variable("proxy", "the URL of --proxy")
        if "login" in options:
            options["login"] = urls.hide_credentials(options["login"])

    def _variable(self, name: str, meaning: str) -> str:
        # Without the prefix, WordPress's `pwd` would be the shell's current folder.
        variable = "CRAWL_" + re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_")
        while variable in self.variables:
            variable += "_"
        self.variables[variable] = meaning
        return f"env:{variable}"

    def command(self) -> list[str]:
        """Return the lines of a command for a POSIX shell."""
        lines = [f"tornado-crawl {shlex.quote(self.url)}"]
        for argument in self._arguments():
            if len(lines[-1]) + len(argument) < _WIDTH:
                lines[-1] += f" {argument}"
            else:
                lines[-1] += " \\"
                lines.append(f"    {argument}")
        return lines

    def _arguments(self) -> Iterator[str]:
        for name, value in self.options.items():
            if value is True:
                yield flag(name)
                continue
            if isinstance(value, dict):
                separator = ": " if name == "header" else "="
                value = [f"{key}{separator}{text}" for key, text in value.items()]
            for each in value if isinstance(value, list | tuple) else [value]:
                yield f"{flag(name)} {shlex.quote(str(each))}"

    def toml(self, path: str, examples: Mapping[str, str]) -> str:
        """`examples` has a value of each column, for its comment."""
        lines = [
            "# Written by tornado-crawl inspect. To run it:",
            f"#   tornado-crawl --job {shlex.quote(path)} -o rows.csv",
            *(f"# First set {name} to {meaning}." for name, meaning in self.variables.items()),
            "",
            f"url = {_toml(self.url)}",
        ]
        # In TOML, all that follows the heading of a table belongs to it.
        for name, value in sorted(self.options.items(), key=lambda pair: isinstance(pair[1], dict)):
            key = flag(name).removeprefix("--")
            lines += ["", f"# {_COMMENTS.get(name, OPTIONS[name].help)}"]
            if isinstance(value, dict):
                lines.append(f"[{key}]")
                for inner, text in value.items():
                    example = examples.get(inner.removesuffix("[]")) if name in _COMMENTS else ""
                    bare = inner if re.fullmatch(r"[\w-]+", inner, re.A) else _toml(inner)
                    lines.append(f"{bare} = {_toml(text)}{f'  # {example}' if example else ''}")
            else:  # a relative path would start from the file's folder
                is_path = OPTIONS[name].kind.is_path
                lines.append(f"{key} = {_toml(os.path.abspath(value) if is_path else value)}")
        return "".join(f"{printable(line)}\n" for line in lines)


def _toml(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    if re.search(r'["\\]', value) and "'" not in value and value.isprintable():
        return f"'{value}'"
    escaped = (
        c if c.isprintable() else f"\\U{ord(c):08X}" for c in re.sub(r'["\\]', r"\\\g<0>", value)
    )
    return f'"{"".join(escaped)}"'
