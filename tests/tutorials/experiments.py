"""Everything that a lesson says to try, and what must come of it."""

from typing import NamedTuple

from .answers import SOLUTIONS


class Experiment(NamedTuple):
    """`words` are from a **Try it** paragraph. What the cells then show must match `result`.

    `cells` are each some code for a new cell, or words that find one of the lesson's cells,
    followed by pairs of old and new text. The lesson's own cells are run again afterwards.
    """

    lesson: int
    words: str
    cells: list[str | tuple[str, ...]]
    result: str


def clicks(program, *names):
    """The clicks must be on offer in the player. Show where they lead."""
    return f"""
from greenlet_sched import Stepper
from greenlet_sched.player.recording import Recording
from greenlet_sched.player.replay import Move
states, number = Recording({program}, []).states, 0
for name in {names}:
    _, number = states[number].moves[Move(name)]
Stepper({program}, map(Move, {names})).run()
"""


CSV = 'output="shop.csv", overwrite=True'
IN_A_SCRATCH_FOLDER = """
import os, course.network
here = os.getcwd()
os.chdir(course.network.scratch_file("shop.csv").parent)
"""
SHOW_CSV = 'print(open("shop.csv", encoding="utf-8").read()); os.chdir(here)'
CLAIM = ("yield site.fetch(url)\n            seen.add(url)", "seen.add(url); yield site.fetch(url)")

EXPERIMENTS = [
    Experiment(1, "100 to 50", [("await crawl_a", "100", "50")], r"\b[34]\d\d pages in"),
    Experiment(
        1,
        "Write `next(task)`",
        [("def listener", 'task.send("<h1>Home</h1>")', "next(task)")],
        "I received None",
    ),
    Experiment(
        2,
        "three times in a",
        [clicks("program", "up", "up", "up", "down")],
        r"(?s)Blastoff!.*Finished",
    ),
    Experiment(
        3,
        "real `time.sleep(3)`",
        [("def hog", "block(3)", "time.sleep(3)", "hog())", "hog(), clock=RealClock())")],
        r"(?s)tick at (4\.[5-9]|[5-9]|\d\d).*hog \|[^|]*#{10}",
    ),
    Experiment(5, "9 to 100", [("Nine workers", ", 9", ", 100")], "13 requests in 3.0 seconds"),
    Experiment(6, "mean streak", [clicks("program", "fox", "owl", "owl")], "/1 was fetched twice"),
    Experiment(6, "86400", [("def sleepy_worker", "60", "86400")], "(?s)FAILED.*is late"),
    Experiment(
        6,
        "same repair",
        [("def worker", *CLAIM), ("explore(program)",), ("def sleepy_worker",)],
        "(?s)^PASSED.*PASSED",
    ),
    Experiment(
        7,
        "get stuck",
        [clicks("program", "fox", "owl", "fox", "owl", "owl")],
        "Cycle: fox -> owl -> fox",
    ),
    Experiment(
        9, "Let hen ask", [("selector, sockets", '["owl"]', '["hen"]')], r"^after .*hen can"
    ),
    Experiment(9, "20 to 100", [("def get(", "range(20)", "range(100)")], "100 pages in"),
    Experiment(
        9,
        "await crawl([site], client, limit=30)",
        ["await crawl([site], client, limit=30)"],
        r"(?s)^The Slow River Almanac.{,2000}<a log of 2\d requests>$",
    ),
    Experiment(
        9,
        "await asyncio.to_thread(time.sleep, 0.3)",
        [
            ("def hog", "time.sleep(0.3)", "await asyncio.to_thread(time.sleep, 0.3)"),
            "print('holds:', [hold for hold in report.holds if 'sleep' in hold.line.code])",
        ],
        r"holds: \[\]",
    ),
    Experiment(10, "`workers=100`", [("workers=8", "workers=8", "workers=100")], "20 pages in"),
    Experiment(
        10,
        CSV,
        [
            IN_A_SCRATCH_FOLDER,
            *[("wanted = ", "field=wanted", f"field=wanted, {CSV}")] * 2,
            SHOW_CSV,
        ],
        r"name,price\n(.*no\. \d,€.*\n){3}",
    ),
    Experiment(
        12,
        "Two rows are left",
        [SOLUTIONS["shrink"][1], ("picture(shrink",)],
        "fails with 2 keys",
    ),
    Experiment(
        12,
        "watch the clock jump",
        [SOLUTIONS["earliest_request"][1], ("mended =",)],
        r"(?s)-> 429.*seed \d+: no problems",
    ),
    # Not in the text, but learners do these.
    Experiment(
        7,
        "",
        [
            ("def take_both", "take_both(log, database", "take_both(database, log"),
            ("explore(program)",),
        ],
        "No deadlock and no crash.*was exhaustive",
    ),
    Experiment(
        9,
        "",
        [
            ("start_practice_site(",),
            "print(articles[0].startswith(site))",
            ("slow_picture =",),
        ],
        "(?s)^True.*the default client",
    ),
    Experiment(
        9,
        "",
        ["AsyncHTTPClient().close()", ("hopeful =",), "print(AsyncHTTPClient().max_clients)"],
        "^10 True\n10\n$",
    ),
    Experiment(
        11,
        "",
        [
            """
def clumsy(results):
    results.put(misspelt)
results = SharedQueue()
try:
    Process(clumsy, results)
    results.get()
except Exception as error:
    print(error)
"""
        ],
        r"(?s)A process failed.*results.put\(misspelt\).*NameError",
    ),
]
