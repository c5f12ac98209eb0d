"""The files that a script names, and so may ask for later. They are only guesses."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from tornado_crawl.model.messages import Response
from tornado_crawl.model.patterns import regex

NEEDS_RENDER = (
    "The site's scripts load more as they run, so {copy} may lack what its menus or its search "
    "need. To copy that too, add --render."
)
#: The end of a name in a string. It is looked for first, since that is quick in a long script.
_ENDING = regex(rb"""\.(m?js|css|wasm|json|png|gif|jpe?g|svg|webp|avif|woff2?)(?=["'`])""")
_NAME = regex(rb"""(?:(\$\{[^{}]*\})|["'`])([\w@~./-]+)\Z""")
_LOADER = regex(
    rb"(?:\bimport\s*\(?|\bfrom|\bimportScripts\s*\(|\bWorker\s*\(|\bnew URL\s*\()\s*\Z"
)
_LOADS_MORE = regex(rb"""import\(|new Worker\(|webpackChunk|fetch\(["'`]""")
#: What a bundler writes into the name of a file that it has made.
_HASH = regex(r"[.-](?=[a-z_-]*[A-Z\d])[\w-]{8,}\.\w+$")
_IS_CODE = (b"js", b"mjs", b"css", b"wasm")
_LONGEST_NAME = 300
#: Beyond so many images and fonts, a script holds a catalogue of them, such as all the emojis.
_MOST_PICTURES = 100
#: VitePress starts with a lean form of a page's script, and goes to a page by the whole one.
_LEAN = ".lean.js"


def is_script(response: Response) -> bool:
    return "javascript" in response.content_type.lower()


def loads_more(code: bytes) -> bool:
    return bool(_LOADS_MORE.search(code))


def files_named(url: str, code: bytes) -> list[str]:
    """Return hrefs, to be taken from the script's own address.

    >>> files_named("http://a.test/x/js/a.js", b'import("./b.js"); ["js/c-Bx8kQ2aa.css", "d.js"]')
    ['./b.js', '/x/js/c-Bx8kQ2aa.css']
    """
    path = urlsplit(url).path
    programs, pictures = dict[str, None](), dict[str, None]()
    for name, kind, is_loaded in _names_in(code):
        if is_loaded or (kind in _IS_CODE and _HASH.search(name)):
            programs[name if is_loaded else _anchored(name, path)] = None
        elif kind not in (*_IS_CODE, b"json"):
            pictures[_anchored(name, path)] = None
    whole = [path.removesuffix(_LEAN) + ".js"] if path.endswith(_LEAN) else []
    return [*whole, *programs, *(pictures if len(pictures) <= _MOST_PICTURES else ())]


def _names_in(code: bytes) -> Iterator[tuple[str, bytes, bool]]:
    """Yield each name, its extension, and whether it stands where a script is loaded."""
    for ending in _ENDING.finditer(code):
        found = _NAME.search(code, max(0, ending.start() - _LONGEST_NAME), ending.end())
        if not found or not re.search(rb"\w\.\w+$", found[2]) or found[2].startswith(b"//"):
            continue
        name = found[2].decode()
        before = code[max(0, found.start() - 20) : found.start()]
        # What a template puts before a name is taken to be the script's own folder.
        yield name.lstrip("/") if found[1] else name, ending[1], bool(_LOADER.search(before))


def _anchored(name: str, path: str) -> str:
    """A bundler names its files from the top of its output, which the script's own path shows."""
    first, slash, _ = name.partition("/")
    above, found, _ = path.rpartition(f"/{first}/")
    return f"{above}/{name}" if slash and first and found else name
