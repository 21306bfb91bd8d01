"""Rows of figures and targets, printed as Markdown tables."""

import math
import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

import apsw
import psutil

Row = dict[str, str]
MISSED = "**missed**"
_PERCENTS = {"p50": 50, "p95": 95, "p99": 99, "worst": 100}


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    cpu = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    return (
        f"{cpu}, {os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}; "
        f"Python {platform.python_version()}, SQLite {apsw.sqlite_lib_version()}"
    )


def percentile(values: Sequence[float], percent: int) -> float:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def quantity(value: float, unit: str = "") -> str:
    digits = 0 if value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{digits}f} {unit}".strip()


def figure(name: str, value: float, unit: str, *, most: float | None = None, least: float | None = None) -> Row:
    row = remark(name, quantity(value, unit))
    if most is not None:
        row |= _verdict(f"≤ {most:g} {unit}", value <= most)
    if least is not None:
        row |= _verdict(f"≥ {least:g} {unit}", value >= least)
    return row


def remark(name: str, text: str) -> Row:
    return {"Measure": name, "Figure": text, "Target": "", "Result": ""}


def latency(name: str, times: Sequence[float], **limits: float) -> Row:
    """`limits` are milliseconds by percentile, as in `p95=16`."""
    found = {label: percentile(times, percent) for label, percent in _PERCENTS.items()} if times else {}
    row = {"Milliseconds": name, "Requests": str(len(times))}
    row |= {label: quantity(found[label]) if times else "" for label in _PERCENTS}
    if not (limits and times):
        return row | {"Target": "", "Result": "" if times else "not measured"}
    target = ", ".join(f"{label} ≤ {limit:g}" for label, limit in limits.items())
    return row | _verdict(target, all(found[label] <= limit for label, limit in limits.items()))


def _verdict(target: str, is_met: bool) -> Row:
    return {"Target": target, "Result": "met" if is_met else MISSED}


def print_tables(rows: Iterable[Row]) -> None:
    """Print one table for each set of columns."""
    tables: dict[tuple[str, ...], list[Iterable[str]]] = {}
    for row in rows:
        tables.setdefault(tuple(row), []).append(row.values())
    for columns, body in tables.items():
        lines = (f"| {' | '.join(cells)} |\n" for cells in (columns, ["---"] * len(columns), *body))
        print("".join(lines), flush=True)
