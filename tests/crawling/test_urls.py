from hypothesis import given, settings
from hypothesis import strategies as st

from tornado_crawl.urls import LinkResolver, normalise, typed_url

PIECES = [
    *("http://", "https://", "http:", "https:", "HTTP://", "mailto:", "//", "/", "\\", "../", "."),
    *("a", "B", "h.example", "u:p@", ":80", ":", "?", "#", "&", "%", "%2e", "%23", "[::1]"),
    *(" ", "\t", "\n", "\0", "é", "€", "\ud800"),
]
BASES = [
    f"{origin}{rest}"
    for origin in ("http://h.example", "https://h.example", "http://h.example:81")
    for rest in ("/", "/a", "/a/", "/a/b", "/a/c?q=/x/", "/a/b?r", "/a//")
]
hrefs = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
encodings = st.sampled_from(["utf-8", "windows-1252", "gbk"])


@settings(max_examples=500)
@given(hrefs | st.text(), st.sampled_from(BASES), encodings)
def test_normalising_twice_changes_nothing(href, base, encoding):
    url = normalise(href, base, encoding)
    assert url is None or (normalise(url) == url == typed_url(url) and "#" not in url)


@settings(max_examples=200)
@given(st.lists(hrefs, max_size=12), st.lists(st.tuples(st.sampled_from(BASES), encodings)))
def test_the_resolvers_caches_never_change_an_answer(links, pages):
    resolver = LinkResolver()
    for base, encoding in pages:
        plain = dict.fromkeys(filter(None, (normalise(href, base, encoding) for href in links)))
        assert resolver.resolve(links, base, encoding) == list(plain)
