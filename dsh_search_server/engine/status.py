"""Describes the index, the roots and the settings."""

import os
from collections import Counter

from dsh_search_server import model
from dsh_search_server.engine.jobs import Steps
from dsh_search_server.engine.view import View
from dsh_search_server.logs.layout import display, log_path
from dsh_search_server.settings import SettingsFile
from dsh_search_server.storage.file import IndexFile
from dsh_search_server.sync.indexer import Indexer, State
from dsh_search_server.sync.plan import Counts


def describe(view: View, indexer: Indexer, file: IndexFile, settings_file: SettingsFile) -> Steps[model.Status]:
    # Read first, so that the counts below are at least as new as what is said of the indexer.
    indexing = bool(indexer.inbox.pending_survey) or indexer.state is State.WRITING
    counts, failure = indexer.last_counts, indexer.published.failure
    is_surveyed = yield from view.catch_up_catalog()
    catalog, settings = view.catalog, settings_file.current()
    roots = {root.path: root.identify() for root in indexer.inbox.roots}
    unmounted = Counter(row.root for row in catalog.rows.values() if row.folder and row.root not in roots)
    unreadable = sorted((log_path(row.folder, row.name), row.error or "") for row in catalog.unreadable.values())
    return model.Status(
        indexing or not (is_surveyed or failure),
        len(catalog.by_id),
        sum(row.documents for row in catalog.by_id.values()),
        model.IndexStatus(display(os.fsencode(file.path)), file.size(), str(failure) if failure else None),
        [model.RootStatus(display(path), e.strerror if isinstance(e, OSError) else None) for path, e in roots.items()],
        [model.UnreadableLog(display(path), reason) for path, reason in unreadable],
        None if counts is None else to_result(counts),
        [model.UnmountedRoot(display(path), sessions) for path, sessions in sorted(unmounted.items())],
        model.SettingsStatus(
            display(os.fsencode(settings_file.path)),
            list(settings.exclude),
            settings.mask_secrets,
            settings.resume_command,
        ),
    )


def to_result(counts: Counts) -> model.ReconcileResult:
    return model.ReconcileResult(*(counts[key] for key in ("added", "updated", "removed", "unchanged", "unreadable")))
