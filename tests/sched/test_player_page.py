import base64
import re
from itertools import pairwise

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from greenlet_sched import Event, Lock, Player, Span, Timeline, explore, sleep
from greenlet_sched.demos import DEMOS, blocking, philosophers, race, sleepers

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("player")]

HOSTILE = '</script><script>document.title="taken"</script><!--<img src=x onerror=alert(1)>{0}PAGE'


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def open(self, html, width=1280):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.path.write_text(html, encoding="utf-8")
        self.browser.get(self.path.as_uri())

    def press(self, *keys):
        ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def click(self, *tasks):
        for task in tasks:
            self.browser.find_element(By.CSS_SELECTOR, f"button[data-task='{task}']").click()

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def text(self, selector):
        return "".join(self.texts(selector))

    def ask(self, expression):
        return self.browser.execute_script(f"return {expression}")


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path / "page.html")
    browser.switch_to.default_content()
    assert browser.get_log("browser") == []


def test_the_class_clicks_its_way_to_the_race(page):
    page.open(Player(race.program).html())
    page.press(Keys.END)
    assert page.text("#story").startswith("Passed. Every task has ended. But another order fails")
    page.press(Keys.HOME)
    page.click("fox", "owl", "owl")
    assert page.texts(".row:has(.task)") == ["13yield site.fetch(url)foxowl"]
    assert page.texts("#ready .task") == ["1fox", "2owl"]
    assert page.texts(".changed b") == ["site", "seen", "url"]
    assert page.texts("#variables mark") == [", '/1'", "{'/3'}", "'/1'"]
    assert page.text("#output") == "fetching /1\nfetching /3\nfetching /1\n"
    assert len(page.texts("#timeline .running")) == 3
    page.press(Keys.END)
    assert page.text("#story") == "Failed. AssertionError: /1 was fetched twice"


def test_back_restores_everything_and_step_retraces_the_choice(page):
    page.open(Player(race.program).html())
    page.press(Keys.RIGHT, Keys.RIGHT)
    before = page.text("main")
    page.press("2")
    chosen = page.text("main")
    page.press(Keys.LEFT)
    assert page.text("main") == before != chosen
    page.press(Keys.PAGE_DOWN)
    assert page.text("main") == chosen


def test_the_deadlock_can_be_reached_and_avoided(page):
    page.open(Player(philosophers.program).html())
    page.click(*philosophers.NAMES * 2)
    assert "Cycle: Plato → Hypatia → Confucius → Plato." in page.text("#story")
    assert page.texts("#waiting > div")[0] == "Plato for lock 'fork 1', held by Hypatia"
    assert len(page.texts("#timeline .stalled")) == 3
    page.press(Keys.HOME)
    page.click("Plato", "Plato", "Plato")
    page.press(Keys.END)
    assert page.text("#output").count("eats") == 3


def test_space_plays_and_pauses_and_b_finds_a_failure(page):
    page.open(Player(race.program).html())
    page.press(" ")
    WebDriverWait(page.browser, 20, 0.05).until(lambda _: page.text("#clock") != "Step 1 · 0s")
    page.press(" ")
    assert page.text("#play") == "Play"
    page.press(Keys.END, "b", Keys.END)
    assert page.text("#story").startswith("Failed.")


def owl_starts_late(scheduler):
    def take_both(first, second, nap):
        yield sleep(nap)
        with (yield first.acquire()), (yield second.acquire()):
            pass

    database, log = Lock("database"), Lock("log")
    scheduler.new_task(take_both(database, log, nap=0), "fox")
    scheduler.new_task(take_both(log, database, nap=5), "owl")


def test_a_steered_order_fits_its_panels_and_restart_forgets_it(page):
    page.open(Player(owl_starts_late).html())
    page.click("fox", "owl", "fox", "owl", "owl", "fox")
    assert page.text("#story").startswith("Deadlock.")
    assert len(page.texts("#waiting > div")) == 2
    assert page.ask("$('waiting').scrollHeight <= $('waiting').clientHeight + 1")
    page.press(Keys.HOME, Keys.END)
    assert page.text("#story").startswith("Finished, but nothing was checked.")


def test_b_opens_the_explorers_failure_at_its_first_step(page):
    page.open(Player(owl_starts_late).html())
    page.press(Keys.END, "b")
    assert page.text("#clock") == "Step 0 · 0s"
    assert page.text("#story").startswith("This order fails.")
    movers = page.ask("scenes.filter(scene => scene.move).map(scene => scene.move.task)")
    assert movers == [move.task for move in explore(owl_starts_late).failure.moves]


def test_a_timeout_can_be_made_to_run_out(page):
    def program(scheduler):
        def waiter():
            yield event.wait(timeout=5)

        def setter():
            yield sleep(1)
            event.set()

        event = Event()
        scheduler.new_task(waiter())
        scheduler.new_task(setter())

    page.open(Player(program).html())
    page.click("waiter", "time out waiter")
    page.press(Keys.END)
    assert page.text("#story").startswith("Timed out.")


def test_space_presses_the_button_that_has_the_focus(page):
    page.open(Player(race.program).html())
    page.ask("$('theme').focus()")
    page.press(" ")
    assert (page.ask("root.className"), page.text("#clock")) == ("dark", "Step 0 · 0s")


def test_a_late_sleeper_is_drawn_as_ready_and_no_labels_overprint(page):
    page.open(Player(blocking.program).html())
    page.press(Keys.END)
    edges = "[...document.querySelectorAll('%s')].map(e => e.getBoundingClientRect().right)"
    hog_ends = page.ask(edges % ".lane:nth-of-type(2) .running")[-1]
    assert pytest.approx(hog_ends, abs=1) in page.ask(edges % ".lane:nth-of-type(1) .ready")

    def naps():
        for _ in range(12):
            yield sleep(1234.125)

    page.open(Player(lambda scheduler: scheduler.new_task(naps())).html())
    page.press(Keys.END)
    boxes = page.ask("""[...document.querySelectorAll(".axis .bar")].filter(e => e.textContent).map(e => {
        const range = document.createRange();
        range.selectNodeContents(e);
        return [range.getBoundingClientRect().left, range.getBoundingClientRect().right];
    })""")  # noqa: E501
    assert len(boxes) > 2
    assert all(left[1] <= right[0] for left, right in pairwise(boxes))


def test_a_timelines_letters_stay_legible_in_a_zoomed_window(page):
    picture = Timeline({"a": [Span(0, 1, "running")]})._repr_html_()
    for window, column in (1280, 830), (853, 440):  # JupyterLab at 100% and at 150%.
        page.open(f'<div style="width:{column}px">{picture}</div>', width=window)
        svg = base64.b64decode(page.ask("document.images[0].currentSrc").partition(",")[2])
        drawn_for = int(re.search(rb'viewBox="0 0 (\d+)', svg)[1])
        assert 15 * page.ask("document.images[0].width") / drawn_for > 12


def test_time_passes_in_a_scene_of_its_own_and_a_sleeper_can_be_chosen(page):
    page.open(Player(sleepers.program).html())
    page.press(Keys.RIGHT * 3)
    assert (page.text("#clock"), len(page.texts("#waiting > div"))) == ("Step 3 · 0s", 3)
    page.press(Keys.RIGHT)
    assert page.text("#story") == "The clock moves on to 1s. sleeper-3 is ready again."
    page.press(Keys.LEFT)
    page.click("sleeper")
    assert page.text("#output .new") == "3.0s  awake after sleep(3)\n"


def test_a_blocking_call_and_a_failure_are_told(page):
    page.open(Player(blocking.program).html())
    page.press(Keys.RIGHT * 8)
    assert "hog ran from line 14, kept the thread for 4s, and finished" in page.text("#story")

    def fail():
        yield
        raise KeyError("oh")

    page.open(Player(lambda scheduler: scheduler.new_task(fail())).html())
    page.press(Keys.END)
    assert page.text("#story") == "Failed. KeyError: 'oh'"
    assert page.text(".row:has(.task.failed) .text") == 'raise KeyError("oh")fail'


@pytest.mark.parametrize("demo", ["race", "philosophers", "producer", "sleepers"])
def test_a_small_demo_fits_a_projector_at_every_step(page, demo):
    page.open(Player(DEMOS[demo].program).html())
    clipped, sizes, places = page.ask("""scenes.reduce(([clipped, sizes, places], _, n) => {
        show(n);
        const panels = [document.documentElement, ...document.querySelectorAll("#story, .scrolls:not(#output)")];
        return [
            [...clipped, ...panels.filter(e => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1).map(e => e.id)],
            [...sizes, ...["source", "variables"].map(id => parseFloat(getComputedStyle($(id)).fontSize))],
            [...places, $("source").lastChild.offsetTop],
        ];
    }, [[], [], []])""")  # noqa: E501
    assert clipped == []
    assert min(sizes) >= 16
    assert len(set(places)) == 1


def test_the_programs_text_stays_text(page):
    def task(value):
        print(value)
        yield sleep(1)  # </script><b>
        raise ValueError(value)

    player = Player(lambda scheduler: scheduler.new_task(task(HOSTILE), HOSTILE), title=HOSTILE)
    page.open(player._repr_html_())
    page.browser.switch_to.frame(0)
    page.browser.find_element(By.ID, "step").click()
    page.press(Keys.END)
    assert page.ask("document.title") == page.text("h1") == page.text("#output").strip() == HOSTILE
    assert "# </script><b>" in page.text("#source")
    assert page.texts("main img, main script") == []


def test_in_a_notebook_it_follows_the_theme_and_two_players_keep_apart(page):
    cell = Player(race.program)._repr_html_()
    page.open(f'<body data-jp-theme-light="false">{cell}{cell}')
    assert page.texts("img") == []
    page.browser.switch_to.frame(1)
    page.click("owl")
    assert page.ask("document.documentElement.className") == "framed dark"
    page.ask("parent.document.body.dataset.jpThemeLight = 'true'")
    assert page.ask("document.documentElement.className") == "framed"
    assert (
        page.ask("parent.frames[0].document.querySelector('#clock').textContent") == "Step 0 · 0s"
    )


def test_where_scripts_do_not_run_there_is_a_still_picture(page):
    player = Player(race.program)
    page.browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        for html in player.html(), player._repr_html_():
            page.open(html)
            assert page.browser.find_element(By.TAG_NAME, "img").size["width"] == 960
    finally:
        page.browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})


def test_nothing_is_cut_off_in_a_narrow_window(page):
    picture = Timeline({"a": [Span(0, 1, "running")]})
    bare = re.sub(' (style|width)="[^"]*"', "", picture._repr_html_())  # As JupyterLab shows SVG.
    for html in picture._repr_html_(), picture.svg(), bare, Player(philosophers.program).html():
        page.open(f"<!doctype html>{html}", width=400)
        assert page.ask("document.documentElement.scrollWidth") <= 400
