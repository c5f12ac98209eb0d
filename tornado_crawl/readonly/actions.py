"""Tells from its URL whether a link may change a site. `labels` does the same for its markup.

Each rule returns the *sign* that it found, in words for the user, or None. A *strong* sign is
enough on any crawl; the others count only with credentials, when more is at stake.
"""

import re
from functools import lru_cache

from tornado_crawl.model.patterns import regex
from tornado_crawl.readonly import setters, tokens, words
from tornado_crawl.readonly.address import Address, is_id

#: How the reason begins for a link that is refused; the sign follows.
MAY_CHANGE = "may change the site: "
#: In place of a sign: the markup says that a link leads to the next page, or to a download.
ONLY_READS = ""
#: In place of a sign: the page shows that the sign in a link's address is part of a name.
A_NAME = "="
LOGOUT = "it logs out"
TOKEN = "an anti-forgery token"
LIKELY_TOKEN = "what looks like an anti-forgery token"
THIRD_PARTY = "it is in another site's frame"
ADMINISTRATION = "it enters an administration area"

_LOGOUT = regex(r"(?:[/=?&._]|:user)(?:log|sign)[-_]?(?:out|off)(?=$|[/?&.=;])", re.I)
_LETTERS = regex(r"[a-z]+")
_ENDS_A_SESSION = regex(r"(?:auth|sessions?|login|account|user)/(?:end|exit|quit|close)")
_WRITING_SQL = regex(
    r"\s*(drop|truncate|delete|update|insert|replace|alter|create|grant|revoke)\s+\S", re.I
)
_ENDING = regex(r"e?d|e?rs?|s$|ing|ment|l?ation|ance|al|ee")
_SWITCHES = frozenset({"state", "power", "switch", "relay", "turn"})
_WORTH_A_LOOK = words.DESTROYING | {"cart", "sql"}
_NAME_VERBS = words.VERBS | {"vote", "like", "follow", "drop", "rm", "lock", "buy", "confirm"}
#: To open an editor may lock what it edits, or save a first draft.
_COMMAND_VERBS = words.ANY_VERB | {"edit", "new"}
_SCRIPT_VERBS = words.ANY_VERB - {"archive", "watch", "start"} | {"editor", "customize"}


def strong_sign(url: str) -> str | None:
    """Judge a URL on a crawl without credentials. The first lines clear nearly all, and quickly.

    >>> strong_sign("https://example.org/posts/7/delete")
    '"delete" in its address'
    """
    folded = url.lower()
    if "?" not in folded:
        if words.DESTROYING.isdisjoint(folded.split("/")):
            return None
    elif _WORTH_A_LOOK.isdisjoint(_LETTERS.findall(folded)) and not tokens.NAME.search(folded):
        return None
    address = Address(url)
    return _in_address(_destroying_verb(address)) or _named_token(address)


def has_a_strong_verb(url: str) -> bool:
    """Whether its strong sign is a word in its path, which may be no more than a file's name."""
    parts = url.lower().partition("?")[0].replace(".", "/").split("/")
    return not words.DESTROYING.isdisjoint(parts) and bool(strong_sign(url))


@lru_cache(8192)  # a site repeats most of its links
def address_sign(url: str, only_reads: bool = False) -> str | None:
    """Judge a URL on a crawl with credentials. One that `only_reads` is given more trust.

    >>> address_sign("https://example.org/docs/sql-delete.html") is None
    True
    """
    address = Address(url)
    if _logs_out(url, address):
        return LOGOUT
    if setters.is_in_address(url, address):
        return setters.SETS
    return (
        _in_address(_verb_in_query(address) or _verb_in_path(address) or _destroying_verb(address))
        or _named_token(address)
        or (None if only_reads else _unknown_command(address) or _likely_token(address))
    )


def administration_area(url: str) -> str | None:
    """Return a name for the administration area that `url` is in, if any.

    >>> administration_area("https://example.org/blog/wp-admin/edit.php")
    'example.org/blog/wp-admin'
    """
    address, host = Address(url), url.split("/", 3)[2]
    if any(name in words.COMMANDS and value == "admin" for name, value in address.params):
        return f"{host}?admin"
    parts = [part.lower() for part in address.parts]
    for at, part in enumerate(parts[: -1 if address.is_static or address.is_file else None]):
        is_name_next = part in words.TITLED - {"blog"} or part in ("user", "users", "u")
        if part in words.MANUALS or (is_name_next and parts[at + 1 : at + 2] == ["admin"]):
            break  # /docs/admin/users, /author/admin
        if part in words.ADMINISTRATION:
            return "/".join([host, *parts[: at + 1]])
    return None


def _in_address(verb: str | None) -> str | None:
    return verb and f'"{verb}" in its address'


def _named_token(address: Address) -> str | None:
    return TOKEN if tokens.has_named_token(address) else None


def _likely_token(address: Address) -> str | None:
    return LIKELY_TOKEN if tokens.has_likely_token(address) else None


def _logs_out(url: str, address: Address) -> bool:
    if _LOGOUT.search(url, url.index("/", 8)):
        return not (address.is_in_manual and address.is_document)
    if _ENDS_A_SESSION.fullmatch("/".join(address.parts[-2:]).lower()):
        return not address.is_document
    values = (value for name, value in address.params if name.lower() not in words.SUBJECTS)
    places = [*([] if address.is_document else address.parts[-1:]), *values]
    return any("".join(words.split(place)) in words.LEAVING for place in places)


def _destroying_verb(address: Address) -> str | None:
    """Find an order to destroy, said as a command or of one thing: the strong kind."""
    for name, value in address.params:
        if "sql" in name.lower() and (statement := _WRITING_SQL.match(value)):
            return statement[1].lower()
        is_command = name.lower() in words.COMMANDS
        said = words.split(value if is_command else name)
        if said == ["add", "to", "cart"]:
            return "add to cart"
        if said and said[0] in words.DESTROYING and (is_command or is_id(value)):
            return said[0]
    if address.has_id and not address.is_in_manual:
        for part in map(str.lower, address.parts[: -1 if address.is_file else None]):
            if part in words.DESTROYING and part not in words.EVERYDAY:
                return part
    return None


def _verb_in_query(address: Address) -> str | None:
    for name, value in address.params:
        named = words.split(name)
        if verb := _verb_in_value(named, value, address.has_id) or words.order(named, _NAME_VERBS):
            return verb
        is_setter = len(named) == 2 and named[0] == "set" and named[1] not in ("filter", "sort")
        if is_setter and address.has_id:
            return "set"
        if name.lower() in _SWITCHES and value.lower() in ("on", "off"):
            return value.lower()
        is_route = name == "q" and "/" in value and " " not in value  # Drupal's ?q=node/7/delete
        if is_route and (verb := _verb_in_path(Address(f"https://host/{value}"))):
            return verb
    return None


def _verb_in_value(named: list[str], value: str, has_id: bool) -> str | None:
    """The parameter's name says how much its value has to look like an order."""
    kind = next((word for word in reversed(named) if not word.isdigit()), "")
    if kind in words.COMMANDS:
        is_listing = value == "archive" and not has_id
        return None if is_listing else _any_verb(words.split(value), _COMMAND_VERBS)
    if kind in words.SUBJECTS or (kind in words.FILTERS and not has_id):
        return None
    verbs = words.VERBS
    if kind in words.MODES and has_id:
        verbs = words.ANY_VERB
    elif kind not in words.MODES and not has_id and "/" not in value:
        verbs = words.PLAIN | {"remove"}
    return words.order(words.split(value.rpartition("/")[2]), verbs)  # also ?r=post/delete


def _verb_in_path(address: Address) -> str | None:
    if address.is_document:
        return None
    parts, last = address.parts, len(address.parts) - 1
    for at, part in enumerate(parts[: -1 if address.is_file else None]):
        if at == last and address.is_script:
            return _verb_in_script(part, address)
        previous = parts[at - 1].lower() if at else ""
        before_id = _points(parts[at + 1]) if at < last else address.has_id_param
        verb = _verb_in_part(words.split(part), previous, before_id)
        is_a_module = address.is_script and parts[-1] == "view"  # /mod/assign/view.php
        if verb and (verb in words.DESTROYING or not is_a_module):
            return verb
        is_a_function = at == last and part.isalpha() and not address.is_in_manual
        if is_a_function and (verb := _any_verb(words.split(part), words.PLAIN)):
            return verb  # /goform/SysToolRestoreSet
    return None


def _points(part: str) -> bool:
    return bool(is_id(part)) or tokens.is_random(part)


def _verb_in_script(name: str, address: Address) -> str | None:
    said = words.split(name)
    if said[-1:] == ["new"] and all(map(words.is_object, said[:-1])):
        return "new"
    is_title = "-" in name and not address.params  # how-to-remove-stains.php
    if is_title and not (len(said) == 2 and said[1] in _SCRIPT_VERBS):
        return words.order(said)
    return _any_verb(said, _SCRIPT_VERBS) or (_leading_verb(name) if address.has_id else None)


def _leading_verb(name: str) -> str | None:
    """Find the verb in "togglecompletion", but not in "subscribers" or "assignments"."""
    for cut in range(5, min(len(name) - 3, 16)):
        verb, rest = name[:cut].lower(), name[cut:].lower()
        if verb in words.PLAIN and not _ENDING.match(rest):
            return verb
    return None


def _verb_in_part(said: list[str], previous: str, before_id: bool) -> str | None:
    """The less plain the word, the more its place has to say."""
    verb, after_id = words.order(said), bool(is_id(previous))
    if after_id and said == ["edit"]:
        return "edit"  # as in `_COMMAND_VERBS`
    if verb in words.AMBIGUOUS:
        takes_id = verb not in words.NOUNS or len(said) > 1 or words.is_object(previous)
        is_said_of_it = verb not in words.NOUNS and words.is_object(previous.rpartition("_")[2])
        return verb if after_id or is_said_of_it or (before_id and takes_id) else None
    if verb in words.EVERYDAY:
        return verb if after_id or before_id or len(said) > 1 else None
    if verb is None and len(said) == 2:
        # /delete-widget/7 and /7/make-admin, but /7/remove-stains is an article.
        if before_id:
            return next((word for word in said if word in words.PLAIN or word == "remove"), None)
        if after_id and (said[0] in words.PLAIN or said[0] in ("set", "make")):
            return said[0]
    return verb


def _any_verb(said: list[str], verbs: frozenset[str]) -> str | None:
    return next((verb for word in said if (verb := words.unglue(word, verbs)) in verbs), None)


def _unknown_command(address: Address) -> str | None:
    """A script that is told what to do, in any language, had better be told to show something."""
    for name, value in address.params:
        if name.lower() in words.COMMANDS and not is_id(value):
            said = [word for word in words.split(value) if not word.isdigit()]
            if said and not any(map(_shows, said)):
                return f'an unknown order in its "{name.lower()}" parameter'
    return None


def _shows(word: str) -> bool:
    is_plural = word.endswith("s") and not word.endswith("ss")
    begins_so = word.startswith(("view", "show", "list", "get", "feed", "print", "search"))
    return word in words.SHOWING or word == "admin" or is_plural or begins_so
