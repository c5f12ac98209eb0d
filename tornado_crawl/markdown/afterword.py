"""What follows an article is no part of it, though it may be longer than the article."""

from turbohtml import Element

from tornado_crawl.markdown.prose import ARTICLE, LEAD, Prose
from tornado_crawl.markdown.tree import beside, kind_of, length, linked_length, outermost, texts

_BODY = (
    "[itemprop=articleBody], "
    ".entry-content, .post-content, .post-body, .article-content, .article-body"
)
#: These may also be a teaser, a reply or any section.
_MAY_BE_A_BODY = f"article, .w-richtext, {_BODY}"
#: Answers have less than this share of their text in links.
_LINKED = 0.1
_FEWEST_QUESTIONS = 3


def drop_afterword(root: Element, prose: Prose, title: Element | None) -> None:
    article = _article(root, prose, title) if prose[root] > ARTICLE else None
    after = beside(article, root, "next_siblings") if article else []
    if not any(element.find("pre") for element in after):
        for element in after:
            if not answers_questions(element, prose):
                prose.drop(element)


def answers_questions(element: Element, prose: Prose) -> bool:
    """An article's questions and answers often have a box of their own."""
    if prose[element] <= LEAD or linked_length(element) > _LINKED * length(element):
        return False
    questions = sum(run.data.rstrip().endswith(("?", "？")) for run in texts(element))
    return questions >= _FEWEST_QUESTIONS


def _article(root: Element, prose: Prose, title: Element | None) -> Element | None:
    """Of the marked elements, it holds most of the prose, is the only body, or has the title."""
    marked = root.select(_MAY_BE_A_BODY)
    named = outermost(each for each in marked if each.matches(_BODY))
    titled = title.closest("article") if title else None
    for each in reversed(marked):
        is_sure = prose[each] > prose[root] / 2 or named == [each] or each == titled
        if is_sure and prose[each] > ARTICLE:
            is_alone = sum(kind_of(other) == kind_of(each) for other in marked) == 1
            return each if is_alone else None
    return None
