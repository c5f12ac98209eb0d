"""Start URLs, ranges, and lists as people really save them."""

import contextlib
import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import cli, page
from tornado_crawl import crawl
from tornado_crawl.job.lists import ListReader
from tornado_crawl.job.options import Job
from tornado_crawl.job.ranges import UrlRange
from tornado_crawl.job.starts import Starts
from tornado_crawl.model.errors import UsageError
from tornado_crawl.urls import typed_url

A, B = "https://a.example/", "https://b.example/x?y=1"


def expanded(pattern):
    urls = UrlRange(pattern)
    return [urls[index] for index in range(urls.size)]


def listed(folder, content, name="urls.txt"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    with contextlib.closing(Starts(Job(input=folder / name), print)) as starts:
        return list(starts.listed())


def texts(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


@pytest.mark.parametrize(
    ("pattern", "urls"),
    [
        ("/[9-11].htm", ["/9.htm", "/10.htm", "/11.htm"]),
        ("/[099-100]", ["/099", "/100"]),
        ("/[0-10:5]", ["/0", "/5", "/10"]),
        ("/{a,b}/[1-2]", ["/a/1", "/a/2", "/b/1", "/b/2"]),
        *((plain, [plain]) for plain in ("/?t[]=a", "//[::1]/", '/?q={"a":1,"b":2}', "/{a}")),
    ],
)
def test_ranges(pattern, urls):
    assert expanded(pattern) == urls


@pytest.mark.parametrize("pattern", ["[5-1]", "[1-5:0]", f"[1-{'9' * 5000}]", "[1-999999]" * 3])
def test_impossible_ranges(pattern):
    with pytest.raises(UsageError, match="range"):
        UrlRange(pattern)


@settings(max_examples=300)
@given(texts("[", "]", "-", "{", "}", ",", ":", "0", "12", "a", "[1-3]", "{a,b}", "٣"))
def test_a_pattern_expands_or_is_refused(pattern):
    with contextlib.suppress(UsageError):
        urls = UrlRange(pattern)
        assert (urls[0] == urls[urls.size - 1]) == (urls.size == 1) or "{" in pattern
        assert urls.expands or urls[0] == pattern


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"\ufeff{A}\r\n\r\n  {B}  \r\n",
        f"{A}\r{B}\r",
        f"# to do\n{A}\n# later\n{B}\n",
        f'URL\n"{A}"\n"{B}"\n',
        "a.example\nb.example/x?y=1\n",
        f'name,url\n"One, two",{A}\nThree,{B}\n,\n',
        f"My sites;\n\nurl;name\n{A};One\n{B};Two\n",
        f"name,url\nR&amp;D\tOne,{A}\nTwo,{B}\n",
        f"sep=;\nurl;name\n{A};One\n{B};Two\n",
        f"{A}\tOne\n{B}\tTwo\n",
        f"name,url,image\nTern,,{A}a.png\nGull,{A},{A}b.png\nSkua,{B},\n",
        f"name,link,image\nTern,,{A}a.png\nGull,{A},{A}b.png\nSkua,{B},\n",
        f"name,link\nTern,\nGull,{A}\nSkua,{B}\n",
        f"site,URL\n{B},{A}\n# a remark\nsite,URL\n{A},{B}\n",
        f"order,url\nA7,{A}\n#1002,{B}\n",
        f"order,link\n#A,{A}\n#B,{B}\n",
        f"#1001,{A}\n#1002,{B}\n",
        f"#,url\n1,{A}\n2,{B}\n",
        f"#;link;image\n1;{A};{B}\n2;{B};{A}\n",
        f"# name, url\n#{B}\n{A}\n{B}\n",
        f"referrer,url\n{B},{A}\n{A},{B}\n",
        f"name,url\ncafé,{A}\nthé,{B}\n".encode("cp1252"),
    ],
)
@pytest.mark.parametrize("name", ["urls.txt", "urls.csv"])
def test_a_saved_list_gives_the_urls_of_a_clean_one(tmp_path, content, name):
    assert listed(tmp_path, content, name) == [A, B]


def test_a_hash_begins_no_comment_in_a_tables_header_or_first_cell(tmp_path):
    assert listed(tmp_path, f"# url,image\n,{B}\n{A},{B}\n") == [A]
    assert listed(tmp_path, f"#terns,{A}\n#gulls,{B}\n", "urls.csv") == [A, B]


def test_rows_with_no_url_are_counted(tmp_path, capsys):
    assert listed(tmp_path, f"name,url\nTern,\nGull,{A}\n,\nSkua\n#7,\n") == [A]
    assert "3 rows with no URL" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f"{A}\nnot a URL\n", "line 2: it is not an http"),
        (f"ftp://a.example/\n{A}\n", "line 1: it is not an http"),
        (f"{A}\n{A} {B}\n", "line 2: there is more on it"),
        (f"from,to\n{A},{B}\n", "line 2: several columns"),
        (f"name,home,logo\nTern,,{A}\nGull,{B},{A}\n", "line 3: several columns"),
        (f"name,url\nTern,{A}\nGull,{B},2\n", "line 3: it has more cells"),
        (f"{A}\n".encode("utf-16"), "line 1: this is not UTF-8"),
        (f"{A}é\n".encode("cp1252"), "line 1: this is not UTF-8"),
        (A + "x" * 10_000, "line 1: the URL is longer"),
        ("\n", "There is no URL"),
    ],
)
def test_a_doubtful_list_is_refused_by_line(tmp_path, content, words):
    with pytest.raises(UsageError, match=words):
        listed(tmp_path, content)


@settings(max_examples=500)
@given(texts(A, "b.example", "url", *",;\t|\"' #\n\n\0é\udce9<>"), st.sampled_from(["a", "a.csv"]))
def test_a_list_gives_urls_or_names_a_line(text, name):
    try:
        urls = list(ListReader(io.StringIO(text), name))
    except UsageError as error:
        assert ", line " in str(error)
    else:
        assert urls == [typed_url(url) for url in urls]


def test_ranges_and_lists_are_fetched_as_given_unless_depth_says_more(serve):
    site = serve(otherwise=page("/linked"))
    done = cli(site.url + "[1-2]", "-i", "-", stdin=f"{site.url}[3-4]\n")
    assert set(site.hits) == {"/1", "/2", "/[3-4]"}
    assert "stands for 2 URLs" in done.stderr
    assert "/linked" in site.by_path(crawl(site.url + "[1-2]", depth=1))


def test_a_list_given_as_a_url_gets_a_hint(serve):
    Path("urls.txt").write_text(A)
    with pytest.raises(UsageError, match=r"use -i urls\.txt"):
        Starts(Job(["urls.txt"]), print)
