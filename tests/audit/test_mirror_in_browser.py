"""With its server stopped, a mirror looks in Chromium as the site did."""

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.real.manuals import Manual
from tests.real.wordpress import WordPress
from tests.support import cli

pytestmark = [
    pytest.mark.long,
    pytest.mark.real,
    pytest.mark.slow,
    pytest.mark.xdist_group("mirror"),
]

OUTSIDE = r"^(?!http://127\.0\.0\.1:)"
LOOKS = """
return {
    text: document.body.innerText,
    images: [...document.images].map(image => image.naturalWidth),
    fonts: [...document.fonts].filter(font => font.status == "loaded").map(font => font.family),
    styles: [...document.querySelectorAll("body, h1, h2, a, p, pre")].map(element => {
        const style = getComputedStyle(element);
        return [style.color, style.backgroundColor, style.font, style.display].join();
    }),
}"""


def tour(browser, start, link):
    """Return how the first page looks, and the one behind its link."""
    browser.get(start)
    WebDriverWait(browser, 20).until(lambda _: browser.find_elements(By.LINK_TEXT, link))
    looks = []
    for is_first in (True, False):
        browser.execute_async_script("document.fonts.ready.then(() => arguments[0]())")
        looks.append(browser.execute_script(LOOKS))
        if is_first:
            browser.get(browser.find_element(By.LINK_TEXT, link).get_property("href"))
    return looks


@pytest.mark.parametrize(
    ("software", "start", "link"),
    [
        (lambda folder: Manual(folder, "python3-doc"), "/tutorial/", "1. Whetting Your Appetite"),
        (WordPress, "/", "Arctic tern"),
    ],
    ids=["python3-doc", "wordpress"],
)
def test_a_mirror_looks_like_its_site(browser, tmp_path, software, start, link):
    with software(tmp_path) as site:
        flags = ("--depth", 1, "--workers", 6, "--exclude", OUTSIDE)
        cli(site.origin + start, "--mirror", tmp_path / "copy", *flags)
        live = tour(browser, site.origin + start, link)
    assert tour(browser, (tmp_path / "copy/index.html").as_uri(), link) == live
    assert browser.current_url.startswith("file:")
