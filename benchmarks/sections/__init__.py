"""Each section can run alone. Its docstring introduces its tables."""

from collections.abc import Callable, Iterator

from benchmarks.report import Row
from benchmarks.sections.browsing import browsing
from benchmarks.sections.changes import appends, freshness
from benchmarks.sections.comparison import peers
from benchmarks.sections.searching import cancels, filters, typing
from benchmarks.sections.sizes import giant, indexing, scale
from benchmarks.sections.starting import startup
from benchmarks.workbench import Workbench

SECTIONS: dict[str, Callable[[Workbench], Iterator[Row]]] = {
    section.__name__: section
    for section in (indexing, startup, typing, filters, browsing, cancels, appends, giant, scale, freshness, peers)
}
