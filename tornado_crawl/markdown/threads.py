"""In a forum's thread, the replies are content, and each post keeps its author's name."""

from turbohtml import Element

from tornado_crawl.markdown.tree import length, outermost, texts

_LONGEST_BYLINE = 200
_OF_A_POST = "[itemprop=author], [itemtype$='/Comment'] *, article + article *"
_CARDS = f"[itemtype$='/Person']:is({_OF_A_POST})"
_NAME = "a, [itemprop=name]"


def is_thread(page: Element) -> bool:
    """Whether the page says so, in the words of schema.org."""
    types = {(item.attr("itemtype") or "").rpartition("/")[2] for item in page.select("[itemtype]")}
    # Where answers are marked as such, comments are mere remarks on them.
    return "DiscussionForumPosting" in types or ("Question" in types and "Answer" not in types)


def names_an_author(element: Element) -> bool:
    return length(element) < _LONGEST_BYLINE and bool(element.select_one("[itemprop=author]"))


def shorten_member_cards(root: Element) -> None:
    """A member's rank and count of posts stand beside each of their posts."""
    cards = outermost(root.select(_CARDS))
    if len(cards) > 2:
        for card in cards:
            if card.select_one(_NAME) and not card.select_one("p, h1"):
                for run in [run for run in texts(card) if not run.closest(_NAME)]:
                    run.extract()
