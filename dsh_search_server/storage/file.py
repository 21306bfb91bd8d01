"""The index file: where it is, whether it is ours, and how it is made anew."""

import errno
import logging
import os
import re
import stat
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import apsw
from platformdirs import user_cache_dir

from dsh_search_server.errors import Code, SearchError
from dsh_search_server.logs.roots import resolve
from dsh_search_server.storage.damage import Damage, checked, is_damage
from dsh_search_server.storage.schema import APPLICATION_ID, SCHEMA, SCHEMA_VERSION

log = logging.getLogger(__name__)

T = TypeVar("T")
Inode = tuple[int, int]
# The signature, and the three bytes that have the same values in every SQLite database.
_DATABASE = re.compile(rb"SQLite format 3\0.{5}\x40\x20\x20.{76}", re.DOTALL)
_SIDE_FILES = ("-wal", "-shm", "-journal")
BUSY_TIMEOUT_MS = 1500
_FILE_TABLES = """
CREATE TABLE build (number INTEGER, policy TEXT);  -- One row: a random number, and a digest of the settings.
CREATE TABLE excluded (folder BLOB PRIMARY KEY, fingerprint TEXT) WITHOUT ROWID;
"""
_UNWRITABLE = {errno.EROFS, errno.EACCES, errno.EPERM, errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


class FileIdentity(NamedTuple):
    """Tells one index at a path from the next."""

    inode: Inode
    build: int  # Inodes are used again, and Windows makes us rebuild in place.


class OtherPolicy(Exception):
    """The index was built under other settings."""


class IndexFile:
    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._is_default = path is None
        if path is None:
            # With the schema in the name, two releases never reset each other's file.
            path = os.path.join(user_cache_dir("dsh-search-server", False), _default_name(SCHEMA_VERSION))
        self.path = resolve(path)
        self.lock_path = self.path + "-lock"

    def inode(self) -> Inode | None:
        try:
            status = os.stat(self.path)
        except OSError:
            return None
        return status.st_dev, status.st_ino

    def size(self) -> int:
        return _size(self.path) + _size(self.path + "-wal")

    def failure(self, error: Exception) -> SearchError:
        if isinstance(error, SearchError):
            return error
        if isinstance(error, OSError) or is_unwritable(error):
            cause = getattr(error, "strerror", error)
            advice = "check the disk's free space and the folder's permissions, or choose another --index"
        else:  # Its message might quote a conversation.
            cause, advice = type(error).__name__, "this is a bug in dsh-search-server, so please report it"
        return SearchError(Code.INDEX_FAILED, f"Cannot use the index {self.path}: {cause}; {advice}.")

    def connect(self, policy: str, read_only: bool = False) -> tuple[apsw.Connection, FileIdentity] | None:
        """Open the index, or return None if it has to be made first."""
        inode = self.inode()  # Taken first: if the file is replaced meanwhile, the connection will count as outdated.
        if not self.has_our_header() or not inode:
            return None
        db = self.open_for_reading(_connect) if read_only else self._open_for_writing()
        try:
            if db.pragma("user_version") != SCHEMA_VERSION:
                log.info("The index has another schema; rebuilding it from the logs.")
                db.close()
                return None
            [(build, its_policy)] = checked(db.execute("SELECT * FROM build").fetchall(), tuple[tuple[int, str]])
            if its_policy != policy:
                raise OtherPolicy
        except Exception:
            db.close()
            raise
        return db, FileIdentity(inode, build)

    def _open_for_writing(self) -> apsw.Connection:
        for suffix in ("", "-lock", *_SIDE_FILES):  # A copy or a restore may have widened their modes.
            with suppress(OSError):
                os.chmod(self.path + suffix, os.stat(self.path + suffix).st_mode & 0o600)
        return _connect(f"{Path(self.path).as_uri()}?mode=rw")

    def open_for_reading(self, open_uri: Callable[[str], T]) -> T:
        """Even a reader writes to SQLite's side files, so try in turn the ways that ask less of the disk."""
        ways = ["mode=ro", "mode=ro&readonly_shm=1"]
        if not _size(self.path + "-wal"):  # Or this way would miss the latest commits.
            ways.append("immutable=1")
        while True:
            try:
                return open_uri(f"{Path(self.path).as_uri()}?{ways.pop(0)}")
            except apsw.Error as error:
                if not (ways and is_unwritable(error)) or isinstance(error, apsw.BusyError):
                    raise

    def has_our_header(self) -> bool:
        """Refuse what is not ours by its first bytes, since SQLite opening a database can change it."""
        try:
            header = self._header() if stat.S_ISREG(os.stat(self.path).st_mode) else None
        except FileNotFoundError:
            return False
        if header is not None and not _DATABASE.fullmatch(header):
            # Our lock file beside it shows that this is what is left of an index, not somebody's document.
            if self._is_default or os.path.exists(self.lock_path):
                raise Damage("it does not start as a database does")
            if not header:
                return False
        elif header and int.from_bytes(header[68:72]) == APPLICATION_ID:
            return True
        raise SearchError(
            Code.INDEX_FAILED,
            f"{self.path} is not a dsh-search index, and was left untouched; choose another --index.",
        )

    def _header(self) -> bytes:
        # Through SQLite, because closing a plain descriptor would drop this process's locks on the file.
        file = apsw.VFSFile("", self.path, [apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_MAIN_DB, 0])
        try:
            return file.xRead(min(100, file.xFileSize()), 0)
        finally:
            file.xClose()

    def make_folder(self) -> None:
        folder = os.path.dirname(self.path)
        os.makedirs(folder, 0o700, exist_ok=True)
        if self._is_default:
            os.chmod(folder, 0o700)

    def create(self, policy: str) -> None:
        """Put an empty index in place of whatever is there. The caller holds the write lock."""
        draft = self.path + "-new"
        _remove(draft, "", *_SIDE_FILES)
        create_private(draft)
        try:
            with closing(apsw.Connection(draft)) as db:
                db.execute(
                    f"""PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = MEMORY; BEGIN; {SCHEMA} {_FILE_TABLES}
                    INSERT INTO build VALUES (random(), ?);
                    PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION}; COMMIT;
                    PRAGMA journal_mode = WAL""",
                    (policy,),
                ).fetchall()
            try:
                _remove(self.path, "", *_SIDE_FILES)
            except PermissionError:  # Windows does not delete a file that is open.
                self._overwrite_with(draft)
            else:
                os.rename(draft, self.path)
        finally:
            _remove(draft, "", *_SIDE_FILES)

    def _overwrite_with(self, draft: str) -> None:
        with closing(apsw.Connection(draft)) as source, closing(self._open_for_writing()) as db:
            with db.backup("main", source, "main") as backup:
                backup.step()
            with suppress(apsw.BusyError):  # A reader is in the way, so the next checkpoint drops the old bytes.
                db.wal_checkpoint("main", apsw.SQLITE_CHECKPOINT_TRUNCATE)

    def remove_older_schemas(self) -> None:
        """Nothing purges the default index of an earlier release, so remove it once no process has it open."""
        for version in range(1, SCHEMA_VERSION) if self._is_default else ():
            path = os.path.join(os.path.dirname(self.path), _default_name(version))
            with suppress(OSError, apsw.BusyError):
                with (
                    suppress(apsw.CantOpenError, apsw.NotADBError, apsw.CorruptError),
                    closing(apsw.Connection(path, flags=apsw.SQLITE_OPEN_READWRITE)) as db,
                ):  # Under a write-ahead log, even an idle connection holds this lock off.
                    db.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").fetchall()
                _remove(path, "", "-lock", "-new", *_SIDE_FILES)


def is_unwritable(error: Exception) -> bool:
    """Tell whether the disk is full, or the file closed to us or locked by some other program."""
    if isinstance(error, OSError):
        return error.errno in _UNWRITABLE
    refusals = (apsw.ReadOnlyError, apsw.FullError, apsw.CantOpenError, apsw.IOError, apsw.BusyError)
    return isinstance(error, refusals) and not is_damage(error)


def _default_name(schema_version: int) -> str:
    return f"index-v{schema_version}.sqlite3"


def _size(path: str) -> int:
    with suppress(OSError):
        return os.path.getsize(path)
    return 0


def _connect(uri: str) -> apsw.Connection:
    db = apsw.Connection(uri, flags=apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI)
    try:
        db.set_busy_timeout(BUSY_TIMEOUT_MS)
        # This leaves the side files in place, which a process that may not create them needs for reading.
        db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        db.execute(
            """PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
            PRAGMA journal_size_limit = 4194304; PRAGMA cache_size = -2048; PRAGMA schema_version"""
        ).fetchall()
    except apsw.Error:
        db.close()
        raise
    return db


def create_private(path: str) -> None:
    """Make an empty file with mode 0600, which SQLite passes on to its side files."""
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def _remove(path: str, *suffixes: str) -> None:
    for suffix in suffixes:
        with suppress(FileNotFoundError):
            os.unlink(path + suffix)
