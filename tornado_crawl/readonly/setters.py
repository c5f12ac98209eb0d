"""Orders that set something: a default, a language, a currency, or a basket filled again."""

from tornado_crawl.model.patterns import regex
from tornado_crawl.readonly import words
from tornado_crawl.readonly.address import Address, is_id

SETS = "it sets something"

_SETTING = "|".join(sorted(words.SETTINGS))
_SWITCH = r"(?:set|switch|change|select|choose)[-_]?"
_CODE = r"[a-z]{2,3}(?:[-_][a-z]{2,4})?"
_CHOOSES = regex(
    rf"/(?:{_SWITCH})?(?:{_SETTING})(?:[-_/]?{_SWITCH})?(?:\.\w+)?/?(?:/|\?\w+=){_CODE}/?(?:$|[?&])"
    rf"|[/?&]{_SWITCH}(?:{_SETTING})(?:$|[/?.=])"
)
#: Matched against a link's text, once that has lost its case and accents.
_SAYS_SO = regex(
    words.fold(
        r"(?:set|use|make|mark|choose|select)(?: \w+){0,4}? (?:as|my|the)? ?(?:default|primary)\b"
        r"|(?:buy|order|purchase)(?: it| this| these)? again|re-?order$"
        r"|als (?:standard|haupt)|(?:erneut|nochmals?|wieder|noch einmal) (?:kaufen|bestellen)"
        r"|nachbestellen|(?:définir|utiliser|choisir) .*par défaut"
        r"|(?:acheter|commander) (?:à|de) nouveau|racheter$"
        r"|(?:establecer|usar|marcar|fijar|definir|tornar) .*(?:predeterminad|principal|padrão)"
        r"|volver a (?:comprar|pedir)|(?:comprar|pedir) (?:de nuevo|novamente|de novo)"
        r"|(?:imposta|usa) .*predefinit|(?:acquista|compra|ordina) di nuovo|riordina$"
        r"|(?:instellen |gebruik )?als standaard|opnieuw (?:kopen|bestellen)"
        r"|(?:ustaw|użyj) jako domyśln|(?:kup|zamów) ponownie"
        r"|(?:сделать|использовать|установить) .*(?:по умолчанию|основн)|повторить заказ"
        r"|(?:купить|заказать) (?:снова|ещё раз)|设为默认|設為預設|再次购买|再次購買"
        r"|(?:デフォルト|既定).*に(?:設定|する)|再度?購入|기본.*로 설정|재구매|다시 구매"
    )
)
_LONGEST = 60


def chooses_a_setting(url: str) -> bool:
    """Whether a URL picks a language or a currency for the pages that follow.

    >>> [chooses_a_setting(f"https://example.org/{path}") for path in ("lang/de", "de/lang")]
    [True, False]
    """
    return bool(_CHOOSES.search(url.lower(), url.index("/", 8))) and not Address(url).is_document


def is_in_address(url: str, address: Address) -> bool:
    """As in /addresses/6/default_for_shipping and /orders/7/reorder."""
    for before, part in zip(["", *address.parts], address.parts, strict=False):
        said = words.split(part)
        if said in (["set", "default"], ["make", "default"], ["buy", "again"]):
            return not address.is_document
        if is_id(before) and said[:1] in (["default"], ["primary"], ["reorder"]):
            return not (address.is_script or address.is_static or address.is_file)
    return chooses_a_setting(url)


def is_in_text(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_SAYS_SO.match(words.fold(" ".join(text.split()))))
