import json
import os
import re
import subprocess
from pathlib import Path

from tests.support import cli
from tornado_crawl.extract.fields import Content
from tornado_crawl.inspect.listings import find_lists
from tornado_crawl.model.messages import Response
from tornado_crawl.parsing.html import Html

URL = "http://shop.test/list"
BIRDS = ("Arctic tern", "Barn owl", "Common swift", "Dipper", "Eider duck", "Fieldfare")
MENU = "".join(f'<li><a href="/topic/{n}">Topic number {n}</a></li>' for n in range(25))


def framed(body):
    """Return a page with a menu and a footer that are longer than most lists."""
    return (
        f'<!doctype html><html lang="en"><title>Birds</title><nav><ul>{MENU}</ul></nav>'
        f"<main>{body}</main><footer><ul>{MENU}</ul></footer>"
    )


def rows_of(template, names=BIRDS, start=1):
    return "".join(template.format(n=n, name=name) for n, name in enumerate(names, start))


def parsed(body, frame=framed):
    response = Response(200, "", frame(body).encode(), "text/html; charset=utf-8")
    return Content(URL, response, Html(URL, response))


def json_answer(data):
    return Response(200, "", json.dumps(data).encode(), "application/json")


def main_list(body):
    """Return the first proposal for a page, and its rows."""
    proposal = next(find_lists(source := parsed(body)))
    return proposal, proposal.rows(source)


def commands_in(report):
    """Return the arguments of each printed command, as a real shell splits them."""
    program = Path("bin/tornado-crawl").absolute()
    program.parent.mkdir(exist_ok=True)
    program.write_text("#!/bin/sh\nprintf '%s\\0' \"$@\"\n")
    program.chmod(0o755)
    env = {"PATH": f"{program.parent}:{os.defpath}"}
    return [
        subprocess.run(["sh", "-c", command], env=env, capture_output=True, check=True)
        .stdout.decode()
        .split("\0")[:-1]
        for command in re.findall(r"^tornado-crawl (?:.*\\\n)*.*", report, re.M)
    ]


def rows_from(*arguments, **options):
    out = cli(*arguments, "--format", "jsonl", **options).stdout
    return [json.loads(line) for line in out.split("\n") if line]


def assert_shown(report, rows):
    """The report has the name of each column, and the start of each of the first row's values."""
    for name, value in rows[0].items():
        assert re.search(rf"(?m)(^|  ){re.escape(name)}( |$)", report), name
        if value and not isinstance(value, list):
            assert re.sub(r"^http://[^/]+", "", str(value))[:25] in report, value
