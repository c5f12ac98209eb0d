"""The oracle: Chromium with its own network, steered by chromedriver and by nothing of ours."""

from tests.support import chromium

_RESULT = """
const done = arguments[0], look = () => document.getElementById('result')?.textContent;
(function wait() { look() ? done(look()) : setTimeout(wait, 5) })()
"""


def shown_in_chromium(program, urls):
    """Return the result that each page ends up showing."""
    flags = ("--ignore-certificate-errors", "--site-per-process")
    with chromium(program, "*.localhost", flags) as browser:
        shown = []
        for url in urls:
            browser.get(url)
            shown.append(browser.execute_async_script(_RESULT))
        return shown
