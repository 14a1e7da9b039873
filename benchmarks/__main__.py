"""Runs the chosen cases, and prints each one's rows of a Markdown table as it ends."""

import argparse
import os
import platform
import signal
import sys
from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path

import httpx
import psutil

from benchmarks import contest, serving, training, wide
from benchmarks.environments import installed_versions
from benchmarks.workbench import Failed, Workbench

CONTESTS = serving.CASES | training.CASES
GROUPS = {"peers": list(CONTESTS), "wide": list(wide.CASES)}

Rows = Callable[[Workbench, str, int], Iterable[list[str]]]


def main() -> int:
    options = parse_options()
    # Unwind as on Ctrl-C, so that no server is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(describe_machine())
    print(f"Median of {options.repeats} runs, at scale {options.scale:g}.")
    failures = print_table("peers", contest.HEADINGS, contest_rows, options)
    failures += print_table("wide", wide.HEADINGS, feature_rows, options)
    if chosen("peers", options.cases):
        print(f"\nPeers: {', '.join(installed_versions())}.")
    return 1 if failures else 0


def parse_options() -> argparse.Namespace:
    listing = " ".join(f"Group {group}: {', '.join(names)}." for group, names in GROUPS.items())
    parser = argparse.ArgumentParser("python -m benchmarks", epilog=listing)
    parser.add_argument("cases", nargs="*", default=["peers"], help="groups, names or patterns")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs of each side")
    parser.add_argument("--scale", type=float, default=1, help="0.01 makes a quick trial")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    for pattern in options.cases:
        if not any(chosen(group, [pattern]) for group in GROUPS):
            parser.error(f"no case matches {pattern}; --help lists them")
    return options


def chosen(group: str, patterns: list[str]) -> list[str]:
    names = GROUPS[group]
    if group in patterns:
        return names
    return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]


def contest_rows(bench: Workbench, name: str, repeats: int) -> Iterable[list[str]]:
    return CONTESTS[name](bench).rows(repeats)


def feature_rows(bench: Workbench, name: str, repeats: int) -> Iterable[list[str]]:
    return wide.CASES[name].rows(bench, name, repeats)


def print_table(group: str, headings: list[str], rows: Rows, options: argparse.Namespace) -> int:
    """Run the group's chosen cases, and count those that fail."""
    names = chosen(group, options.cases)
    failures = 0
    if names:
        print()
        print_row(headings)
        print_row(["---"] * len(headings))
    for name in names:
        try:
            with Workbench(options.scale) as bench:
                for row in rows(bench, name, options.repeats):
                    print_row(row)
        except (Failed, httpx.TransportError) as error:
            print_row([name, "**failed**"] + [""] * (len(headings) - 2))
            print(f"{name}: {error}", file=sys.stderr)
            failures += 1
    return failures


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return (
        f"{next(models, platform.machine())}, {len(os.sched_getaffinity(0))} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}; "
        f"Python {platform.python_version()}, Ordinate {version('ordinate')}."
    )


if __name__ == "__main__":
    sys.exit(main())
