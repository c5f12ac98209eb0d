"""A site that was built from Markdown gives that Markdown back."""

import pytest
from markdown_it import MarkdownIt

from tests.audit.generators import mkdocs, sphinx, vitepress
from tests.audit.markdown_helpers import markdown

pytestmark = [pytest.mark.real, pytest.mark.slow]

COMMON = """# Share and search

Call `find_all()` with **care**, *twice*, or see [the site](https://example.org/a_b#c).

It counts 2<sup>32</sup> snake_case names.

## Comments

1. First

    ```python
    if a < b:

        go("<b>")
    ```

2. Second

> Quoted

### Related

- one
    - two

| Name | Size |
| --- | --- |
| `a` | 1.5 |

![A tern](https://example.org/tern.png)
"""
NUMBERED = "```js\nlet a = 1\nlet b = 2\n```"
TABS = "**Linux**\n\n```sh\napt\n```\n\n**macOS**\n\n```sh\nbrew\n```"
WARNING = "> **Careful**\n>\n> Hot"

MKDOCS = {
    '```js title="a.js" linenums="1" hl_lines="2"\nlet a = 1\nlet b = 2\n```': (
        f"a.js\n\n{NUMBERED}"
    ),
    '=== "Linux"\n\n    ```sh\n    apt\n    ```\n\n=== "macOS"\n\n    ```sh\n    brew\n    ```': (
        TABS
    ),
    '!!! warning "Careful"\n\n    Hot': WARNING,
    "- [x] done\n- [ ] open": "- [x] done\n- [ ] open",
    '??? example "More"\n\n    Folded': "**More**\n\nFolded",
    "So $x^2$.\n\n$$\na_1 * b_2\n$$": "So $x^2$.\n\n$$a_1 * b_2$$",
    "Term\n:   Meaning": "**Term**\n\nMeaning",
    "Press ++ctrl+c++": "Press `Ctrl`+`C`",
    "Noted[^1]\n\n[^1]: The note": "Noted<sup>[1](http://a/d/p#fn:1)</sup>\n\n---\n\n1. The note",
}
VITEPRESS = {
    "```js:line-numbers {2}\nlet a = 1\nlet b = 2\n```": NUMBERED,
    "::: code-group\n```sh [Linux]\napt\n```\n```sh [macOS]\nbrew\n```\n:::": TABS,
    "::: warning Careful\nHot\n:::": WARNING,
    "::: details More\nFolded\n:::": "> **More**\n>\n> Folded",
    "> [!TIP]\n> Try": "> **TIP**\n>\n> Try",
    "```js\nold() // [!code --]\nnow() // [!code ++]\nend()\n```": (
        "```js\n- old() \n+ now() \nend()\n```"
    ),
}
SPHINX = {
    "Search\n======": "# Search",
    ".. code-block:: js\n   :linenos:\n   :caption: a.js\n\n   let a = 1\n   let b = 2": (
        f"a.js\n\n{NUMBERED}"
    ),
    ".. admonition:: Careful\n\n   Hot": WARNING,
    "So :math:`x^2`, 2\\ :sup:`32`.\n\n.. math:: a_1 * b_2\n   :label: one": (
        "So $x^2$, 2<sup>32</sup>.\n\n(1)\n\n$$a_1 * b_2$$"
    ),
    ".. py:function:: find_all(a, *, b=1) -> int\n\n   Finds.": (
        "`find_all(a, *, b=1) → int`\n\nFinds."
    ),
    ".. sidebar:: Aside\n\n   Beside": "Aside\n\nBeside",
    ".. contents:: Here\n   :local:\n\nPart\n----\n\nText": "## Part\n\nText",
    "Noted [1]_\n\n.. [1] The note": (
        "Noted [\\[1\\]](http://a/d/p#id2)\n\n\\[[1](http://a/d/p#id1)\\] The note"
    ),
}


def assert_same(site, blocks):
    text, wanted = markdown((site / "index.html").read_text("utf-8")), "\n\n".join(blocks)
    shown = MarkdownIt("commonmark").enable("table").render
    assert shown(text).splitlines() == shown(wanted).splitlines()


def test_mkdocs_material(tmp_path):
    extensions = ["admonition", "def_list", "footnotes", {"toc": {"permalink": True}}]
    extensions += [f"pymdownx.{name}" for name in ("details", "superfences", "keys")]
    extensions += [
        {"pymdownx.highlight": {"pygments_lang_class": True, "anchor_linenums": True}},
        {"pymdownx.tabbed": {"alternate_style": True}},
        {"pymdownx.tasklist": {"custom_checkbox": True}},
        {"pymdownx.arithmatex": {"generic": True}},
    ]
    sources = {"index.md": "\n\n".join([COMMON, *MKDOCS])}
    site = mkdocs(tmp_path, sources, markdown_extensions=extensions)
    assert_same(site, [COMMON, *MKDOCS.values()])


@pytest.mark.long
def test_vitepress(tmp_path):
    site = vitepress(tmp_path, {"index.md": "\n\n".join([COMMON, *VITEPRESS])})
    assert_same(site, [COMMON, *VITEPRESS.values()])


def test_sphinx(tmp_path):
    assert_same(sphinx(tmp_path, {"index.rst": "\n\n".join(SPHINX)}), SPHINX.values())
