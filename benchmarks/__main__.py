"""Time the crawler against its peers on loopback, and print the results as Markdown."""

import argparse
import compileall
import os
import platform
import signal
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from benchmarks import report, sites
from benchmarks.bench import Bench
from benchmarks.machine import BenchError, raise_descriptor_limit
from benchmarks.servers import nginx
from benchmarks.suites import HEADLINE, SUITES


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(
        f"  {'*' if name in HEADLINE else ' '} {name:16}{suite.__doc__}"
        for name, suite in SUITES.items()
    )
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"suites (* runs by default):\n{listing}\n\n"
        "Exits 1 if a contestant failed or gave other results; a missed target is only reported.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="or 'all'; or 'serve', to only serve the sites")
    add("--only", action="append", metavar="NAME", help="contestants that start so, e.g. ours")
    add("--once", action="store_true", help="one run each, not the median of three quick ones")
    add("--small", action="store_true", help="tiny inputs, to try the harness; implies --once")
    arguments = parser.parse_args()
    if arguments.suites not in (["all"], ["serve"]):
        for name in set(arguments.suites) - SUITES.keys():
            parser.error(f"no suite {name!r}; choose from {', '.join(SUITES)}")
    return arguments


def serve(small: bool) -> None:
    """Serve the main sites until interrupted, for profiling against."""
    pages = sites.generated(200 if small else 20_000)
    documentation = [sites.documentation(package) for package in sites.DOCUMENTATION]
    with ExitStack() as stack:
        for site in (
            pages,
            sites.delayed(pages, 0.05),
            sites.generated(200 if small else 5_000, hubs=100),
            *documentation,
            sites.documentation(sites.JDK),
            *map(sites.over_tls, documentation[:2]),
            sites.grid(6),
        ):
            print(f"{stack.enter_context(nginx(site)).url:42}{site.name}", flush=True)
        print(f"For TLS, pass --ca-file {sites.certificate()}. Ctrl-C stops.", flush=True)
        signal.pause()


def run(names: list[str], bench: Bench) -> None:
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores.")
    if bench.small:
        print("Small inputs: these figures try the harness and say nothing of the targets.")
    for name in names:
        report.heading(f"{name}: {SUITES[name].__doc__}", level=2)
        bench.suite, started = name, time.monotonic()
        try:
            SUITES[name](bench)
        except Exception as error:
            bench.fail(str(error) if isinstance(error, BenchError) else repr(error))
        print(f"[{name} took {time.monotonic() - started:.0f} s]", file=sys.stderr)
    bench.summarise()


def main() -> int:
    arguments = parse_arguments()
    raise_descriptor_limit()
    # pip compiles the peers as it installs them, but not an editable checkout.
    compileall.compile_dir(Path(__file__).parent.parent / "tornado_crawl", quiet=1)
    # Leave through the `with` blocks, which stop the servers and contestants.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    bench = Bench(arguments.small, arguments.once or arguments.small, tuple(arguments.only or [""]))
    with suppress(KeyboardInterrupt):
        if arguments.suites == ["serve"]:
            serve(arguments.small)
        run(list(SUITES) if arguments.suites == ["all"] else arguments.suites or HEADLINE, bench)
        return 1 if bench.failures else 0
    return 130


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(str(error))
