"""The same pages in plain Chromium and through the crawler: what servers get, and pages show."""

import itertools
import shutil
from pathlib import Path

import pytest

from tests.render.oracle import cases
from tests.render.oracle.plain import shown_in_chromium
from tests.render.oracle.sites import Secrets, Sites
from tornado_crawl import crawl

#: More cases would have more cookies than Chromium keeps for a site.
_BATCH = 14
_SHELL, _WHOLE = "chromium-headless-shell", "chromium"
#: The browser, and how the crawl has its session: by a header alone, a file or a form. The sample
#: takes the first three, and its last batch is short, since a whole browser is slow.
_SETUPS = [(_SHELL, "file"), (_SHELL, "form"), (_WHOLE, "")]
_SETUPS += [(_SHELL, ""), (_WHOLE, "file"), (_WHOLE, "form")]
_MANUAL = Path(__file__).parents[3] / "docs/rendering.md"


def pytest_generate_tests(metafunc):
    chosen = cases.matrix() if metafunc.config.getoption("--whole-matrix") else cases.sample()
    chosen.sort(key=lambda case: case.how == "image")  # only their batches need pictures
    batches = [chosen[start : start + _BATCH] for start in range(0, len(chosen), _BATCH)]
    rows = [
        (batch, *setup) for batch, setup in zip(batches, itertools.cycle(_SETUPS), strict=False)
    ]
    ids = [f"{batch[0].number}-{program}-{session}" for batch, program, session in rows]
    metafunc.parametrize(("batch", "program", "session"), rows, ids=ids)


def deliberate(difference):
    """A difference is allowed only if the manual lists it, with its reason."""
    assert f"\n| {difference}" in _MANUAL.read_text(), difference
    return True


def crawled(sites, batch, program, session):
    options = {"header": "X-Secret: 1", "client_cert": "me.pem", "ca_file": "ca.pem"}
    if session == "file":
        Path("cookies.txt").write_text(f"{cases.HOSTS['HOME']}\tFALSE\t/other\tFALSE\t0\tid\t1")
        options["cookies"] = "cookies.txt"
    elif session == "form":
        options |= {"login": f"{sites.origins['HOME']}/login", "form": {"u": "ada", "p": "pass-1"}}
    if any(case.how == "image" for case in batch):
        options["screenshots"] = "pictures"  # for which images are fetched
    records = crawl(
        [sites.entry(case) for case in batch],
        **options,
        browser=program,
        render_all=True,
        allow_private=True,
        depth=0,
        field={"result": "#result"},
    )
    return {int(r.url.split("/")[3]): r for r in records if r.url.endswith("/page")}


def expected_secrets(case, note):
    """They go to HOME with what Chromium takes for same-site, unless another site redirected it."""
    stem = note.seen.name.partition(".")[0]
    before = case.way if stem == "ask" else case.way[: int(stem[3:])] if "hop" in stem else ()
    is_own = note.seen.host == "HOME" and cases.MEMBER in note.seen.cookies and "ADS" not in before
    return Secrets(is_own, is_own)


def differences(case, shown, theirs, record, ours):
    if case.asker == "pop-up" and deliberate("Pop-ups"):
        if any(note.seen.name.startswith(("layer", "hop", "ask")) for note in ours):
            yield "a pop-up made a request"
        return
    if case.how == "beacon" and deliberate("Beacons"):
        if any(note.seen.name.startswith(("hop", "ask")) for note in ours):
            yield "a beacon was sent"
        return
    if (record.fields.get("result"), record.rendered) != (shown, "settled"):
        yield f"Chromium shows {shown}\n  and we {record.fields} ({record.rendered})"
    wanted = sorted((note.seen, expected_secrets(case, note)) for note in theirs)
    sent = sorted((note.seen, note.secrets) for note in ours)
    if sent != wanted:
        yield from (f"only Chromium sent {each}" for each in wanted if each not in sent)
        yield from (f"only we sent {each}" for each in sent if each not in wanted)
        yield f"{len(wanted)} requests in Chromium, and {len(sent)} of ours"
    marks = {note.seen: note.fetch_site for note in ours}
    for note in theirs:
        is_at_risk = note.fetch_site == "cross-site" and note.seen.cookies
        if is_at_risk and marks.get(note.seen) != "cross-site":
            yield f"not marked as cross-site: {note.seen}"


@pytest.mark.slow
def test_a_page_gets_what_it_would_in_chromium(serve, batch, program, session):
    if not (shutil.which(program) and shutil.which("chromedriver")):
        pytest.skip(f"needs {program} and chromedriver")
    sites = Sites(batch)
    try:
        shown = shown_in_chromium(program, map(sites.entry, batch))
        theirs = sites.take_notes()
        sites.ask_for_certificates()
        records = crawled(sites, batch, program, session)
        ours = sites.take_notes()
    finally:
        sites.stop()
    found = [
        f"{case}: {difference}"
        for case, result in zip(batch, shown, strict=True)
        for difference in differences(case, result, theirs[case], records[case.number], ours[case])
    ]
    assert not found, "\n".join(found)
