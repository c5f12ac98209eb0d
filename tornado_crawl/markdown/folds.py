"""What a click would show is content: tabs and folded sections are laid open, each with its label.

Whatever else a page hides is dropped.
"""

from itertools import islice

from turbohtml import Element

from tornado_crawl.markdown.tree import (
    HEADINGS,
    Classes,
    children,
    label,
    length,
    make_label,
    names,
    parent_of,
)
from tornado_crawl.model.patterns import regex
from tornado_crawl.parsing.html import collapse

_TAB_BARS = names("tabbed-labels tabs nav-tabs tab-list tab-labels tab-buttons tab-nav tabs-nav")
_LONE_LABELS = names("sd-tab-label tab-label")
_TABS = "[role=tab], label, button, a[href^='#']"
_REFERENCES = ("aria-controls", "data-bs-target", "data-target", "href")
_HIDDEN = "[hidden], [style*='display:none' i], [style*='display: none' i]"
_OPENS = regex(r"(?<![a-z])tabs?(?!le)|collaps|accordion|panel|faq|answer|spoiler|toggle|fold")
_FOR_SCREEN_READERS = names("sr-only visually-hidden visuallyhidden screen-reader-text")
_QUOTED_ID = regex(r"""['"]#?([\w-]+)['"]""")
_LONGEST_LABEL = 200
_LEAST_PAGE = 1000


def open_folds(
    root: Element, classes: Classes, buttons: list[Element], summaries: list[Element]
) -> None:
    marked = root.select("[role=tablist], [hidden], [style*=none]")
    hidden = [element for element in marked if element.matches(_HIDDEN)]
    bars = dict.fromkeys(
        [e for e in marked if e.attr("role") == "tablist"] + classes.select(_TAB_BARS)
    )
    by_id = {e.attr("id"): e for e in root.select("[id]")} if bars or hidden else {}
    opened: set[Element | None] = set()
    for bar in reversed(bars):
        opened.update(_label_panels(bar, by_id))
    for button in (button for button in buttons if button.attr("role") != "tab"):
        opened.add(_target(button, by_id))
        if button.closest("h1, h2, h3, h4, h5, h6, dt, summary, th"):
            button.tag = "span"
        elif _is_a_folds_title(button):
            make_label(button)
    for title in (*summaries, *classes.select(_LONE_LABELS)):
        make_label(title)
    for element in classes.select(_FOR_SCREEN_READERS):
        if element.tag != "h1" and length(element) < _LONGEST_LABEL:
            element.extract()
    if hidden:
        for control in root.select("[onclick]"):
            opened.update(map(by_id.get, _QUOTED_ID.findall(control.attr("onclick") or "")))
    hidden = [element for element in hidden if element not in opened and not is_a_fold(element)]
    # A page may be hidden whole until its script has run.
    sizes = [len(element.text) for element in hidden]
    half = len(root.text) / 2 if max(sizes, default=0) >= _LEAST_PAGE else 0
    for element, size in zip(hidden, sizes, strict=True):
        if size < max(half, _LEAST_PAGE):
            element.extract()


def _label_panels(bar: Element, by_id: dict[str | None, Element]) -> list[Element]:
    tabs = bar.select("[role=tab]") or bar.select(_TABS) or children(bar, "li", "span")
    texts = [collapse(tab.text) for tab in tabs]
    if not tabs or max(map(len, texts)) > _LONGEST_LABEL or length(bar) > len("".join(texts)):
        return []
    panels = [panel for tab in tabs if (panel := _target(tab, by_id))]
    if len(set(panels)) < len(tabs):
        panels = _panels_after(bar, len(tabs))
    if not panels and not any(_target(tab, by_id) for tab in tabs):
        for tab in tabs:
            tab.tag = "div" if tab.tag in ("label", "span") else tab.tag
    for text, panel in zip(texts, panels, strict=False):
        heading = panel.select_one("h2, h3, h4, h5, h6")
        if text and not (heading and collapse(heading.text) == text):
            panel.insert_before(label(text))
    if panels:
        bar.extract()
    return panels


def _target(control: Element, by_id: dict[str | None, Element]) -> Element | None:
    references = (control.attr(name) or "" for name in _REFERENCES)
    return next(filter(None, (by_id.get(r.removeprefix("#")) for r in references if r)), None)


def _panels_after(bar: Element, count: int) -> list[Element]:
    """The panels follow the bar or its wrapper, by themselves or in one box."""
    for start in filter(None, (bar, parent_of(bar))):
        siblings = (s for s in start.next_siblings if isinstance(s, Element))
        after = list(islice(siblings, count + 1))
        marked = [s for s in after if s.attr("role") == "tabpanel"]
        for panels in (marked, children(after[0]) if len(after) == 1 else [], after):
            if len(panels) == count and all(p.tag in ("div", "section", "pre") for p in panels):
                return panels
    return []


def _is_a_folds_title(button: Element) -> bool:
    """The buttons of menus also expand something, but they have a word or two at most."""
    is_marked = "accordion" in (button.attr("class") or "")
    expands = button.attr("aria-expanded") or button.attr("aria-controls")
    text = button.text.strip()
    is_wordy = len(text.split()) > 2 or text.endswith(("?", "？"))
    is_question = text.endswith(("?", "？")) and len(text.split()) > 3
    return (
        is_marked
        or is_question
        or bool(expands and is_wordy)
        or bool(button.select_one("h2, h3, h4, h5"))
    )


def is_a_fold(element: Element) -> bool:
    """Whether a click would show this hidden element."""
    if (element.attr("id") or "").startswith("S:"):  # a late part from React that has found no gap
        return True
    if element.attr("hidden") == "until-found" or element.attr("role") in ("tabpanel", "region"):
        return True
    before = next((s for s in element.previous_siblings if isinstance(s, Element)), None)
    if before and before.tag in HEADINGS and before.select_one("[aria-expanded]"):
        return True
    near = filter(None, (element, parent_of(element)))
    return any(_OPENS.search((e.attr("class") or "").lower()) for e in near)
