"""However an index came to be, it answers as one built afresh from the same logs and live events."""

import itertools
import shutil
import tempfile
from pathlib import Path

import attrs
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from dsh_search_server import model
from dsh_search_server.engine import Engine
from dsh_search_server.errors import SearchError
from tests.support.client import TIMEOUT
from tests.support.logs import EPOCH, Log

IDS, ROOTS = ("a", "b", "c"), ("home", "usb")
WORDS = ("pool", "pools", "timeout", "poolSize", "连接池", "and so on " * 8)
QUERIES = [
    {"query": "pool", "match": "all"},
    {"query": "pool timeout", "match": "phrase"},
    {"query": "pooled timeout 连接", "match": "any"},
    {"query": "池 time", "prefix": True, "order": "newest"},
    {"query": "pool", "event_filter": model.EventFilter(surface=("shadowed",))},
]
ACTS = ("prompt", "answer", "title", "call", "result", "queue", "dequeue", "compact", "end")

texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(" ".join)
scripts = st.lists(st.tuples(st.sampled_from(ACTS), texts), min_size=3, max_size=6)
ids, roots, picks = st.sampled_from(IDS), st.sampled_from(ROOTS), st.integers(0, 11)


def act_out(log, script):
    for act, text in script:
        match act:
            case "prompt":
                log.prompt(text)
            case "answer":
                log.answer(text, reasoning="timeout")
            case "title":
                log.title(text)
            case "call":
                log.call(f"tool{log.seq}", command=text)
            case "result":
                log.result(text, max((e["seq"] for e in log.events if e["type"] == "tool/call"), default=None))
            case "queue":
                log.queue(("waiting", text))
            case "dequeue":
                log.prompt(text, id="waiting")
            case "compact" if current := surface(log):
                log.compact(text, current[0], current[len(current) // 2])
            case _:
                log.end_turn()
    return log


def surface(log):
    """Every compaction here starts at the first current event."""
    current = []
    for event in log.events:
        if event.get("surfaceOp") == "append":
            current.append(event["seq"])
        elif replacement := event.get("surfaceOp"):
            current[: current.index(replacement.get("endSeq", replacement.get("end"))) + 1] = [event["seq"]]
    return current


def answers(engine):
    """Errors count as answers. Cursors are left out, as they are opaque."""

    def outcome(future):
        try:
            return attrs.asdict(future.result(TIMEOUT), filter=lambda field, _: field.name != "next_cursor")
        except SearchError as error:
            return error.code

    found = {"list": outcome(engine.list_sessions(model.ListParams()))}
    for query in QUERIES:
        found[str(query)] = outcome(engine.search(model.SearchParams(**query)))
    for id, query in itertools.product(IDS, QUERIES):
        found[f"{query} in {id}"] = outcome(engine.search_in(model.SearchInParams(session_id=id, **query)))
    for id in IDS:
        found[f"read {id}"] = outcome(engine.read(model.ReadParams(session_id=id, seq=0, after=50)))
    return found


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        for root in ROOTS:
            (self.folder / root).mkdir()
        self.mounted = {"home"}
        self.logs = {}  # By root and id, the latest generation.
        self.live = {}  # By id: the conversation, its header if that was sent, and the events pushed.
        self.engine = self.start("index")

    def start(self, index):
        return Engine([self.folder / root for root in sorted(self.mounted)], self.folder / index, watch=False)

    def pick(self, number):
        return list(self.logs.values())[number % len(self.logs)]

    def teardown(self):
        try:
            self.compare()
        finally:
            self.engine.close()
            shutil.rmtree(self.folder)

    @initialize(first=scripts, second=scripts)
    def begin(self, first, second):
        self.write("home", "a", 3, True, first)
        self.write("home", "b", 4, True, second)
        self.open(1, "b", False, 2, first)
        self.reconcile()

    @rule(root=roots, id=ids, version=st.sampled_from([0, 3, 4]), compressed=st.booleans(), script=scripts)
    def write(self, root, id, version, compressed, script):
        """A new log, or one that rewrites or migrates an earlier one."""
        if earlier := self.logs.get((root, id)):
            version, compressed = max(version, earlier.version), earlier.compressed
        log = Log(self.folder / root, id, version=version, compressed=compressed, created=EPOCH + IDS.index(id))
        self.logs[root, id] = act_out(log, script).save()

    @rule(number=picks, script=scripts, per_frame=st.integers(1, 3), is_noticed=st.booleans())
    def append(self, number, script, per_frame, is_noticed):
        log = act_out(self.pick(number), script)
        log.save(per_frame) if log.path.exists() else log.rewrite(per_frame)
        if is_noticed:
            self.reconcile()

    @rule(number=picks, id=ids, script=scripts)
    def fork(self, number, id, script):
        parent = self.pick(number)
        if (place := (parent.path.parents[2].name, id)) not in self.logs and id != parent.id:
            self.logs[place] = act_out(parent.fork(id), script).save()

    @rule(number=picks, length=st.integers(1, 300))
    def cut_short(self, number, length):
        """This tears the tail, and an append after it makes the log unreadable."""
        if (path := self.pick(number).path).exists():
            with path.open("r+b") as file:
                file.truncate(max(0, path.stat().st_size - length))

    @rule(number=picks)
    def restore(self, number):
        self.pick(number).rewrite()

    @rule(number=picks, with_folder=st.booleans())
    def delete(self, number, with_folder):
        (path := self.pick(number).path).unlink(missing_ok=True)
        if with_folder:
            shutil.rmtree(path.parent, ignore_errors=True)

    @rule(number=picks, id=ids, with_header=st.booleans(), skipped=st.integers(0, 3), script=scripts)
    def open(self, number, id, with_header, skipped, script):
        """Mostly a session that has a log, which the feed is ahead of."""
        log = self.pick(number) if number % 4 else Log(self.folder, id)
        log = act_out(log, script)
        self.live[log.id] = log, log.header if with_header else None, feed(log)[min(skipped, len(feed(log)) - 1) :]
        self.push(self.engine, log.id)

    @precondition(lambda self: self.live)
    @rule(number=picks, script=scripts, is_backwards=st.booleans())
    def append_live(self, number, script, is_backwards):
        log, _, pushed = list(self.live.values())[number % len(self.live)]
        known = len(feed(log))
        events = feed(act_out(log, script))[known:]
        pushed += events
        for event in reversed(events) if is_backwards else events:
            self.engine.append(model.AppendParams(session_id=log.id, events=(event,))).result(TIMEOUT)

    @rule(id=ids)
    def close(self, id):
        self.live.pop(id, None)
        self.engine.close_session(model.CloseParams(session_id=id)).result(TIMEOUT)

    @rule(root=roots)
    def mount_or_unmount(self, root):
        change = self.engine.unmount if root in self.mounted else self.engine.mount
        self.mounted ^= {root}
        change(model.MountParams(root=str(self.folder / root))).result(TIMEOUT)
        self.reconcile()  # No pass may overlap the next step, or a failure could not be replayed.

    @rule()
    def restart(self):
        self.engine.close()
        self.live, self.engine = {}, self.start("index")
        self.reconcile()

    @rule()
    def compare(self):
        self.reconcile()
        with self.start("fresh/index") as fresh:
            for id in self.live:
                self.push(fresh, id)
            expected = answers(fresh)
        shutil.rmtree(self.folder / "fresh", ignore_errors=True)
        for request, answer in answers(self.engine).items():
            assert answer == expected[request], request

    def reconcile(self):
        self.engine.reconcile().result(TIMEOUT)

    def push(self, engine, id):
        _, header, events = self.live[id]
        engine.open(model.OpenParams(session_id=id, header=header, events=tuple(events))).result(TIMEOUT)


def feed(log):
    """Packed rows exist only on disk."""
    return [event for event in log.events if "seq" in event]


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=30, stateful_step_count=20)
