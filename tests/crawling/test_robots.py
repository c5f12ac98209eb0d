"""The reading of robots.txt, held to RFC 9309."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tornado_crawl.parsing.robots import Rules, product_token
from tornado_crawl.urls import normalise

WEBKIT = "AppleWebKit/537.36 (KHTML, like Gecko)"


def allows(text, path):
    return Rules(text.replace("|", "\n"), "us").allow(normalise("http://site.test" + path))


@pytest.mark.parametrize(
    ("user_agent", "token"),
    [
        ("MJ12bot/1.0", "mj12bot"),
        ("360Spider", "360spider"),
        ("W3C_Validator/1.3 http://validator.w3.org/services", "w3c_validator"),
        (
            "facebookexternalhit/1.1 (+http://www.facebook.com/externalhit_uatext.php)",
            "facebookexternalhit",
        ),
        ("Googlebot-Image/1.0", "googlebot-image"),
        ("Mozilla/5.0 (compatible; MJ12bot/v1.4.8; http://mj12bot.com/)", "mj12bot"),
        (
            "Mozilla/5.0 (compatible; archive.org_bot +http://archive.org/details/x)",
            "archive.org_bot",
        ),
        ("Mozilla/5.0 (compatible; Linux x86_64; Mail.RU_Bot/2.0)", "mail.ru_bot"),
        ("Mozilla/5.0 (compatible; Yahoo! Slurp; http://help.yahoo.com/)", "slurp"),
        ("Mozilla/5.0 (compatible; YandexImages/3.0; +http://yandex.com/bots)", "yandeximages"),
        ("Mozilla/5.0 (compatible; Acme/1.0; bot@acme.test)", "acme"),
        (
            f"Mozilla/5.0 {WEBKIT}; compatible; ChatGPT-User/1.0; +https://openai.com/bot",
            "chatgpt-user",
        ),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)", "gptbot"),
        (f"Mozilla/5.0 (Macintosh) {WEBKIT} Safari/605.1.15 (Applebot/0.1)", "applebot"),
        ("Mozilla/5.0 (Applebot/0.1; +http://www.apple.com/go/applebot)", "applebot"),
        (f"Mozilla/5.0 (X11; Linux) {WEBKIT} Chrome/120.0 OurCrawler/2", "ourcrawler"),
        (f"Mozilla/5.0 (Linux; Android 10; CUBOT X30) {WEBKIT} Chrome/120.0", "tornado-crawl"),
        ("Mozilla/5.0 (compatible; MSIE 9.0; Windows NT 6.1)", "tornado-crawl"),
        ("", "tornado-crawl"),
    ],
)
def test_a_crawler_obeys_the_group_with_its_own_name(user_agent, token):
    assert product_token(user_agent) == token
    for name, is_ours in (
        (token.upper(), True),
        (f"{token}/1", True),
        (f"{token}2", False),
        (token[:2], False),
    ):
        rules = Rules(f"User-agent: {name}\nDisallow: /", token)
        assert rules.allow("http://site.test/") != is_ours


@pytest.mark.parametrize(
    ("rules", "path", "is_allowed"),
    [
        ("Disallow: /admin/|Allow: /*?v=", "/admin/x?v=1", False),
        ("Allow: /public/|Disallow: /*?a&", "/public/x?a&b", True),
        ("Disallow: /a|Allow: /a", "/a", True),
        ("Disallow: /caf%C3%A9|Allow: /café", "/café", True),
        ("Disallow: /|Allow: /index.html", "/", False),
        ("Disallow: /", "/robots.txt", True),
        ("Disallow:", "/", True),
        ("Disallow: /A", "/a", True),
        ("Disallow: *.gif$", "/a.gif.gif", False),
        ("Disallow: *.gif$", "/a.gif?b", True),
        ("Disallow: /ab*b$", "/ab", True),
        ("Disallow: /ツ", "/%e3%83%84", False),
        ("Disallow: /a b", "/a%20b", False),
        ("Disallow: /%62%61%7A", "/baz", False),
        ("Disallow: /~ada", "/%7Eada", False),
        ("Disallow: /Special:", "/Special%3ASearch", False),
        ("Disallow: /a-%2A.html", "/a-*.html", False),
        ("Disallow: /a-%2A.html", "/a-b.html", True),
        ("Disallow: /a-%24", "/a-$b", False),
        ("Disallow: /a$b", "/a$b", False),
        ("Disallow: /a$", "/a$", True),
        ("Disallow: /a/b", "/a%2Fb", True),
        ("Disallow: /a%2fb", "/a%2Fb", False),
        ("Disallow: /a%2Fb", "/a%252Fb", True),
        ("Disallow: /*?", "/who%3F", True),
        ("Disallow: /*?", "/who?", False),
        ("Disallow: /a?b=https://c", "/a?b=https%3A%2F%2Fc", False),
        ("Disallow: /a?b=https%3A%2F%2Fc", "/a?b=https://c", False),
        ("Dissallow /a", "/a", False),
        ("Disallow: /" + "*a" * 200 + "b", "/" + "a" * 5000, True),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_longest_rule_that_matches_decides(rules, path, is_allowed):
    assert allows(f"User-agent: *|{rules}", path) == is_allowed


@pytest.mark.parametrize(
    ("text", "forbidden"),
    [
        ("Disallow: /a|User-agent: *|Disallow: /b", "b"),
        (
            "User-agent: us|Disallow: /a|User-agent: *|Disallow: /b|User-agent: US|Disallow: /c",
            "ac",
        ),
        ("User-agent: us||User-agent: them||Disallow: /a", "a"),
        ("User-agent: us|Sitemap: /map|Crawl-delay: 1|User-agent: them|Disallow: /a", "a"),
        ("User-agent: us|Disallow:|User-agent: *|Disallow: /", ""),
        ("User-agent: *|Disallow: /|User-agent: us", ""),
        ("User-agent: *bot|Disallow: /a|User-agent:|Disallow: /b", ""),
        ("User-agent: * # all|# one\u2028Disallow: /a|Disallow: /b#c", "b"),
    ],
)
def test_our_groups_are_merged_and_no_other_counts(text, forbidden):
    assert "".join(name for name in "abc" if not allows(text, f"/{name}")) == forbidden


def test_a_delay_is_for_the_names_above_it_and_a_sitemap_for_all():
    text = "User-agent: a\nCrawl-delay: 9\nSitemap: http://x/m\nUser-agent: *\nCrawl-delay: .5"
    assert [Rules(text, name).crawl_delay for name in "ab"] == [9, 0.5]
    assert Rules(text, "b").sitemaps == ["http://x/m"]


def strings(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=4).map(lambda chosen: "/" + "".join(chosen))


patterns = strings(*"ab/?=**$")
groups = st.tuples(
    st.lists(st.sampled_from(["us", "them", "*"]), min_size=1, max_size=2),
    st.lists(st.tuples(patterns, st.booleans()), min_size=1, max_size=6),
)


def by_the_rfc(file, path):
    """Sections 2.2.1 to 2.2.3, as directly as they can be put."""
    name = "us" if any("us" in names for names, _ in file) else "*"
    verdicts = [(0, True)]
    for pattern, is_allow in (rule for names, rules in file if name in names for rule in rules):
        expression = ".*".join(map(re.escape, pattern.removesuffix("$").split("*")))
        if re.match(expression + "$" * pattern.endswith("$"), path):
            verdicts.append((len(pattern), is_allow))
    return max(verdicts)[1]


@settings(max_examples=200)
@given(st.lists(groups, min_size=1, max_size=3), st.lists(strings(*"ab/?=*$"), min_size=10))
def test_any_file_is_read_as_the_rfc_says(file, paths):
    lines = []
    for names, rules in file:
        lines += [f"User-agent: {name}" for name in names]
        lines += [f"{'Allow' if is_allow else 'Disallow'}: {text}" for text, is_allow in rules]
    near = [text.replace("*", "b").rstrip("$") for _, rules in file for text, _ in rules]
    for path in paths + near:
        for spelling in path, path.replace("a", "%61").replace("=", "%3d"):
            assert allows("|".join(lines), spelling) == by_the_rfc(file, path)
