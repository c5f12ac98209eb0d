"""The words by which a title says that a site is not showing its pages."""

from tornado_crawl.model.patterns import regex

NOTICE_WORDS = (
    "just a moment|one moment|attention required|captcha|access denied|are you (?:a )?human"
    "|checking your|security check|too many requests|database error"
    "|maintenance|wartung|mantenimiento|manuten|onderhoud|underhåll|konserwac|техническ|维护"
    "|メンテナンス|점검|unavailable|back soon|right back"
)
_NOTICE = regex(NOTICE_WORDS)
_LONGEST_TITLE = 80


def is_title_of_a_notice(title: str | None) -> bool:
    return bool(title and len(title) < _LONGEST_TITLE and _NOTICE.search(title.lower()))
