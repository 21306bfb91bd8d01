"""What `auto` finds beyond what was typed, what it says of that, and where it stops."""

from itertools import product

import pytest

from dsh_search_server.search import tuning
from dsh_search_server.search.reader.positions import Positions
from tests.support.logs import EPOCH, Log, said
from tests.support.searching import Searching, marked

COMMIT = "c41f09e7b2d85a36f1c0de9473ab58216e0fd7a4"
ALPHABET = "abcdefghijklmnopqrstuvwxyz"

# The text, the query, what is highlighted, and the correction that is reported.
CASES = {
    "a wrong letter": ("reload the balancer", "balancar", "balancer", "balancer"),
    "two letters swapped": ("an idle worker", "wokrer", "worker", "worker"),
    "two typos in a long word": ("the serialization fails", "serealisation", "serialization", "serialization"),
    "a typo in a file's name": ("open settings.toml", "setings.toml", "settings.toml", "settings toml"),
    "the start of a word": ("tune elasticsearch", "elastic", "elasticsearch", "elasticsearch"),
    "a star": ("the terraform plan", "terra*", "terraform", None),
    "the end of a word": ("Der Speicherverbrauch steigt", "Verbrauch", "Speicherverbrauch", "speicherverbrauch"),
    "the middle of a word": ("it is misconfigured", "config", "misconfigured", "misconfigured"),
    "parts of a name, run together": ("a new RateLimitPolicy", "limitpolicy", "RateLimitPolicy", "ratelimitpolicy"),
    "a name cut short": ("call read_all_records", "read_all_rec", "read_all_records", "read all records"),
    "two words run together": ("the load balancer", "loadbalancer", "load balancer", "load balancer"),
    "three words run together": ("click open in browser", "openinbrowser", "open in browser", "open in browser"),
    "a word split": ("edit the makefile", "make file", "makefile", None),
    "a hyphen too many": ("edit the makefile", "make-file", "makefile", None),
    "a file under another folder": ("see lib/net/retry.go", "src/net/retry.go", "retry.go", "retry go"),
    "Russian": ("мы исправили ошибку", "ошибки", "ошибку", None),
    "a Russian word with й": ("удали эти файлы", "файл", "файлы", None),
    "a hash of digits": ("commit 4817203abc99", "4817203", "4817203abc99", "4817203abc99"),
    "a Russian adjective": ("нужен новый ключ", "новая", "новый", None),
    "German": ("zwei Prüfungen fehlen", "Prüfung", "Prüfungen", "prufungen"),
    "Spanish": ("falló la conexión", "conexiones", "conexión", None),
    "a short hash": (f"commit {COMMIT}", COMMIT[:8], COMMIT, COMMIT),
    "a long hash": (f"[main {COMMIT[:7]}] Tidy", COMMIT, COMMIT[:7], COMMIT[:7]),
}


@pytest.mark.parametrize(("text", "query", "piece", "correction"), CASES.values(), ids=CASES)
def test_auto_finds(root, start, text, query, piece, correction):
    said(root, "s1", text)
    said(root, "s2", "something else entirely")
    engine = start()
    result, inside = engine.search(query), engine.request("session/searchIn", sessionId="s1", query=query)
    [item] = result["items"]
    assert (marked(item["bestMatch"]), item["missing"], inside["items"]) == ([piece], [], [item["bestMatch"]])
    assert result["corrections"] == inside["corrections"] == [{"from": query, "to": correction}] * bool(correction)
    assert engine.ids(query, match="all") == []


@pytest.mark.parametrize("query", ["xqzjvw", "ticket8", "10.0.0.8", "4712", "cat", "retry_later"])
def test_nonsense_and_other_numbers_find_nothing(root, start, query):
    said(root, "s1", "ticket7 at 10.0.0.7 port 4711, a car, retry_now")
    assert start().ids(query) == []


def test_what_was_typed_outranks_a_guess_and_hides_none(root, start):
    log = Log(root, "typed")
    log.tool("the mongo shell")
    log.save()
    said(root, "guessed", *["mongodb is slow"] * 5, created=EPOCH + 10**7)
    result = start().search("mongo")
    assert ([item["session"]["id"] for item in result["items"]], result["corrections"]) == (["typed", "guessed"], [])


def test_a_guess_does_not_outrank_a_real_word_beside_others(root, start):
    said(root, "typed", "the map shows each trail")
    for number in range(7):
        said(root, f"near{number}", *[f"trial map of {chr(97 + number)}x"] * 3, created=EPOCH + 10**7)
    items = start().search("trail map")["items"]
    assert (items[0]["session"]["id"], [item["missing"] for item in items]) == ("typed", [[], *[["trail"]] * 7])


def test_many_sessions_with_a_word_do_not_hide_a_name_that_holds_it(root, start):
    said(root, "name", "start the MyWebSocketServer", cwd="/srv/chat")
    for number in range(40):
        said(root, f"s{number}", f"websocket {chr(97 + number % 20)}{chr(97 + number // 20)}x")
    engine = start()
    assert engine.ids("websocket", limit=100)[-1] == "name"
    assert engine.ids("websocket kettle", sessionFilter={"cwd": ["/srv/chat"]}) == ["name"]
    assert marked(engine.hits("name", "websocket", prefix=True)[0]) == ["MyWebSocketServer"]


def test_a_finished_word_beats_a_longer_one(root, start):
    said(root, "whole", "from now on we keep every one of the drafts in a vault, which is much safer")
    said(root, "longer", "vaulting", created=EPOCH + 10**7)
    assert start().ids("vault", prefix=True) == ["whole", "longer"]


def test_another_form_in_a_prompt_beats_the_word_in_a_listing(root, start):
    said(root, "talk", "the plugins load twice")
    log = Log(root, "listing", created=EPOCH + 10**7)
    log.tool("vendor/plugin/main.js")
    log.save()
    assert start().ids("plugin") == ["talk", "listing"]


def test_a_filter_does_not_turn_a_word_into_a_typo(root, start):
    said(root, "hidden", "the batch job")
    said(root, "near", "the patch job")
    result = start().search("batch", sessionFilter={"ids": ["near"]})
    assert (result["items"], result["corrections"], result["hiddenByFilters"]) == ([], [], True)


def test_an_earlier_search_for_a_typo_does_not_make_it_a_word(root, start):
    said(root, "talk", "restart the collector")
    log = Log(root, "searcher", created=EPOCH + 10**7)
    log.tool("Nothing matches.", command="dsh-search colector")
    log.save()
    result = start().search("colector")
    assert (result["items"][0]["session"]["id"], result["corrections"][0]["to"]) == ("talk", "collector")


def test_no_guess_names_a_word_of_a_session_that_is_gone(root, start):
    log = said(root, "gone", "the zeppelin plan")
    engine = start()
    assert engine.search("zepelin")["corrections"]
    log.path.unlink()
    engine.request("session/reconcile")
    assert engine.search("zepelin")["corrections"] == []


@pytest.mark.parametrize(
    "params", [{"query": "k", "prefix": True}, {"query": "kilo", "prefix": True}, {"query": "kilo"}]
)
def test_every_completion_counts(root, start, params):
    words = [f"kilo{a}{b}x" for a in "bcdfghklmn" for b in "aeiou"]
    for word in words:
        said(root, word, word)
    said(root, "all", *(word + ending for word in words for ending in "abcde"))
    engine = start()
    assert sorted(item["session"]["id"] for item in engine.pages("session/search", **params)) == ["all", *words]
    assert len(engine.pages("session/searchIn", sessionId="all", **params, limit=100)) == 250


def test_every_word_of_a_long_query_can_list_a_session(root, start):
    words = [f"w{a}{b}x" for a in "bcdfghklmn" for b in "aeiou"]
    for word in words:
        said(root, word, word)
    result = start().search(" ".join(words), limit=100)
    assert (result["total"], {item["hits"] for item in result["items"]}) == (50, {1})


@pytest.mark.parametrize("query", ['"vite 5.4.2"', '"vite v5.4.2"'])
def test_a_quoted_version_may_have_its_v_or_not(root, start, query):
    said(root, "with", "upgrade to vite v5.4.2 now")
    said(root, "without", "upgrade to vite 5.4.2 now")
    said(root, "other", "upgrade vite to 5.4.2 now")
    assert sorted(start().ids(query)) == ["with", "without"]


@pytest.mark.parametrize("match", ["auto", "any", "all", "phrase"])
def test_a_contraction_is_a_finished_word(root, start, match):
    said(root, "contracted", "it's raining")
    said(root, "other", "it seems dry")
    assert start().ids("it's", prefix=True, match=match) == ["contracted"]


@pytest.mark.parametrize("query", ["file's", "file’s", "file(s)"])
def test_an_ending_is_not_needed(root, start, query):
    said(root, "ending", "the file's name")
    said(root, "plain", "a file")
    assert sorted(start().ids(query)) == ["ending", "plain"]


@pytest.mark.parametrize(("name", "start_of_it"), [("conf.d", "conf"), ("to_s", "to"), ("View.m", "View")])
def test_a_name_is_no_contraction(root, start, name, start_of_it):
    said(root, "named", f"the error is in {name} again")
    said(root, "other", f"the error is in {start_of_it} again")
    items = start().search(f"{name} error")["items"]
    assert [(item["session"]["id"], item["missing"]) for item in items] == [("named", []), ("other", [name])]


@pytest.mark.parametrize(
    "query", ["it's", "don't", "I'm", "grep -vE", "use S3", "x.toS", "aN", "is_d", "src/m", "getX"]
)
def test_no_keystroke_has_fts5_merge_all_words_of_one_initial(root, start, monkeypatch, query):
    said(root, "all", "it seems I may don that grep v every use S 30 x to string a name src main get xml")
    asked, rows_with = [], Positions.rows_with
    monkeypatch.setattr(tuning, "TEXTS_CHECKED", 0)
    monkeypatch.setattr(Positions, "rows_with", lambda *own: asked.append(own[1]) or rows_with(*own))
    engine = start()
    assert engine.ids('"it seems"') == ["all"]
    for end in range(1, len(query) + 1):
        engine.ids(query[:end], prefix=True)
    assert {phrase.unfinished for phrase in asked} == {False}


def _each(template, pieces):
    return " ".join(map(template.format, pieces))


SPANISH_ENDINGS = """a aba abais abamos aban abas able ables ad ada adas ado ados ais amos an ando ar ara aran aras are
    aremos aria arian arias aron ase asen ases aste e en es"""
# What a deleted session said, what each of the others says, the query, and the sessions that it finds.
LEFT_BEHIND = {
    "within words": (_each("{0[0]}{0[1]}grain", product(ALPHABET, repeat=2)), ["wholegrain"], "grain", ["s0"]),
    "within a compound": (_each("{}grain", ALPHABET), ["wholegrain.toml"], "grain.toml", ["s0"]),
    "splits": (
        " ".join(f"{ALPHABET[:cut]} {ALPHABET[cut:]}" for cut in range(2, 12)),
        [f"{ALPHABET[:13]} {ALPHABET[13:]}"],
        ALPHABET,
        ["s0"],
    ),
    "foreign forms": (_each("configur{}", SPANISH_ENDINGS.split()), ["configuro"], "configurasteis", ["s0"]),
    "a form that names the folder": ("toolboxes", ["hammer", "a toolbox"], "toolbox", ["s1"]),
    "joined words that name the folder": ("toolboxes", ["hammer", "tool boxes"], "tool boxes", ["s1"]),
    "a word that is typed twice": ("changelog", ["log", "change"], "log rotate change log", ["s1", "s0"]),
}


@pytest.mark.parametrize(("gone", "texts", "query", "ids"), LEFT_BEHIND.values(), ids=LEFT_BEHIND)
def test_the_words_of_a_deleted_session_change_no_result(root, tmp_path, start, gone, texts, query, ids):
    log = said(root, "gone", gone)
    for number, text in enumerate(texts):
        said(root, f"s{number}", text, cwd="/srv/toolboxes", created=EPOCH + 60_000 * number)
    engine = start()
    assert "gone" in engine.ids(gone.split()[0])
    log.path.unlink()
    engine.request("session/reconcile")
    assert engine.ids(query) == ids
    fresh = Searching(root, tmp_path / "fresh")
    with fresh.engine:
        assert engine.search(query) == fresh.search(query)
