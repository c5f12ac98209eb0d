"""A check's findings as bytes: text, JSON Lines, CSV and JUnit XML."""

from collections.abc import Callable
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tornado_crawl.audit.check import Check, Finding, Mention
from tornado_crawl.model.errors import UsageError
from tornado_crawl.outputs.formats import EXTENSIONS, csv_table, json_lines, text_lines
from tornado_crawl.terminal import printable

#: How a file that a check has written starts: as text, JSON Lines, CSV or JUnit XML.
SIGNATURE = (
    rb'\A(?:(?:Broken|Could not verify): .* \(.*\)\r?\n    |\{"url":".*","verdict":"'
    rb"|\xef\xbb\xbfurl,verdict,reason,linked_from,text|The check is incomplete: )"
    rb'|<testsuite .*"tornado-crawl check"'
)
_HEADINGS = {"broken": "Broken", "unverified": "Could not verify"}


def incomplete(check: Check) -> list[str]:
    return [f"The check is incomplete: {shortfall}." for shortfall in check.shortfalls]


def as_text(check: Check, is_file: bool) -> bytes:
    blocks = [
        [f"{_HEADINGS[f.verdict]}: {f.url} ({f.reason})", *(f"    {line}" for line in _sources(f))]
        for f in check.findings
    ]
    return b"\n".join(text_lines(lines) for lines in [*blocks, incomplete(check)] if lines)


def _sources(finding: Finding) -> list[str]:
    lines = [
        f"on {s.url}{f':{s.line}' if s.line else ''}" + (f' as "{s.text}"' if s.text else "")
        for s in finding.linked_from
    ]
    return lines or ["a start URL"]


def _rows(check: Check) -> list[Finding]:
    """Where there are only rows, the site itself is unverified if the check is incomplete."""
    site = check.coverage.folder or next(iter(check.verdicts.starts), "")
    return [*(Finding(site, "unverified", why, []) for why in incomplete(check)), *check.findings]


def as_jsonl(check: Check, is_file: bool) -> bytes:
    return json_lines(_rows(check))


def as_csv(check: Check, is_file: bool) -> bytes:
    """A row for each page that makes the link. Only a folder's have lines."""
    width = 6 if check.coverage.folder else 5
    rows = [
        (f.url, f.verdict, f.reason, source.url, source.text, source.line or "")[:width]
        for f in _rows(check)
        for source in f.linked_from or [Mention("", "")]
    ]
    columns = ("url", "verdict", "reason", "linked_from", "text", "line")
    return csv_table(columns[:width], rows, is_file)


def as_junit(check: Check, is_file: bool) -> bytes:
    """A broken link is a failed test, and an unverified one is skipped."""
    counts = {
        "tests": str(len(check.findings) + 1),
        "failures": str(check.count("broken") + bool(check.shortfalls)),
        "errors": "0",
        "skipped": str(check.count("unverified")),
    }
    root = Element("testsuites", counts)
    suite = SubElement(root, "testsuite", counts, name="tornado-crawl check")
    # CI systems take a report without tests for an error, so the run itself is one.
    run = SubElement(suite, "testcase", classname="links", name="the check ran")
    if check.shortfalls:
        SubElement(run, "failure", message=" ".join(incomplete(check)))
    for finding in check.findings:
        case = SubElement(suite, "testcase", classname="links", name=_for_xml(finding.url))
        if finding.linked_from and (first := finding.linked_from[0]).line:
            case.attrib |= {"file": _for_xml(first.url), "line": str(first.line)}
        tag = "failure" if finding.verdict == "broken" else "skipped"
        detail = SubElement(case, tag, message=_for_xml(finding.reason))
        detail.text = "\n".join(map(_for_xml, _sources(finding)))
    indent(root)
    document: bytes = tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def _for_xml(text: str) -> str:
    """XML has no way to write control characters, nor these two."""
    return printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")


Writer = Callable[[Check, bool], bytes]
WRITERS: dict[str, Writer] = {"text": as_text, "jsonl": as_jsonl, "csv": as_csv, "junit": as_junit}


def writer_of(path: Path) -> Writer:
    name = {**EXTENSIONS, ".xml": "junit"}.get(path.suffix.lower())
    if name is None:
        raise UsageError(f"-o {path}: the name must end in .jsonl, .csv, .xml or .txt.")
    return WRITERS[name]
