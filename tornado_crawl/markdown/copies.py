"""What a page says twice stands once."""

from collections import Counter, defaultdict

from turbohtml import Element

from tornado_crawl.markdown.tree import kind_of, texts
from tornado_crawl.parsing.html import collapse

#: A text with fewer characters than this may be repeated by chance.
_SHORTEST_COPY = 40
_SHARED_BY_TWINS = 0.9
#: A shorter one stays, since it tells what a reply is to.
_LONG_QUOTATION = 200
#: A quotation also has a line of its own, which says who is quoted.
_SHARED_BY_QUOTATION = 0.6
#: Each costs a search through the page's text.
_MOST_QUOTATIONS, _MOST_KINDS, _MOST_RUNS = 200, 5, 30
_MAY_BE_A_TWIN = (
    "[class*=mobile i], [class*=hidden i], [class*=-none], [class*=clone], [class*=duplicate], "
    "[aria-hidden=true]"
)


def drop_twins(root: Element) -> None:
    """A page may hold a part once for each size of screen, or for each lap of a carousel."""
    twins = root.select(_MAY_BE_A_TWIN)
    counts = Counter(root.stripped_strings if twins else ())
    gone: set[Element] = set()
    for twin in twins:
        if gone.isdisjoint(twin.ancestors) and not twin.closest("table, pre"):
            own = Counter(twin.stripped_strings)
            size = sum(len(run) * times for run, times in own.items())
            shared = sum(len(run) * min(times, counts[run] - times) for run, times in own.items())
            if size >= _SHORTEST_COPY and shared >= _SHARED_BY_TWINS * size:
                counts.subtract(own)
                gone.add(twin)
                twin.extract()


def drop_own_quotations(root: Element) -> None:
    """A reply quotes an earlier post, and an article pulls out a line of its own."""
    kinds: defaultdict[object, list[Element]] = defaultdict(list)
    for quotation in root.select("blockquote, div[class*=quote]")[:_MOST_QUOTATIONS]:
        kinds[kind_of(quotation)].append(quotation)
    for alike in list(kinds.values())[:_MOST_KINDS]:
        # Old pages indent with <blockquote>, so one is no copy for being like another.
        quoted = {run for quotation in alike for run in texts(quotation)}
        rest = collapse("".join(run.data for run in texts(root) if run not in quoted))
        for quotation in alike:
            if _is_from(quotation, rest) and not quotation.select_one("pre, code, tt, table"):
                quotation.extract()


def _is_from(quotation: Element, text: str) -> bool:
    runs = list(map(collapse, quotation.stripped_strings))
    telling = [run for run in runs if len(run) >= _SHORTEST_COPY / 2][:_MOST_RUNS]
    shared = sum(len(run) for run in telling if run in text)
    return shared >= max(_LONG_QUOTATION, _SHARED_BY_QUOTATION * sum(map(len, runs)))
