"""One live session: the events that a client has pushed, folded on top of what its log supplies."""

import heapq
import logging
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from dsh_search_server.documents.extraction import INBOX
from dsh_search_server.documents.transcript import MEANINGFUL_TYPES, Changes, Transcript
from dsh_search_server.errors import describe_bug
from dsh_search_server.logs.frames import LogError
from dsh_search_server.logs.layout import Source
from dsh_search_server.logs.reader import LogReader
from dsh_search_server.logs.records import Header, LogEvent
from dsh_search_server.storage.rows import Batch, fills_a_batch, summarize, to_rows
from dsh_search_server.storage.schema import SessionRow
from dsh_search_server.sync.batches import restore
from dsh_search_server.sync.continuation import Continuation
from dsh_search_server.sync.policy import Policy
from dsh_search_server.sync.pushed import Pushed, checked_header, new_events


class LiveSession:
    """Pushing only notes events, and `fold` does the work. It reads no log that the index file has in full."""

    def __init__(self, session_id: str, header: Any, rows: Continuation) -> None:
        self.id, self.rows = session_id, rows
        self.header = None if header is None else checked_header(session_id, header)
        self.log: SessionRow | None = None  # As it was at the last fold.
        self._opened_at = time.time() * 1000
        self._pushed: dict[int, Pushed] = {}
        self._unfolded: list[int] = []
        self._transcript: Transcript | None = None
        self._logged_to = -1  # The last seq that the log has supplied.
        self._in_base: set[int] = set()  # Pushed seqs for which the base is known to hold the same.
        self._differs = False  # From the log, at some seq, so that the file's rows cannot serve as a base.

    def push(self, records: Sequence[Any]) -> None:
        new = new_events(self._pushed, records)
        if new and not (self._pushed or self.header or self.log):
            self._transcript = None  # Its first event dates it.
        self._pushed |= new
        self._unfolded += new

    def is_folded(self, log: SessionRow | None) -> bool:
        return bool(self._transcript) and not self._unfolded and log == self.log

    def reset(self) -> None:
        self.rows.start()
        self.log = self._transcript = None
        self._in_base, self._differs = set(), False

    def fold(self, log: SessionRow | None, policy: Policy) -> None:
        if (log and log.number) != (self.log and self.log.number):
            self.reset()
        self.log, events, self._unfolded = log, self._events(self._unfolded), []
        transcript, self._transcript = self._transcript, None  # If this fails, the next fold starts over.
        if transcript and self._can_go_on(transcript, events):
            self._logged_to = max(self._logged_to, log.last_seq if log else -1)
            self._extend(transcript, (event for event in events if event.seq > transcript.last_seq), policy)
        else:
            transcript = self._fold_all(policy)
        self._transcript = transcript

    def _can_go_on(self, transcript: Transcript, events: list[LogEvent]) -> bool:
        """Tell whether nothing new belongs before what has been folded, and the log has nothing new at all."""
        if self.log and any(seq not in self._pushed for seq in range(self._logged_to + 1, self.log.last_seq + 1)):
            return False
        late = (event for event in events if event.seq <= transcript.last_seq and event.type in MEANINGFUL_TYPES)
        return all(event.seq <= self._logged_to and self._is_held(event, transcript) for event in late)

    def _is_held(self, event: LogEvent, transcript: Transcript) -> bool:
        """Tell whether the rows have just what this event would give."""
        if event.type == INBOX or event.type not in MEANINGFUL_TYPES:  # A used inbox entry has left no document.
            return True
        changes = Changes()
        _add(event, Transcript(transcript.header, masks_secrets=transcript.masks_secrets), changes)
        return self.rows.checksum_at(event.seq) == next((added.checksum for added in changes.added.values()), None)

    def _fold_all(self, policy: Policy) -> Transcript:
        log = self.log
        base = 0 if not log or self._differs else log.number if log.number > 0 else log.base
        saved = restore(self.rows.start(base))
        if saved and not self._agrees_with(saved[1]):
            self._differs = True
            return self._fold_all(policy)
        if log and saved and log.number == base:
            self._logged_to = saved[1].last_seq
            return self._extend(saved[1], self._events(self._pushed.keys() - self._in_base), policy)
        if log and log.fingerprint:
            with suppress(LogError, OSError), LogReader(Source(log.folder, log.name, log.version)) as reader:
                return self._fold_with_log(reader, saved[1] if saved and reader.resume(saved[0]) else None, policy)
        self.rows.start()
        self._logged_to, events = -1, self._events(self._pushed)
        header = self.header or Header(self.id, (events[0].time or 0) if events else self._opened_at)
        return self._extend(Transcript(header, masks_secrets=policy.masks_secrets), events, policy)

    def _agrees_with(self, base: Transcript) -> bool:
        unchecked = {seq for seq in self._pushed.keys() - self._in_base if seq <= base.last_seq}
        self._in_base |= unchecked
        return all(self._is_held(event, base) for event in self._events(unchecked))

    def _fold_with_log(self, reader: LogReader, transcript: Transcript | None, policy: Policy) -> Transcript:
        """Read what the file lacks of the log, which without a transcript to go on from is all of it."""

        def unpushed() -> Iterable[LogEvent]:
            for _, events in reader.spans():
                for _, event in events:
                    self._logged_to = event.seq
                    if event.seq not in self._pushed:
                        yield event

        self._logged_to = start = transcript.last_seq if transcript else -1
        pushed = self._events(seq for seq in self._pushed if seq > start)
        events = heapq.merge(unpushed(), pushed, key=lambda event: event.seq)
        first = list(islice(events, 1))  # Reading begins, and with it comes the header.
        if not transcript:
            assert reader.header
            self.rows.start()
            transcript = Transcript(reader.header, masks_secrets=policy.masks_secrets)
        return self._extend(transcript, chain(first, events), policy)

    def _extend(self, transcript: Transcript, events: Iterable[LogEvent], policy: Policy) -> Transcript:
        changes = Changes()
        for event in events:
            _add(event, transcript, changes)
            if fills_a_batch(changes):
                self._save(transcript, changes, policy)
                changes = Changes()
        self._save(transcript, changes, policy)
        return transcript

    def _save(self, transcript: Transcript, changes: Changes, policy: Policy) -> None:
        if policy.excludes(transcript.folders):
            self.rows.start()
        else:
            self.rows.write(Batch(summarize(transcript, Source(b""), ""), to_rows(changes), restarts=False))

    def _events(self, seqs: Iterable[int]) -> list[LogEvent]:
        return [self._pushed[seq].event for seq in sorted(seqs)]


def _add(event: LogEvent, transcript: Transcript, changes: Changes) -> None:
    try:
        transcript.add(event, changes)
    except LogError:  # With gaps, a replacement may not make sense until they fill.
        pass
    except Exception as error:  # One odd event must not fail every search.
        logging.getLogger(__name__).error("Reading a live event failed with %s", describe_bug(error))
