"""Rows accumulate across `--next`, `--click` and `--scroll`, once each and in order."""

from random import Random

import pytest

from tests.render.support import PROSE, data, render, shell
from tests.support import cli, read_jsonl, reply
from tornado_crawl.render.rows import Content, Glance, Row, Rows

EACH = {"each": "li", "field": {"text": "::text"}}
TEXTS = [f"Row {n}" for n in range(20)]
TEXTS[4:7] = TEXTS[9:12] = ["Alike"] * 3


def texts(record):
    return [item["text"] for item in record.items]


def glance(shown):
    """`shown` has each row's element, place and text."""
    rows = [
        Row(number, "/ul/li", None, 0, 20 * place, 20, False, Content(f"{text},", f"\n{text}\n"))
        for number, place, text in shown
    ]
    return {"top": Glance(rows, 0, 0)}


@pytest.mark.parametrize("elements", ["kept", "recycled", "drawn anew"])
@pytest.mark.parametrize("move", ["scroll", "turn"])
def test_any_list_is_put_together_again(move, elements):
    for seed in range(150):
        chance, rows = Random(seed), Rows(move == "scroll")
        size, count = chance.randint(3, 9), chance.randint(10, 60)
        truth = [chance.choice(["alike", "alike", "similar", f"r{n}"]) for n in range(count)]
        if move == "turn":  # a page that equals another is the end, so none does
            truth = [f"p{n}" if n % size == seed % 3 else text for n, text in enumerate(truth)]
            truth[-1] = "last"
        start = glances = 0
        while True:
            places = range(start, min(start + size, count))
            number = {"kept": lambda n: n, "recycled": lambda n: n % size}.get(elements)  # noqa: B023
            shown = [
                (
                    number(n) if number else 1000 * glances + n,
                    n - start * (move == "turn"),
                    truth[n],
                )
                for n in places
            ]
            rows.add(glance(shown), move if glances else "click")
            if places.stop == count:
                break
            start += size if move == "turn" else chance.randint(0, size - 1)
            glances += 1
        assert rows.written_into("<!--row 0-->" * len(shown), True) == ",".join([*truth, ""]), seed


def test_rows_are_known_by_their_elements_when_their_places_shift():
    """Tabulator's do, as it corrects the space that stands for the rows above."""
    for seed in range(150):
        chance, rows = Random(seed), Rows(scrolls=True)
        truth = [chance.choice(["alike", "alike", f"r{n}"]) for n in range(60)]
        for start in range(0, 49, 8):
            shift = chance.randint(-2, 2)
            shown = [(n, n + shift, truth[n]) for n in range(start, start + 12)]
            rows.add(glance(shown), "scroll")
        assert rows.written_into("<!--row 0-->", True) == ",".join([*truth, ""]), seed


def test_the_spare_elements_of_a_recycling_list_are_no_rows():
    """vue-virtual-scroller keeps them far above its top, with the rows that they had last."""
    for seed in range(50):
        chance, rows, held = Random(seed), Rows(scrolls=True), list(range(12))
        for start in (0, 5, 10, 15, 22, 13, 21):
            shown = range(start, min(start + 12, 30))
            free = [element for element, n in enumerate(held) if n not in shown]
            chance.shuffle(free)
            for n in set(shown) - set(held):
                held[free.pop()] = n
            seen = glance((e, n if n in shown else -50_000, f"r{n}") for e, n in enumerate(held))
            for row in seen["top"].rows:
                row.is_placed = True
            rows.add(seen, "scroll")
        assert rows.written_into("<!--row 0-->", True) == "".join(f"r{n}," for n in range(30))


def pager(draw, last="next.disabled = n + 5 >= all.length", rows=TEXTS):
    code = (
        f"const all = {rows}, item = text => `<li>${{text}}</li>`; let n = -5;"
        f"(next.onclick = () => {{ n += 5; const rows = all.slice(n, n + 5); {draw}; {last} }})()"
    )
    return shell(code, "<ul id=list></ul><b id=info></b><button id=next>Next</button>")


REPLACE = "list.innerHTML = rows.map(item).join('')"
PAGERS = {
    "replaces": pager(REPLACE),
    "appends": pager("list.innerHTML += rows.map(item).join('')"),
    "refills": pager(
        "list.innerHTML ||= item('').repeat(5);"
        "[...list.children].forEach((li, i) => rows[i] ? li.textContent = rows[i] : li.remove())"
    ),
    "goes": pager(REPLACE, "n + 5 >= all.length && next.remove()"),
    "stays": pager(f"if (rows.length) {REPLACE}", "info.textContent = n"),
    "ends empty": pager(REPLACE, ""),
    "goes round": pager(REPLACE, "if (n + 5 >= all.length) n = -5"),
    "is slow": pager(f"setTimeout(() => {REPLACE}, 4000); setInterval(() => {{}}, 500)"),
}


@pytest.mark.parametrize(
    "kind", [pytest.param(k, marks=[pytest.mark.long] * bool(n)) for n, k in enumerate(PAGERS)]
)
def test_next_clicks_until_it_brings_nothing_new(serve, kind):
    record = render(serve({"/": PAGERS[kind]}), "/", render=True, next="#next", **EACH)["/"]
    assert (texts(record), record.rendered) == (TEXTS, "settled")


@pytest.mark.long
def test_a_listing_in_the_frame_of_a_page_without_scripts(serve):
    site = serve({"/": "<iframe src=/rows height=300></iframe>", "/rows": PAGERS["replaces"]})
    assert texts(render(site, "/", render=True, next="#next", **EACH)["/"]) == TEXTS


@pytest.mark.long
def test_a_page_of_rows_that_are_all_alike_is_no_end(serve):
    rows = ["In stock"] * 15 + ["Sold"]
    site = serve({"/": pager(f"{REPLACE}; info.textContent = n", rows=rows)})
    assert texts(render(site, "/", next="#next", **EACH)["/"]) == rows


@pytest.mark.long
@pytest.mark.parametrize("option", ["next", "click"])
@pytest.mark.parametrize(
    "control", ["<button id=go name=n value={}>", "<b id=go onclick=location='?{}'>"]
)
def test_a_control_may_post_a_form_back_or_set_the_location(serve, option, control):
    def listing(request):
        n = int(request.body[2:] or request.path[2:] or 0)
        rows = "".join(f"<li>{text}" for text in TEXTS[n : n + 5])
        more = control.format(n + 5) + "Next" if n + 5 < len(TEXTS) else ""
        request.answer(f"<ul>{rows}</ul><form method=post>{more}</form>")

    site = serve({}, listing)
    record = render(site, "/", render=True, **{option: "#go"}, **EACH)["/"]
    assert (texts(record), sum(site.hits.values())) == (TEXTS, 4)


@pytest.mark.long
def test_a_page_that_fails_to_come_leaves_the_run_cut_short(serve):
    draw = f"get('/' + n).then(() => {REPLACE})"
    site = serve({"/": pager(draw), "/10": reply(status=403)}, data(1))
    job = (
        site.url,
        "--render",
        "--next=#next",
        "--each=li",
        "--field=text=::text",
        "-o",
        "a.jsonl",
    )
    assert f"could not load more from {site.url}10 (HTTP 403)" in cli(*job, status=3).stderr
    assert len(read_jsonl("a.jsonl")[0]["items"]) == 10
    del site.routes["/10"]
    cli(*job)
    assert len(read_jsonl("a.jsonl")[0]["items"]) == len(TEXTS)


MANY = [f"Row {n % 9 // 3}" for n in range(300)]
VIRTUAL = (
    f"const all = {MANY}; (SCROLLER.onscroll = () => {{ const first = TOP / 30 | 0;"
    "list.innerHTML = all.slice(first, first + 30).map((text, i) => `<li style='position: absolute;"
    " height: 30px; top: ${30 * (first + i)}px'>${text}</li>`).reverse().join('') })()"
)
TALL = f"<ul id=list style='position: relative; margin: 0; height: {30 * len(MANY)}px'></ul>"
IN_A_BOX = shell(
    VIRTUAL.replace("SCROLLER", "box").replace("TOP", "box.scrollTop"),
    f"{PROSE}<div id=box style='height: 300px; overflow: auto; margin: 900px 0'>{TALL}</div>",
)


@pytest.mark.long
@pytest.mark.parametrize("path", ["/box", "/window", "/frame"])
def test_a_virtual_list_of_rows_that_look_alike(serve, path):
    window = shell(VIRTUAL.replace("SCROLLER", "window").replace("TOP", "scrollY"), TALL)
    site = serve({"/box": IN_A_BOX, "/window": window, "/frame": "<iframe src=/box height=500>"})
    record = render(site, path, scroll=True, **EACH)[path]
    assert (texts(record), record.rendered) == (MANY, "settled")


NUMBERED = (
    "const rows = new Map(); (box.onscroll = () => {"
    "const top = box.scrollTop / 30 | 0, first = Math.max(0, top - BEHIND), end = top + 20;"
    "rows.forEach((li, n) => (n < first || n >= end) && li.remove(rows.delete(n)));"
    "for (let n = first; n < Math.min(end, 300); n++) { if (!rows.has(n)) {"
    " rows.set(n, list.appendChild(document.createElement('li'))).get(n).dataset.index = n;"
    " rows.get(n).style = `position: absolute; height: 30px; top: ${30 * n}px` }"
    " rows.get(n).textContent = TEXT } })()"
)


@pytest.mark.long
@pytest.mark.parametrize(
    ("behind", "text"),
    [
        ("10", "n"),
        ("(top < 100 ? 10 : 0)", "n"),
        ("10", "n > 100 && n < 290 && n >= top + 10 ? 'Wait' : n"),
    ],
    ids=["steady", "keeps fewer later", "has stand-ins below the screen"],
)
def test_a_numbered_list_is_leapt_through_only_while_no_row_is_missed(serve, behind, text):
    box = f"<div id=box style='height: 300px; overflow: auto'>{TALL}</div>"
    site = serve({"/": shell(NUMBERED.replace("BEHIND", behind).replace("TEXT", text), box)})
    assert texts(render(site, "/", scroll=True, **EACH)["/"]) == [str(n) for n in range(300)]


FITTED = (
    "const rows = new Map(), draw = () => {"
    "const first = box.scrollTop / 30 | 0, end = Math.min(first + box.clientHeight / 30 + 2, 700);"
    "rows.forEach((li, n) => (n < first || n >= end) && li.remove(rows.delete(n)));"
    "for (let n = first; n < end; n++) { let li = rows.get(n); if (!li) {"
    " rows.set(n, li = list.appendChild(document.createElement('li'))); li.dataset.index = n;"
    " li.style = `position: absolute; height: 30px; top: ${30 * n}px`; li.append('Wait'); ONCE }"
    " EACH } document.title = Math.max(+document.title || 0, rows.size) };"
    "box.onscroll = draw; new ResizeObserver(draw).observe(box)"
)


@pytest.mark.long
@pytest.mark.parametrize(
    ("once", "each"),
    [
        ("li.textContent = n", ""),
        ("", "if (n < 300 || li.getBoundingClientRect().top < innerHeight) li.textContent = n"),
        (
            "(late = () => setTimeout(() => li.textContent = n, 500), n > end - 9)"
            " ? li.textContent = n : setTimeout(late, 20 * (n % 200))",
            "",
        ),
    ],
    ids=["at once", "in the window", "by many timers"],
)
def test_a_box_that_is_made_taller_leaves_no_row_unfilled(serve, once, each):
    tall = "<ul id=list style='position: relative; margin: 0; height: 21000px'></ul>"
    box = f"<div id=box style='height: 300px; overflow: auto'>{tall}</div>"
    site = serve({"/": shell(FITTED.replace("ONCE", once).replace("EACH", each), box)})
    record = render(site, "/", scroll=True, **EACH)["/"]
    assert texts(record) == [str(n) for n in range(700)]
    assert int(record.title) > 100  # the most rows that it has had at once


LOAD = (
    "let n = 0; const more = () => get('/rows').then(() => n < 20 && show([1, 2, 3, 4, 5]"
    ".map(() => `<li style='height: 200px'>${++n}</li>`).join(''))); more();"
)


@pytest.mark.long
@pytest.mark.parametrize(
    "watch",
    [
        "onscroll = () => Math.abs(end.getBoundingClientRect().top - 400) < 400 && more()",
        "onload = () => new IntersectionObserver(e => e[0].isIntersecting && more()).observe(end)",
    ],
)
def test_a_list_that_ends_above_a_tall_footer(serve, watch):
    page = shell(LOAD + watch) + "<p id=end>.</p><footer style='height: 1200px'></footer>"
    record = render(serve({"/": page}, data(1)), "/", scroll=True, **EACH)["/"]
    assert (texts(record), record.rendered) == ([str(n + 1) for n in range(20)], "settled")


@pytest.mark.long
@pytest.mark.parametrize("click", ["#agree, #more", ["#more", "#agree"]])
def test_a_consent_button_and_more(serve, click):
    controls = (
        "<button id=more onclick='window.agree || more()'>More</button><div style='position: fixed;"
        " inset: 0'><button id=agree onclick=parentNode.remove()>Agree</button></div>"
    )
    site = serve(
        {"/": shell(LOAD.replace("more", "load")) + controls.replace("more()", "load()")}, data(1)
    )
    assert len(render(site, "/", click=click, **EACH)["/"].items) == 20


@pytest.mark.long
def test_what_a_click_has_opened_stays_open_and_a_typo_is_told(serve):
    toggle = "onclick = ({target: b}) => b.nextSibling ? b.nextSibling.remove() : b.after(' open')"
    site = serve({"/": shell(toggle, "".join(f"<li><b>{name}</b></li>" for name in "xyz"))})
    job = ("--click=b", "--click=.typo", "--each=li", "--field=text=li", "-o", "out.jsonl")
    assert "--click finds nothing to click at .typo" in cli(site.url, *job).stderr
    assert [item["text"] for item in read_jsonl("out.jsonl")[0]["items"]] == [
        f"{n} open" for n in "xyz"
    ]
