"""Time the installed product beside its peers, and print the figures and targets as Markdown."""

import argparse
import time
from importlib.metadata import version
from pathlib import Path

import platformdirs

from benchmarks.peers import PEERS
from benchmarks.report import MISSED, machine, print_tables
from benchmarks.sections import SECTIONS
from benchmarks.workbench import SHAPES, Workbench, say


def _named_root(argument: str) -> tuple[str, Path]:
    name, _, folder = argument.partition("=")
    if name not in SHAPES or not folder or not Path(folder).is_dir():
        raise argparse.ArgumentTypeError(f"give one of {', '.join(SHAPES)}, then = and a folder")
    return name, Path(folder).resolve()


def _arguments() -> argparse.Namespace:
    sections = "\n".join(f"  {name:<10} {section.__doc__}" for name, section in SECTIONS.items())
    corpora = "\n".join(f"  {name:<10} {shape}" for name, shape in SHAPES.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"sections:\n{sections}\n\ncorpora:\n{corpora}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, cache = parser.add_argument, platformdirs.user_cache_path("dsh-search-benchmarks")
    add("sections", nargs="*", metavar="SECTION", help="what to run (default: all)")
    add("--work", type=Path, default=cache, metavar="DIR", help="keeps corpora, indexes and peers; needs 8 GB")
    add("--seed", type=int, default=1, help="for corpora and queries")
    add("--scale", type=float, default=1, help="multiplies the size of generated corpora; targets are for 1")
    add("--root", type=_named_root, action="append", default=[], metavar="CORPUS=DIR", help="read this root instead")
    add("--peer", choices=PEERS, action="append", help="compare with this peer only; repeatable")
    add("--reuse-indexes", action="store_true", help="keep an earlier run's indexes, unless building is what is timed")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section is called {min(unknown)}; choose from {', '.join(SECTIONS)}")
    return arguments


def main() -> None:
    options = _arguments()
    peers = options.peer or list(PEERS)
    bench = Workbench(
        options.work.resolve(), options.seed, options.scale, dict(options.root), peers, options.reuse_indexes
    )
    print(f"# dsh-search-server {version('dsh-search-server')}\n\n{machine()}.")
    print(f"Seed {bench.seed}, scale {bench.scale:g}. Memory is resident size, summed over a program's processes.\n")
    results = []
    for name in options.sections or SECTIONS:
        started, section = time.monotonic(), SECTIONS[name]
        rows = list(section(bench))
        print(f"## {name.capitalize()}\n\n{section.__doc__}\n")
        print_tables(rows)
        say(f"{name} took {time.monotonic() - started:.0f} s")
        results += [row.get("Result") for row in rows]
    print(f"Targets: {results.count('met')} met, {results.count(MISSED)} missed.")


if __name__ == "__main__":
    main()
