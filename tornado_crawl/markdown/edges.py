"""A site's header and footer, told by their place and their links where no markup names them."""

from turbohtml import Element

from tornado_crawl.markdown.prose import ARTICLE, LEAD, LISTING, RUNNING_TEXT, Prose
from tornado_crawl.markdown.tree import beside, children, kind_of, length, linked_length, parent_of

#: The most that a header may hold of a page's prose and of its text, and the same for a footer.
_HEADER_PROSE, _HEADER_TEXT = 0.2, 0.5
_FOOTER_PROSE, _FOOTER_TEXT = 0.15, 0.4
#: The least of its text that is in links: for a part of a header or a footer, and for a menu.
_LINKED, _MENU = 0.3, 0.6
#: The links of a menu are shorter than this, on average.
_MENU_ITEM = 25
#: A footer is looked for until this share of the page's text has turned out to be none.
_TAIL = 0.1
_MOST_BOXES = 200
_AUTHOR = "a[rel=author], a[href*='/author']"
#: A page that links to more authors than this is a listing of their works.
_MOST_AUTHORS = 2
_BOXES = ("div", "section", "center", "table", "ul")
_AFTER_TEXT = ":is(p, h1, h2, h3, h4) ~ *"


def drop_header(root: Element, prose: Prose, title: Element | None) -> None:
    """Links before the title's own box lead elsewhere, unless it comes late in the page."""
    box = title and parent_of(title)
    before = beside(box, root, "previous_siblings") if box and root in box.ancestors else []
    if sum(prose[element] for element in before) > max(LEAD, _HEADER_PROSE * prose[root]):
        return
    linked = [element for element in before if linked_length(element) > _LINKED * length(element)]
    if linked and sum(map(length, before)) < _HEADER_TEXT * length(root):
        for element in linked:
            if not (element.find("pre") or (element.tag == "p" and prose[element])):
                prose.drop(element)


def drop_footer(root: Element, prose: Prose, title: Element | None) -> None:
    """Go back from the page's end, and drop menus, legal notices and notes on the author."""
    unseen = [(box, length(box)) for box in children(root)]
    text = sum(size for _, size in unseen)
    room, tail = _FOOTER_TEXT * text, _TAIL * text
    most_prose = _FOOTER_PROSE * prose[root]
    around_title = set(title.ancestors) if title else set()
    for _ in range(_MOST_BOXES):
        if tail <= 0 or not unseen or unseen[-1][0] == title:
            break
        box, size = unseen.pop()
        is_small = size <= room and prose[box] <= most_prose and box not in around_title
        if size and is_small and _is_footer(box, size, root, prose):
            room -= size
            prose.drop(box)
        elif size and box.tag not in RUNNING_TEXT:
            parts = [(part, length(part)) for part in children(box)]
            unseen += parts
            tail -= size - sum(inner for _, inner in parts)
        else:
            tail -= size


def _is_footer(box: Element, size: int, root: Element, prose: Prose) -> bool:
    if box.tag not in _BOXES or box.select_one("pre, th, figure, blockquote"):
        return False
    linked = linked_length(box)
    if "©" in box.text and (size < LEAD or linked > _LINKED * size):
        return True
    if size < ARTICLE < prose[root] and box.select_one(_AUTHOR):
        authors = {link.attr("href") for link in root.select(_AUTHOR)}
        is_of_an_item = len(authors) > _MOST_AUTHORS or _follows_its_like(box, prose)
        return not is_of_an_item and linked_length(root) < LISTING * prose[root]
    # Within <main>, or after running text, a list of links is the page's own.
    if root.tag != "body" or prose[root] < LEAD or linked < _MENU * size:
        return False
    links = len(box.select("a"))
    is_menu = links > 2 and linked < _MENU_ITEM * links and len(box.select("a img")) < links / 3
    if not is_menu or box.closest(_AFTER_TEXT):
        return False
    return not any(_follows_its_like(each, prose) for each in (box, parent_of(box) or box))


def _follows_its_like(box: Element, prose: Prose) -> bool:
    """A section such as "See also" is built like those before it."""
    before = (s for s in box.previous_siblings if isinstance(s, Element))
    return any(prose[each] and kind_of(each) == kind_of(box) for each in before)
