"""Searches against a naive scan, against each other, and against highlighting."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_search_server.search import tuning
from dsh_search_server.search.reader.cache import Cache
from dsh_search_server.storage import shards
from dsh_search_server.text.query import joined, parse
from tests.support.logs import EPOCH, Log
from tests.support.searching import Searching, marked

WORDS = [first + rest for first in "abs" for rest in ("a", "ab", "abc", "e", "et", "ort", "tar", "tart")]
KINDS = ["prompt", "answer", "reasoning", "tool-call", "tool-result", "context"]


class History(tuple):
    """Keeps thousands of documents out of a failure's report."""

    def __new__(cls, *parts):
        return super().__new__(cls, parts)

    def __repr__(self):
        return "history"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """An engine, and each document as (session, seq, time, {kind: words})."""
    folder, rng, documents = tmp_path_factory.mktemp("history"), random.Random(1), []

    def text():
        return " ".join(rng.choices(WORDS, [1 / rank**1.5 for rank in range(1, 25)], k=rng.choice([2, 5, 30, 90])))

    for number in range(260):
        log = Log(folder / "root", f"s{number}", cwd=f"/p{number % 7}", created=EPOCH + rng.randrange(40) * 5000)
        for _ in range(rng.choice([1, 3, 9, 9, 150 if number < 20 else 2])):
            parts = {kind: text() for kind in rng.choice([[k] for k in KINDS] + [["answer", "reasoning"]])}
            if "prompt" in parts or "context" in parts:
                seq = getattr(log, *parts)(*parts.values())
            elif "tool-call" in parts:
                seq = log.call("x", command=parts["tool-call"])
            elif "tool-result" in parts:
                seq = log.result(parts["tool-result"])
            else:
                seq = log.answer(parts.get("answer"), parts.get("reasoning"))
            documents.append((log, seq, log.time, parts))
        log.save()
    engine = Searching(folder / "root", folder / "index")
    yield History(engine, documents)
    engine.engine.close()


QUERIES = st.fixed_dictionaries(
    {
        "query": st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(" ".join),
        "prefix": st.booleans(),
        "match": st.sampled_from(["all", "phrase"]),
        "order": st.sampled_from(["relevance", "newest", "oldest"]),
        "eventFilter": st.fixed_dictionaries(
            {},
            optional={
                "kind": st.lists(st.sampled_from(KINDS), max_size=4),
                "seq": st.fixed_dictionaries({"from": st.integers(0, 4)}),
                "time": st.fixed_dictionaries({"to": st.integers(EPOCH, EPOCH + 250_000)}),
            },
        ),
    }
)


def scan(documents, params):
    wanted, ending = params["eventFilter"], "" if params["prefix"] else " "
    terms = params["query"].split() if params["match"] == "all" else [params["query"]]
    needles = [f" {term} " for term in terms[:-1]] + [f" {terms[-1]}{ending}"]
    for log, seq, time, parts in documents:
        text = "|".join(f" {words} " for kind, words in parts.items() if kind in wanted.get("kind", KINDS))
        in_range = seq >= wanted.get("seq", {}).get("from", 0) and time <= wanted.get("time", {}).get("to", time)
        if in_range and all(needle in text for needle in needles):
            yield log, seq


@settings(max_examples=60)
@given(QUERIES, st.none() | st.lists(st.sampled_from(["/p0", "/p1", "/p2", "/p3"]), max_size=4))
def test_search_agrees_with_a_scan(history, params, folders):
    engine, documents = history
    matches = {(log, seq) for log, seq in scan(documents, params) if folders is None or log.header["cwd"] in folders}
    items = engine.pages("session/search", **params, sessionFilter={"cwd": folders}, limit=100)

    assert sorted(item["session"]["id"] for item in items) == sorted({log.id for log, _ in matches})
    assert {(item["session"]["id"], item["bestMatch"]["seq"]) for item in items} <= {(g.id, s) for g, s in matches}
    if params["order"] != "relevance":
        times = [item["session"]["updatedAt"] for item in items]
        assert times == sorted(times, reverse=params["order"] == "newest")


@settings(max_examples=60)
@given(QUERIES, st.integers(0, 19))
def test_search_in_agrees_with_a_scan(history, params, number):
    engine, documents = history
    seqs = [hit["seq"] for hit in engine.pages("session/searchIn", **params, sessionId=f"s{number}", limit=50)]
    in_order = {"relevance": sorted(seqs), "oldest": seqs, "newest": seqs[::-1]}[params["order"]]
    assert in_order == [seq for log, seq in scan(documents, params) if log.id == f"s{number}"]


@settings(max_examples=20)
@given(QUERIES, st.sampled_from(["all", "any", "auto"]), st.integers(7, 40))
def test_paging_gives_the_hits_of_one_large_page(history, params, match, limit):
    engine, params = history[0], params | {"match": match, "sessionFilter": {"cwd": ["/p1", "/p2"]}}
    assert engine.pages("session/search", **params, limit=limit) == engine.search(**params, limit=100)["items"]


@settings(max_examples=15)
@given(QUERIES, st.sampled_from(["all", "any", "auto"]))
def test_no_shortcut_changes_a_keystrokes_result(history, params, match):
    engine, params = history[0], params | {"match": match, "prefix": True, "limit": 30}
    typed = [params | {"query": params["query"][:length]} for length in range(1, len(params["query"]) + 1)]
    with_shortcuts = [engine.search(**keystroke) for keystroke in typed]
    with pytest.MonkeyPatch.context() as patch:
        for name in ("SESSIONS_READ_APART", "MOST_TERMS_MET", "COMPLETIONS_SEARCHED_APART", "TEXTS_CHECKED"):
            patch.setattr(tuning, name, 0)
        patch.setattr(tuning, "LONGEST_PHRASE", 2)
        patch.setattr(Cache, "get", lambda _, __, compute: compute())
        patch.setattr(Cache, "peek", lambda *_: None)
        assert [engine.search(**keystroke) for keystroke in typed] == with_shortcuts


@settings(max_examples=30)
@given(QUERIES, st.sampled_from(["all", "any"]))
def test_a_sessions_hits_are_what_a_search_inside_it_finds(history, params, match):
    engine, params = history[0], params | {"match": match, "order": "relevance"}
    for item in engine.search(**params, limit=3)["items"]:
        assert item["hits"] == engine.request("session/searchIn", **params, sessionId=item["session"]["id"])["total"]


def test_the_order_is_the_same_however_the_index_was_built(root, tmp_path, monkeypatch):
    rng, logs = random.Random(2), [Log(root, f"s{number}") for number in range(12)]
    with monkeypatch.context() as patch:
        patch.setattr(shards, "SHARD_CHARACTERS", 2000)
        grown = Searching(root, tmp_path / "grown")
        for step in range(60):
            log, text = rng.choice(logs), " ".join(rng.choices(WORDS, k=20))
            log.queue((f"q{step}", text)) if step % 3 else log.tool(text)
            log.save()
            grown.request("session/reconcile")
            log.prompt(text, id=f"q{step}") if step % 2 else log.answer(text, reasoning=text[:20])
            log.save()
        grown.request("session/reconcile")
    fresh = Searching(root, tmp_path / "fresh")
    for query in [*WORDS, "a", "st", "sta", "star", "aab bort", "sa se", "sort ba s"]:
        assert grown.search(query, prefix=True) == fresh.search(query, prefix=True), query
    for searching in (grown, fresh):
        searching.engine.close()


PIECES = """
    web Web socket Socket WebSocket WebSocketServer websocket XMLHttp xml http TS2345 2345 v1 1 2 C++ c C#7
    资料 資料庫 库 バグ ﾊﾞｸﾞ café CAFE Größe grosse ошибка Ошибки 🚀 ล่ม ab1c
"""
GAPS = st.sampled_from(["", " ", " ", ".", "_", "\n", "。", ". "])
MIXED = st.lists(st.tuples(st.sampled_from(PIECES.split()), GAPS).map("".join), min_size=1, max_size=3).map("".join)


@settings(max_examples=150)
@given(st.lists(MIXED, min_size=2, max_size=6), st.sampled_from(["auto", "any", "phrase"]), st.booleans(), st.data())
def test_an_event_is_found_exactly_when_reading_it_highlights_something(history, texts, match, prefix, data):
    engine, log = history[0], Log("unused", "live")
    for text in texts:
        log.prompt(text)
    log.prompt("\n".join(texts) + "\nplain line" * 30)
    engine.request("session/open", sessionId="live", header=log.header, events=log.events)
    for query in data.draw(st.lists(MIXED | st.sampled_from(texts), min_size=4, max_size=4)):
        # Beside other words, the first letters of one are highlighted but do not list an event.
        is_one_word = len(terms := parse(query)) == 1 and len(terms[0].whole) == 1
        params = {"query": query, "match": match, "prefix": prefix and (is_one_word or match == "phrase")}
        hits = engine.hits("live", **params)
        read = engine.request("session/read", sessionId="live", after=10, **params)["items"]
        assert {hit["seq"] for hit in hits} == {item["seq"] for item in read if item["highlights"]}, query
        assert all(hit["highlights"] for hit in hits)
    engine.request("session/close", sessionId="live")


AWKWARD = st.text(
    st.sampled_from("aAbZ19 _-+#.\"'*():^\n\0\x1b[m\ud83d内存ｶﾞกั่ßﬁ…é\u0301각\u1100\u1161😀‍İ¤") | st.characters()
)


@settings(max_examples=300)
@given(AWKWARD.filter(str.strip), st.sampled_from(["auto", "all", "any", "phrase"]), st.booleans())
def test_any_string_is_a_safe_query(history, query, match, prefix):
    assert history[0].search(query, match=match, prefix=prefix, limit=1)["complete"]


@settings(max_examples=300)
@given(st.lists(AWKWARD.map(lambda text: re.sub('["“”„＂\x1b]', "", text)), min_size=1, max_size=4), st.data())
def test_any_word_of_a_document_finds_it_and_highlights_only_itself(history, pieces, data):
    engine, text = history[0], " ".join(pieces)
    words = [word for word in text.split(" ") if parse(word, prefix=False)]
    if words:
        word, log = data.draw(st.sampled_from(words)), Log("unused", "live")
        log.prompt(text)
        engine.request("session/open", sessionId="live", header=log.header, events=log.events)
        hits = engine.hits("live", word, match="phrase")
        engine.request("session/close", sessionId="live")
        assert len(hits) == 1
        assert letters(word) in map(letters, marked(hits[0]))
        # Elsewhere in the text, a highlight may have to take in the rest of a grapheme.
        assert all(letters(word) in letters(piece) for piece in marked(hits[0]))


def letters(text):
    return "".join(joined(parse(text)).whole)
