"""What the links of one page say of each other: which are names, and which are controls.

Links of one shape with different texts are a list of things, and what varies in them is a name,
whatever it says. One text that is repeated down such a list is a control.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from urllib.parse import unquote_plus

from tornado_crawl.model.patterns import regex
from tornado_crawl.readonly import labels, shapes, tokens, words
from tornado_crawl.readonly.address import Address, is_id
from tornado_crawl.readonly.labels import Link

#: How many links make a list. A menu is short too, so the less their texts prove, the more.
_FEW, _MANY = 3, 5
_MENUS = "nav, header, footer, menu, [role=menu], [role=navigation], [role=toolbar]"
_HASH = regex(r"(?<![0-9a-zA-Z])[0-9a-f]{7,}")
_FILE_NAME = regex(r".*\.\w{1,8}")
_TITLE_WORD = regex(r"[\w.-]+")
_OWNERS = {word.rstrip("s") for word in words.OWN}
_VOCABULARY = words.ANY_VERB | words.SHOWING | words.OWN | words.LEAVING | {"edit", "new"}


class Siblings:
    def __init__(self, url: str, title: str, links: list[Link]) -> None:
        self._url, self._title, self._links = url, title, links
        self._lists: defaultdict[str, list[tuple[Link, str]]] = defaultdict(list)
        for link in links:
            for shape, name in shapes.shapes_of(link.url):
                self._lists[shape].append((link, name))
        #: For each URL that is one of a list of things: the parts of it that are names.
        self._things: defaultdict[str, set[str]] = defaultdict(set)
        for shape, entries in self._lists.items():
            if shapes.ANY in shape and (len(entries) > 1 or entries[0][0].text == entries[0][1]):
                self._find_titles([link for link, name in entries if not name])
                self._find_names(shape, [entry for entry in entries if entry[1]])

    def is_a_thing(self, url: str) -> bool:
        """Then its text is a title."""
        return url in self._things

    def _find_titles(self, links: list[Link]) -> None:
        """Only ids vary, as in a list of tickets."""
        uses = Counter(text for text, _ in {(link.text, link.url) for link in links})
        titled = [link for link in links if link.text and uses[link.text] == 1]
        count = len({link.url for link in titled})
        said = [words.split(link.text) or [""] for link in titled]
        if count < 2 or len({each[0] for each in said}) == 1 or len({e[-1] for e in said}) == 1:
            return  # "Pin Arctic tern", "Pin Puffin"
        orders = [link for link in titled if labels.order_in(link.text)]
        if len({link.url for link in orders}) > count / 2:
            return
        for link in titled:
            is_bare_order = link in orders and labels.is_bare_order(link.text)
            if not is_bare_order or (count >= _MANY and not link.element.closest(_MENUS)):
                self._things.setdefault(link.url, set())

    def _find_names(self, shape: str, entries: list[tuple[Link, str]]) -> None:
        """A word varies, and each link's text repeats it, as in a list of files or wiki pages."""
        spelled = [(link, name) for link, name in entries if _spells(link.text, name)]
        if not spelled:
            return
        names = {name for _, name in spelled}
        verbatim = {name for link, name in spelled if _is_verbatim(link.text, name)}
        own = {name for name in names if not _is_vocabulary(name)}
        has_files = any(map(_FILE_NAME.fullmatch, verbatim))
        if self._title.startswith("Index of /"):
            return  # a script among a server's own files is run, not shown
        for link, name in spelled:
            is_about_one_thing = _follows_an_owner(link.url, name)
            if name in verbatim and has_files and len(verbatim) > 1:
                is_named = True
            elif is_about_one_thing or link.element.closest(_MENUS):
                is_named = False
            elif name in verbatim:
                is_list = len(verbatim) >= _FEW and 2 * len(own) >= len(names)
                is_named = is_list or self._is_row_of_a_folder(link)
            else:
                is_named = len(names) >= _MANY and 2 * len(own) > len(names)
            is_a_page = _FILE_NAME.fullmatch(name) or (name.istitle() and name in verbatim)
            if is_named and (is_a_page or not labels.logs_out(name)):
                self._things[link.url].update(name.split("/"))

    def _is_row_of_a_folder(self, link: Link) -> bool:
        folder = _tail(link.url.partition("?")[0]).partition("/")[0]
        is_inside = folder == shapes.own_name(self._url) and folder in self._own_names
        return is_inside and bool(link.element.closest("td"))

    @cached_property
    def _own_names(self) -> set[str]:
        """The parts of the page's own address that its title repeats letter for letter."""
        values = map(unquote_plus, shapes.pieces_of(self._url).values)
        parts = {part for value in values for part in value.split("/")}
        return parts.intersection(_TITLE_WORD.findall(self._title))

    @cached_property
    def _names_by_tail(self) -> dict[str, set[str]]:
        """A file's log and its download end as its own address does."""
        paths = (
            (unquote_plus(url).partition("?")[0], names) for url, names in self._things.items()
        )
        return {_tail(path): names for path, names in paths if names}

    @cached_property
    def _shown_hashes(self) -> set[str]:
        """A site shows the hash that names a version. It never shows a token."""
        shown = (link.text for link in self._links if "/" not in link.text and "=" not in link.text)
        texts = " ".join([self._url, self._title, *shown])
        return {found[:7] for found in _HASH.findall(texts)}

    def without_names(self, link: Link) -> str:
        """Return a link's URL with a harmless word for each name, and a number for each hash."""
        names = self._things.get(link.url, set())
        if _is_a_files_path(link):
            names = names | set(link.text.split("/"))
        if link.text in self._own_names or not labels.order_in(link.text):
            path = unquote_plus(link.url).partition("?")[0].rstrip("/")
            names = names | self._own_names | self._names_by_tail.get(_tail(path), set())
        pieces, values = shapes.pieces_of(link.url), []
        for joint, value in zip(pieces.joints, pieces.values, strict=True):
            if tokens.is_random(value) and not tokens.is_named_so(joint.strip("?&=")):
                is_a_name = link.url in self._things or value[:7] in self._shown_hashes
                values.append("1" if is_a_name else value)
            else:
                is_a_name = names.issuperset(unquote_plus(value).strip("/").split("/"))
                values.append("x" if is_a_name and not is_id(value) else value)
        return pieces.join(values)

    def controls(self) -> dict[str, str]:
        """Return the shape of each link that may be a control which no word gives away."""
        found: dict[str, str] = {}
        for shape, entries in self._lists.items():
            if len(entries) > 1 and shapes.ANY in shape:
                found |= dict.fromkeys(_with_a_repeated_text(link for link, _ in entries), shape)
        for link in self._links:
            if not _offers_to_show(link.text) and _says_more_than_which(link.url):
                found.setdefault(link.url, shapes.shape_of(link.url))
        return {url: shape for url, shape in found.items() if url not in self._things}


def _with_a_repeated_text(links: Iterable[Link]) -> list[str]:
    urls: defaultdict[str, set[str]] = defaultdict(set)
    for link in links:
        urls[link.text].add(link.url)
    repeated = (same for text, same in urls.items() if len(same) > 1 and not _offers_to_show(text))
    return [url for same in repeated for url in same]


def _offers_to_show(text: str) -> bool:
    return not words.SHOWING.isdisjoint(words.split(text)[:1])


def _says_more_than_which(url: str) -> bool:
    """/issues/7 says which thing is meant, but /issues/7/x and /x/7 may say what to do with it."""
    address = Address(url)
    if not address.has_id or address.is_file or address.is_document:
        return False
    last = next((part for part in reversed(address.parts) if not is_id(part)), "")
    said = words.split(last)
    is_a_collection = last.endswith("s") and last != address.parts[-1]
    return not is_a_collection and not all(w in words.SHOWING or words.is_object(w) for w in said)


def _is_a_files_path(link: Link) -> bool:
    """As "bin/uninstall" is for /browser/bin/uninstall. To show a whole address proves nothing."""
    path = unquote_plus(link.url[link.url.index("/", 8) :])
    return (
        "/" in link.text[1:-1]
        and link.text[0] != "/"
        and (path.find(f"/{link.text}") > 0 or f"={link.text}" in path)
    )


def _tail(path: str) -> str:
    return "/".join(path.rstrip("/").split("/")[-2:])


def _spells(text: str, name: str) -> bool:
    return bool(text) and (_is_verbatim(text, name) or words.split(text) == words.split(name))


def _is_verbatim(text: str, name: str) -> bool:
    """A site prints its users' names as they are, and its own labels with a capital."""
    return text.rstrip("/") in (name, name.replace("_", " "), name.rpartition("/")[2])


def _is_vocabulary(name: str) -> bool:
    """Whether it has only words that software uses for its own menus."""
    return all(word in _VOCABULARY or words.is_object(word) for word in words.split(name))


def _follows_an_owner(url: str, name: str) -> bool:
    """What comes after /posts/7 or /account says what to do with that, or what to show of it."""
    values = [unquote_plus(value) for value in shapes.pieces_of(url).values]
    before = values[: values.index(name)]
    return not before or bool(is_id(before[-1])) or before[-1].lower().rstrip("s") in _OWNERS
