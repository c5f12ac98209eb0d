"""How likely each part of a page is to hold what the page is about."""

from tornado_crawl.inspect.boxes import Box, boxes_of
from tornado_crawl.markdown import boilerplate
from tornado_crawl.parsing.html import Html

_BY_TAG, _BY_NAME, _UNSEEN, _SIDESHOW, _OUTSIDE_MAIN = 0.15, 0.4, 0.4, 0.5, 0.5
_SIDESHOWS = ("carousel", "slider", "swiper", "slick", "splide", "accordion", "faq", "references")
_NOT_SHOWN = "[hidden], [aria-hidden=true], [style*='display:none'], [style*='display: none']"


def is_furniture(weight: float) -> bool:
    """Whether a box of this weight is surely a part of the site's frame, such as its menu."""
    return weight <= _BY_NAME * _OUTSIDE_MAIN


def is_sideshow(box: Box) -> bool:
    """Whether it is named as a carousel is, or another list that is seldom the main one."""
    return any(word in name for name in box.classes[:3] for word in _SIDESHOWS)


def weights_of(html: Html) -> list[float]:
    """Return a weight from 0 to 1 for each box, which comes from the boxes around it."""
    page = html.once(boxes_of)
    if not page:
        return []
    body = page[0].element
    marks = dict.fromkeys(body.select(_NOT_SHOWN), _UNSEEN)
    marks |= dict.fromkeys(boilerplate.by_name(body)[0], _BY_NAME)
    # An administration's list stands in a form, for the sake of its tick boxes.
    marks |= {element: _BY_TAG for element in boilerplate.by_element(body) if element.tag != "form"}
    main = next((box for box in page if box.element == html.main and box.size), None)
    h1 = next((box for box in (main or page[0]).inside(len(page)) if box.tag == "h1"), None)
    weights: list[float] = []
    for box in page:
        own = marks.get(box.element, 1.0)
        if own == 1 and box.children and is_sideshow(box):
            own = _SIDESHOW
        if own == _BY_NAME and "results" in box.words:  # which may be called `search-results`
            own = 1.0
        # A name such as `with-sidebar` on the frame of the whole page says nothing of its parts.
        holds_heading = h1 and box.holds(h1) and own != _BY_TAG
        if holds_heading or (main and box.holds(main)) or box.size > 0.8 * page[0].size:
            own = 1.0
        weights.append(min(own, weights[box.parent.start]) if box.parent else 1.0)
    if main:
        return [
            w if main.holds(box) else w * _OUTSIDE_MAIN
            for box, w in zip(page, weights, strict=True)
        ]
    return weights
