"""A page's forms, read by the HTML standard: whose each control is, and what a form would send."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from copy import copy
from typing import NamedTuple

import turbohtml
from turbohtml import Element, Namespace, TokenType

from tornado_crawl import urls
from tornado_crawl.model.messages import Response
from tornado_crawl.parsing.charsets import first_known
from tornado_crawl.parsing.html import INERT, Html, is_html

URLENCODED, MULTIPART, PLAIN = (
    "application/x-www-form-urlencoded",
    "multipart/form-data",
    "text/plain",
)
_CONTROLS = ("button", "input", "select", "textarea")
_HAS_NO_DIRECTION = ("checkbox", "radio", "file", "number", "range", "color", "image")


class Entry(NamedTuple):
    name: str
    #: None for a file input, in which no file is chosen.
    value: str | None


class Submission(NamedTuple):
    action: str
    method: str
    enctype: str
    encoding: str
    entries: list[Entry]


class Form:
    def __init__(self, element: Element, controls: list[Element], html: Html, url: str) -> None:
        self._element, self._controls, self._html, self._url = element, controls, html, url
        self.names = {name for control in controls if (name := control.attr("name"))}
        self.passwords = [c.attr("name") or "" for c in controls if _type_of(c) == "password"]

    @property
    def action(self) -> str:
        return self._action(self._button({}))

    def filled_in(self, given: Mapping[str, str]) -> Submission:
        """Return what a browser sends once `given` is typed in and Enter is pressed."""
        button, encoding = self._button(given), self._encoding()
        entries, waiting = [], dict(given)
        for entry in self._entries(button, given, encoding):
            if entry.name not in given:
                entries.append(entry)
            elif entry.name in waiting:
                entries.append(Entry(entry.name, waiting.pop(entry.name)))
        entries += map(Entry._make, waiting.items())
        method = "POST" if self._setting("method", button).lower() == "post" else "GET"
        enctype = self._setting("enctype", button).lower()
        enctype = enctype if enctype in (MULTIPART, PLAIN) else URLENCODED
        return Submission(self._action(button), method, enctype, encoding, entries)

    def _button(self, given: Mapping[str, str]) -> Element | None:
        """Enter presses the first button. A user who gives a button's name means that one."""
        buttons = [c for c in self._controls if _type_of(c) in ("submit", "image")]
        named = [button for button in buttons if button.attr("name") in given]
        meant = [b for b in named if b.attr("value") == given[b.attr("name") or ""]]
        return next(iter(meant + named + buttons), None)

    def _setting(self, name: str, button: Element | None) -> str:
        own = self._element.attr(name) or ""
        return (button.attr(f"form{name}", own) or "") if button else own

    def _action(self, button: Element | None) -> str:
        action, html = self._setting("action", button).strip(), self._html
        return (action and urls.normalise(action, html.base, html.encoding)) or self._url

    def _encoding(self) -> str:
        labels = re.findall(r"[^\s,]+", self._element.attr("accept-charset") or "")
        name = first_known(labels) or self._html.encoding
        return "UTF-8" if urls.codec_of(name).lower() == "utf-8" else name

    def _entries(
        self, button: Element | None, given: Mapping[str, str], encoding: str
    ) -> Iterator[Entry]:
        chosen = {c.attr("name"): c for c in self._controls if _type_of(c) == "radio" and c.checked}
        for control in self._controls:
            name, kind = control.attr("name") or "", _type_of(control)
            if control == button:  # if it is disabled, a script enables it once the form is filled
                yield from _pressed(control, name)
            elif not name or control.matches(":disabled"):
                continue
            elif name in given or kind == "file":
                yield Entry(name, None)
            elif kind == "hidden" and name.lower() == "_charset_":
                yield Entry(name, encoding)
            elif kind == "color":
                colour = (control.attr("value") or "").lower()
                yield Entry(name, colour if re.fullmatch("#[0-9a-f]{6}", colour) else "#000000")
            elif kind != "radio" or chosen.get(name) == control:
                yield from _own_entries(control)
            dirname = control.attr("dirname")
            if dirname and kind not in (*_HAS_NO_DIRECTION, "select", "submit", "button", "reset"):
                yield Entry(dirname, "rtl" if control.matches(":dir(rtl)") else "ltr")


def _own_entries(control: Element) -> Iterator[Entry]:
    """The parser knows each kind of control's value, but leaves the spaces in an option's text."""
    alone = Element("form", children=[copy(control)])
    for option in alone.select("option:not([value])"):
        option.attrs["value"] = re.sub(r"[ \t\n\f\r]+", " ", option.text).strip(" ")
    return map(Entry._make, alone.form_data())


def _pressed(button: Element, name: str) -> list[Entry]:
    if _type_of(button) == "image":
        return [Entry(f"{name}.{axis}" if name else axis, "0") for axis in "xy"]
    label = button.attr("value", "Submit" if button.tag == "input" else "")
    return [Entry(name, label or "")] if name else []


def _type_of(control: Element) -> str:
    kind = (control.attr("type") or "").lower()
    if control.tag == "button":
        if kind in ("button", "reset", "submit"):
            return kind
        gives_a_command = any(control.attr(name) is not None for name in ("command", "commandfor"))
        return "button" if gives_a_command else "submit"
    return kind if control.tag == "input" else control.tag


def forms_of(url: str, response: Response) -> list[Form]:
    if not is_html(response):
        return []
    html = Html(url, response)
    markup = html.markup(response)
    document = turbohtml.parse(markup, allow_declarative_shadow_roots=False)
    elements = [
        element
        for element in document.iter_elements(("form", *_CONTROLS))
        if element.namespace is Namespace.HTML and not element.closest(INERT)
    ]
    controls: dict[Element, list[Element]] = {e: [] for e in elements if e.tag == "form"}
    owners = _Owners(document, markup, list(controls))
    for element in elements:
        if element.tag != "form" and (owner := owners.of(element)) in controls:
            controls[owner].append(element)
    return [Form(form, own, html, url) for form, own in controls.items()]


class _Owners:
    """A form owns the controls between its tags, even where the tree puts them outside it."""

    def __init__(self, document: turbohtml.Document, markup: str, forms: list[Element]) -> None:
        self._by_id = {element.attr("id"): element for element in document.select("[id]")[::-1]}
        tags: dict[tuple[int, int], Element | None] = {
            (token.line, token.col): None
            for token in turbohtml.tokenize(markup, capture_attributes=False)
            if token.tag == "form" and token.type is TokenType.END_TAG
        }
        tags |= {form.position or (0, 0): form for form in forms}
        self._places = sorted(tags)
        self._open_forms = [None, *map(tags.get, self._places)]

    def of(self, control: Element) -> Element | None:
        if (name := control.attr("form")) is not None:
            return self._by_id.get(name) if name else None
        open_form = self._open_forms[bisect(self._places, control.position or (0, 0))]
        return open_form or control.closest("form")
