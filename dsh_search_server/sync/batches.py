"""Reads logs into batches of rows. This is the work that worker processes do."""

import logging
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from dsh_search_server.documents.transcript import Changes, Transcript
from dsh_search_server.errors import describe_bug
from dsh_search_server.logs.frames import LogError
from dsh_search_server.logs.layout import Source, id_from_folder
from dsh_search_server.logs.reader import Bookmark, Location, LogReader
from dsh_search_server.storage.rows import Batch, fills_a_batch, summarize, to_rows
from dsh_search_server.storage.schema import SessionRow
from dsh_search_server.sync.policy import Policy

log = logging.getLogger(__name__)

# In place of an error, this ends the batches of a log that the settings keep out.
EXCLUDED = "excluded"


class Reading(NamedTuple):
    """A log to read, and where the index has it up to."""

    source: Source
    checkpoint: bytes | None
    policy: Policy
    is_thorough: bool = False  # However large the log, check now all that was read before.


def read_logs(readings: Iterable[Reading]) -> Generator[Batch, None, None]:
    """Yield the batches of each log in turn. A log that fails ends with a batch that says why."""
    for reading in readings:
        yield from _LogBatches(reading)


def restore(checkpoint: bytes | None) -> tuple[Bookmark, Transcript] | None:
    with suppress(ValueError, TypeError):  # Without a sound checkpoint, the log is read from its start.
        return msgspec.msgpack.decode(checkpoint or b"", type=tuple[Bookmark, Transcript])
    return None


def is_intact(source: Source, checkpoint: bytes | None) -> bool:
    """Tell whether the log still starts with what was read up to the checkpoint."""
    with suppress(LogError, OSError), LogReader(source) as reader:
        return (saved := restore(checkpoint)) is not None and reader.resume(saved[0])
    return False


class _LogBatches:
    def __init__(self, reading: Reading) -> None:
        self._source, self._checkpoint, self._policy, self._is_thorough = reading
        self._transcript: Transcript | None = None

    def __iter__(self) -> Iterator[Batch]:
        try:
            with LogReader(self._source) as reader:
                yield from self._read(reader)
        except LogError as error:
            yield self._failure(str(error), self._source.fingerprint)
        except OSError as error:  # It may pass, so no fingerprint stops the next try.
            yield self._failure(f"cannot read the log: {error.strerror}", "")
        except MemoryError:
            yield self._failure("there is not enough memory to read the log", self._source.fingerprint)
        except Exception as error:  # One odd log must not fail every search.
            log.error("Reading a log failed with %s", describe_bug(error))
            reason = f"reading it met a bug in dsh-search-server ({type(error).__name__}); please report it"
            yield self._failure(reason, self._source.fingerprint)

    def _read(self, reader: LogReader) -> Iterator[Batch]:
        if saved := restore(self._checkpoint):
            bookmark = saved[0]._replace(checked=0) if self._is_thorough else saved[0]
            self._transcript = saved[1] if reader.resume(bookmark) else None
        transcript, changes, policy = self._transcript, Changes(), self._policy
        restarts = transcript is None
        for span, events in reader.spans():
            if transcript is None:
                assert reader.header
                transcript = self._transcript = Transcript(reader.header, masks_secrets=policy.masks_secrets)
            length, is_located = span.end - span.start, span.is_cheap_to_reread
            for line, event in events:
                transcript.add(event, changes, Location(span.start, length, line) if is_located else None)
            if policy.exclude and policy.excludes(transcript.folders):
                raise LogError(EXCLUDED)
            if fills_a_batch(changes):
                checkpoint = msgspec.msgpack.encode((reader.bookmark(), transcript)) if span.closes else None
                yield Batch(summarize(transcript, self._source, ""), to_rows(changes), restarts, checkpoint, False)
                changes, restarts = Changes(), False
        assert transcript
        checkpoint = msgspec.msgpack.encode((reader.bookmark(), transcript))
        yield Batch(summarize(transcript, self._source, reader.fingerprint), to_rows(changes), restarts, checkpoint)

    def _failure(self, reason: str, fingerprint: str) -> Batch:
        source = self._source
        session_id = self._transcript.header.id if self._transcript else id_from_folder(source.folder)
        return Batch(SessionRow(source.name, source.version, fingerprint, reason, session_id), to_rows(Changes()), True)
