import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenlet_sched import (
    Deadlock,
    Lock,
    Mistake,
    SimulatedSite,
    Span,
    TaskScheduler,
    Timeline,
    draw,
    gather,
    sleep,
)
from greenlet_sched.pictures.timeline import LOOKS, MAX_BARS, MAX_LANES

from .helpers import nap, run

spans = st.builds(
    lambda start, length, state, label: Span(start / 100, (start + length) / 100, state, label),
    st.integers(0, 10**6),
    st.integers(0, 10**6),
    st.sampled_from(list(LOOKS)),
    st.text(st.characters()),
)


def test_a_run_by_step():
    assert draw(run(nap(0), nap(1)), by="step").text().splitlines() == [
        "  nap |###...###   |",
        "nap-2 |...###---###|",
        "       0    4 steps",
        "       # running   - sleeping   . ready",
    ]


def test_a_run_by_time_keeps_its_instants_of_running():
    picture = draw(run(nap(2)))
    assert picture.lanes == {
        "nap": [Span(0, 0, "running"), Span(0, 2, "sleeping", "sleep(2)"), Span(2, 2, "running")]
    }
    assert picture.text(width=8).startswith("nap |#------#|")
    assert draw(run(nap(2)), until=4).text(width=8).startswith("nap |#---#   |")


def test_waiting_for_the_network_differs_from_waiting_for_a_task():
    lanes = draw(run(gather(SimulatedSite().fetch("/")))).text(width=6).splitlines()
    assert lanes[:2] == ["gather |#~~~~#|", " fetch |#====#|"]


def test_drawing_needs_a_trace():
    with pytest.raises(Mistake, match="trace=True"):
        draw(TaskScheduler())


@given(
    st.dictionaries(st.text(st.characters()), st.lists(spans, max_size=12), max_size=3), st.text()
)
def test_any_data_gives_well_formed_svg_and_harmless_text(lanes, title):
    picture = Timeline(lanes, title, legend={"blocked": title})
    root = ElementTree.fromstring(picture.svg().encode())
    assert {node.tag.partition("}")[2] for node in root.iter()} <= {"svg", "rect", "text", "title"}
    assert all(line.isprintable() for line in picture.text(width=8).split("\n"))


def test_markup_stays_text(tmp_path):
    markup = '<script a="1">&'
    Timeline({markup: [Span(0, 1, "blocked", markup)]}, markup).save(tmp_path / "run.svg")
    assert list(ElementTree.parse(tmp_path / "run.svg").getroot().itertext()).count(markup) == 4


def test_a_huge_run_makes_a_bounded_picture_that_says_so():
    lane = [Span(n, n + 1, "blocked" if n // 6 % 2 else "ready", "/page") for n in range(300)]
    svg = Timeline({f"worker {n}": lane for n in range(1000)}).svg()
    assert MAX_BARS / 2 < svg.count("<rect") < MAX_BARS + 20
    assert f"({MAX_LANES} of 1000 lanes)" in svg


def test_a_crowded_lane_shows_its_main_states_and_its_gaps():
    lane = [Span(n, n + 1, "ready" if n % 5 == 0 else "blocked") for n in range(200)]
    lane += [Span(n, n + 1, "sleeping") for n in range(300, 400)]
    assert Timeline({"a": lane}).text(width=8).startswith("a |====  --|")


def texts(picture):
    return [node.text for node in ElementTree.fromstring(picture.svg()) if "text" in node.tag]


def test_a_long_label_is_shortened_to_its_ends():
    path = "/articles/" + "long-" * 30 + "73000.htm"
    picture = Timeline({"a": [Span(0, 1, "blocked", path)]}, until=4)
    assert any(re.fullmatch("/articles/.*….*-73000.htm", text or "") for text in texts(picture))
    assert f"<title>{path}</title>" in picture.svg()


def test_the_legend_names_further_kinds_of_span():
    legend = {kind: f"idle, because of the option --{kind}" for kind in "abcdef"}
    picture = Timeline({"w": [Span(n, n + 1, k) for n, k in enumerate(legend)]}, legend=legend)
    lane, _, key = picture.text(width=6).splitlines()
    for letter, words in zip(lane[3:9], legend.values(), strict=True):
        assert key.count(f"{letter} idle") == key.count(f"{letter} {words}") == 1
    root = ElementTree.fromstring(picture.svg())
    _, _, width, height = map(float, root.get("viewBox").split())
    for node in root:
        if node.text in legend.values():
            assert float(node.get("x")) + 9 * len(node.text) < width
            assert float(node.get("y")) < height


def test_a_kind_that_nobody_named_is_refused():
    with pytest.raises(ValueError, match="'runing' is none of"):
        Timeline({"w": [Span(0, 1, "runing")]})
    with pytest.raises(ValueError, match="at most 6"):
        Timeline({}, legend=dict.fromkeys("abcdefg", ""))


@pytest.mark.parametrize("by", ["step", "time", None])
@pytest.mark.parametrize("pause", [0, 1])
def test_a_deadlock_shows_every_task_blocked(by, pause):
    def take(first, second):
        yield first.acquire()
        yield sleep(pause)
        yield second.acquire()

    scheduler, a, b = TaskScheduler(trace=True), Lock("a"), Lock("b")
    scheduler.new_task(take(a, b))
    scheduler.new_task(take(b, a))
    with pytest.raises(Deadlock):
        scheduler.run()
    assert draw(scheduler, by).text().count("~~~~|") == 2
