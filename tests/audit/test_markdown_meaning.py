"""What a reader sees is in the Markdown, once, and means the same."""

import random
import re

import pytest
import turbohtml
from markdown_it import MarkdownIt

from tests.audit.markdown_helpers import markdown

CODE = "```python\nif a:\n    b()\n```"
TABS = "**Linux**\n\n```\napt\n```\n\n**macOS**\n\n```\nbrew\n```"
KATEX = (
    "<span class=katex><span class=katex-mathml><math><semantics><msup><mi>x</mi><mn>2</mn></msup>"
    "<annotation encoding=application/x-tex>x^2</annotation></semantics></math></span>"
    "<span class=katex-html aria-hidden=true>x2</span></span>"
)
CASES = {
    "marks": (
        "2<sup>32</sup>, $19<sup>99</sup>, H<sub>2</sub>O, <code>10<sup>-9</sup></code>",
        "2<sup>32</sup>, $19<sup>99</sup>, H<sub>2</sub>O, `10^-9`",
    ),
    "a fence in code": ("<pre>```\n\n\n\nx</pre>", "````\n```\n\n\n\nx\n````"),
    "Pygments' table": (
        "<div class='language-python highlight'><table class=highlighttable>"
        "<tr><th colspan=2><span class=filename>a.py</span><tr><td class=linenos>"
        "<div class=linenodiv><pre>1\n2</pre></div><td class=code><div><pre><code>if a:\n    b()",
        f"a.py\n\n{CODE}",
    ),
    "numbers in the lines": (
        "<div class=highlight-python><div class=highlight><pre>"
        "<span class=linenos>1</span>if a:\n<span class=linenos>2</span>    b()</pre>",
        CODE,
    ),
    "an unnamed gutter": (
        "<table><tr><td><pre>1\n2</pre><td><pre data-lang=python>if a:\n    b()</table>",
        CODE,
    ),
    "a row for each line": (
        "<table class=language-python><tr><td class=blob-num>1<td class=blob-code>if a:"
        "<tr><td class=blob-num>2<td class=blob-code>    b()</table>",
        CODE,
    ),
    "VitePress' code": (
        "<div class='language-python line-numbers-mode'><button>Copy</button>"
        "<span class=lang>python</span><pre><code>if a:\n    b()</code></pre>"
        "<div class=line-numbers-wrapper><span class=line-number>1</span><br>2</div></div>",
        CODE,
    ),
    "a comment in code": ("<pre>x <span class=comment># y</span></pre>", "```\nx # y\n```"),
    "tabs by order": (
        "<div><input type=radio><div class=tabbed-labels><label>Linux</label><label>macOS</label>"
        "</div><div class=tabbed-content><div><pre>apt</pre></div><div><pre>brew</pre></div></div>",
        TABS,
    ),
    "tabs by name": (
        "<nav role=tablist><button role=tab aria-controls=a>Linux</button>"
        "<button role=tab aria-controls=b>macOS</button></nav>"
        "<div id=a><pre>apt</pre></div><div id=b hidden><pre>brew</pre></div>",
        TABS,
    ),
    "folds": (
        "<details><summary>More</summary>Inside</details><p hidden>Never</p>"
        "<h3><button aria-controls=c>Why?</button></h3><div id=c hidden>Because</div>",
        "**More**\n\nInside\n\n### Why?\n\nBecause",
    ),
    "call-outs": (
        "<div class='admonition warning'><p class=admonition-title>Careful<p>Hot</div>"
        "<div class='alert alert-danger'>Sharp</div>",
        "> **Careful**\n>\n> Hot\n\n> **Danger**\n>\n> Sharp",
    ),
    "tasks": (
        "<ul><li><input type=checkbox checked> a<li><label><input type=checkbox></label>b</ul>",
        "- [x] a\n- [ ] b",
    ),
    "KaTeX": (f"<p>So {KATEX}.<p><span class=katex-display>{KATEX}</span>", "So $x^2$.\n\n$$x^2$$"),
    "MathJax": (
        r"<span class=math>\(a_1 * b_2\)</span> and <script type=math/tex>c</script>",
        "$a_1 * b_2$ and $c$",
    ),
    "MathML": (
        "<math><mfrac><mi>a</mi><msqrt><msup><mi>b</mi><mn>10</mn></msup></msqrt></mfrac></math>",
        r"$\frac{a}{\sqrt{b^{10}}}$",
    ),
    "lazy images": (
        "<img src=data:, data-src=/1 alt=a> <img srcset='/s 1x, /2 2x'> "
        "<img src=data:,><noscript><img src=/3></noscript><img src=/t width=1 height=1>",
        "![a](http://a/1) ![](http://a/2) ![](http://a/3)",
    ),
    "a layout": (
        "<table><tr><td><h2>Title</h2><p>Text<td><pre>x</pre></table>",
        "## Title\n\nText\n\n```\nx\n```",
    ),
    "spans": (
        "<table><caption>Sizes</caption><tr><th colspan=2 onclick=go()>A<th>B"
        "<tr><td rowspan=2>&#160;1<td>2|3<td>4<tr><td>5</table>",
        "Sizes\n\n| A |  | B |\n| --- | --- | --- |\n| 1 | 2\\|3 | 4 |\n| 1 | 5 |  |",
    ),
    "code in a table of data": (
        "<table><tr><th>Name<th>Use<tr><td>f<td><pre>a\nb</pre></table>",
        "**Name**\n\nf\n\n**Use**\n\n```\na\nb\n```",
    ),
    "absurd spans": (
        "<table><tr><th colspan=999999 rowspan=0>a<th>b<tr><td>c</table>",
        "a\n\nb\n\nc",
    ),
    "numbers on two lines of a cell": (
        "<table><tr><th>a<br>b<tr><td>2<br>300</table>",
        "| a b |\n| --- |\n| 2<br>300 |",
    ),
    "whole words": ("<p>1.5 a_b _c_ hy&shy;phen<p>1.&#160;no", "1.5 a_b \\_c\\_ hyphen\n\n1\\. no"),
    "a page's own backslashes": (r"a_b <code>c\_d</code>", r"a\_b `c\_d`"),
    "links in code": (
        "<code><a href=/x>f</a></code> <code><a href=/x>g</a>(1)</code>",
        "[`f`](http://a/x) `g(1)`",
    ),
    "marks by style": (
        "$19<span style='vertical-align: super'>99</span> H<span class=subscript>2</span>",
        "$19<sup>99</sup> H<sub>2</sub>",
    ),
    "Hugo's table": (
        "<table><tr><td><pre><code><span class=lnt>1\n</span><span class=lnt>2</span></code></pre>"
        "<td><pre><code class=language-python>if a:\n    b()</table>",
        CODE,
    ),
    "Doxygen's code": (
        "<div class=fragment><div class=line><span class=lineno>1</span>a</div><div class=line>"
        "<span class=lineno>2</span> b</div><div class=ttc>A tooltip</div></div>",
        "```\na\n b\n```",
    ),
    "TeX in running text": (
        r"<script src=/MathJax.js></script><p>So \(a * b\) for $5, <code>\(c\)</code>",
        r"So $a * b$ for $5, `\(c\)`",
    ),
    "an icon in a cell": (
        "<table><tr><th>Free<tr><td><svg aria-label=Yes></svg></table>",
        "| Free |\n| --- |\n| Yes |",
    ),
    "a countdown": ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
    "a linked card": ("<a href=/x><h2>Title</h2><p>Text</p></a>", "## [Title](http://a/x)\n\nText"),
    "permalinks": ("<h2>A&#160;b<a href=#a>¶</a></h2><a href=/x><svg></svg></a>", "## A b"),
    "links that would run": ("<a href=' JavaScript:go()'>a</a>", "a"),
    "Javadoc": (
        "<meta name=generator content=javadoc/ClassWriter><main><ul><li><section><h2>Methods</h2>"
        "<div class=summary-table><div class=table-header>Type</div><div class=table-header>Name"
        "</div><div>int</div><div>f()</div></div><div class=member-signature>int&nbsp;f()</div>",
        "## Methods\n\n| Type | Name |\n| --- | --- |\n| int | f() |\n\n```java\nint f()\n```",
    ),
}


@pytest.mark.parametrize(("markup", "wanted"), CASES.values(), ids=CASES)
def test_markup_keeps_its_meaning(markup, wanted):
    assert markdown(markup) == wanted


PIECES = [
    *("<table>", "<tr>", "<td>", "<th colspan=2>", "<td rowspan=3 onclick=go()>", "</table>"),
    *("<pre>", "</pre>", "<code>", "</code>", "<ul><li>", "</ul>", "<h2>", "</h2>", "<p>", "<br>"),
    *("<sup>", "</sup>", "<b>", "</b>", "<div class=note>", "</div>", "<details><summary>"),
    *("<a href=javascript:go()>", "<a href=/x title='<script>'>", "</a>", "<caption>", "<tfoot>"),
    *("<img src=x onerror=go() alt='<script>'>", "<script>go()</script>", "<verbatim-markdown>"),
    *("&lt;script>", "&lt;\u200bscript>", "&lt;\x01script>", "[a](javascript:x)", "\\", "!"),
    *("`", "```", "&#160;```", "~~~", "\n", "\n\n", " ", "word", "|", "<div role=table>"),
    *("<span role=row>", "<span role=cell>", "<math alttext='<script>`\\'></math>"),
    r"<span class=math>\([a](javascript:x)&lt;img src=x onerror=y>\)</span>",
]


def test_nothing_in_any_markup_runs_in_a_viewer():
    chance, viewer = random.Random(1), MarkdownIt("commonmark").enable("table")
    viewer.validateLink = lambda url: True
    for _ in range(600):
        markup = "".join(chance.choices(PIECES, k=chance.randrange(3, 25)))
        text = markdown(markup)
        shown = turbohtml.parse(viewer.render(text))
        assert not shown.select("script, [onclick], [onerror], [href^=javascript]"), markup
        assert not re.search(r"go\(|\x01|<t[dr]", text), markup


def test_one_emphasis_that_needs_its_tag_gives_none_to_the_others():
    first, second = markdown("<p>A <b>bold</b> (<i>word</i>).<p><b>Say:</b>this").split("\n\n")
    assert first == "A **bold** (*word*)."
    assert second.endswith("this")


def test_code_keeps_a_tag_for_emphasis():
    assert "a <em>b</em> c" in markdown("<pre>a &lt;em>b&lt;/em> c</pre>")
