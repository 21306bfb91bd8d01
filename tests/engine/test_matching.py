"""Each kind of query that people type, against text that it must find and text that it must not."""

import base64
import random
import unicodedata

import pytest

from tests.support.logs import Log, said
from tests.support.searching import marked

_NOISE = base64.b64encode(random.Random(0).randbytes(600)).decode()
_HASH = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"

# The text, each query that finds it with what that highlights, and queries that do not.
CASES = {
    "words in any order": (
        "The disk filled up while the backup ran",
        {"backup DISK": ["disk", "backup"], '"filled up" ran': ["filled up", "ran"], "“backup ran”": ["backup ran"]},
        ['"disk backup"', "disk tape", "back"],
    ),
    "paths, flags and addresses": (
        r"run lib/io.rs with --dry-run on D:\logs\a.txt at 192.168.1.20:5432, v2.10.1 isn't #17",
        {"lib/io.rs": ["lib/io.rs"], "--dry-run": ["dry-run"], r"D:\logs": [r"D:\logs"], "isn’t": ["isn't"]}
        | {"192.168.1.20": ["192.168.1.20"], "v2.10.1": ["v2.10.1"], "#17": ["17"]},
        ["io/lib.rs", "192.168.1.2", "v2.1"],
    ),
    "operators": (
        "salt AND pepper, NOT sugar (near oil)",
        {"NOT sugar": ["NOT", "sugar"], "NEAR(oil)": ["near oil"], '"salt': ["salt"], "-sugar*": ["sugar"]}
        | {"salt: ^pepper": ["salt", "pepper"], "{salt}+": ["salt"]},
        ["salt OR flour", "text: salt", '"', '""', "*", "(-)"],
    ),
    "C++": ("rewrite it in C++20, i++", {"c++": ["C++"], "C++20": ["C++20"], "i": ["i"]}, ["C#", "C"]),
    "C#": ("the C# port", {"c# port": ["C#", "port"]}, ["C++", "c"]),
    "C": ("plain C, then abc# and a+b", {"c": ["C"], "abc": ["abc"], "a+b": ["a+b"]}, ["C++", "C#"]),
    "names": (
        "use loadUserProfile from GitHub, max_retry_count, HTTPServer or utf8Decode",
        {"loaduserprofile": ["loadUserProfile"], "UserProfile": ["UserProfile"], "user profile": ["User", "Profile"]}
        | {'"from github"': ["from GitHub"], '"profile from git hub"': ["Profile from GitHub"], "server": ["Server"]}
        | {"maxRetryCount": ["max_retry_count"], "retry_count": ["retry_count"], "decode": ["Decode"]},
        ["ProfileUser", "rofile", "userprofile"],
    ),
    "acronyms in names": (
        "getUserIDs lists URLs as base64URL",
        {"user ids": ["User", "IDs"], "urls": ["URLs"], "base64": ["base64"]},
        ["ls", "ds"],
    ),
    "what only looks like C# or part of a word": (
        "see lexer.c#L42 on an RTX™ card¹",
        {"lexer.c": ["lexer.c"], "rtx card": ["RTX", "card"]},
        ["C#"],
    ),
    "a name typed in its usual case": ("pushed to github", {"GitHub": ["github"]}, ["git hub"]),
    "names in a long text": (
        "filler line\n" * 60 + "x = openSocket(port)\nunrelated\ny = closeSocket(port)",
        {"socket": ["Socket", "Socket"], '"open socket port"': ["openSocket(port"]},
        ['"socket port y"'],
    ),
    "digits joined to letters": (
        "vue v3.4.21 on node 18.19.0 gave E0382 in python3.12 at a1b2c3d44",
        {"3.4.21": ["3.4.21"], "v18.19.0": ["18.19.0"], "0382": ["0382"], "3.12": ["3.12"], "e0382": ["E0382"]},
        ["382", "v18", "44", "3.4.2"],
    ),
    "both ways of writing Chinese": (
        "這個軟體的記憶體不夠, 请检查网络",
        {"软体": ["軟體"], "记忆体": ["記憶體"], "檢查網絡": ["检查网络"], "这个": ["這個"]},
        ["硬体"],
    ),
    "emoji": (
        "all green✅ ship it 🎉🎉 👍🏽 ⚠️ 🆗",
        {
            "✅": ["✅"],
            "green": ["green"],
            "it 🎉": ["it", "🎉", "🎉"],
            '"green ship"': ["green✅ ship"],
            "🆗": ["🆗"],
            "👍": ["👍🏽"],
            "⚠": ["⚠️"],
        },
        ["🔥", "❌"],
    ),
    "Chinese": (
        "升级Nginx之后，证书校验失败了",
        {
            "证书": ["证书"],
            "败": ["败"],
            "nginx之后": ["Nginx", "之后"],
            "失败 升级": ["升级", "失败"],
            "后证": ["后，证"],
        },
        ["书证", "成功"],
    ),
    "Japanese": (
        "バグをデバッグした",
        {"デバッグ": ["デバッグ"], "ﾃﾞﾊﾞｯｸﾞ": ["デバッグ"]},
        ["デパッグ", "テバッグ", "ハ"],
    ),
    "half-width kana": ("ﾊﾞｸﾞ修正", {"バグ": ["ﾊﾞｸﾞ"], "修正": ["修正"]}, ["ハク"]),
    "Korean": ("서버에서 오류가 났다", {"오류": ["오류"], "서버 났": ["서버", "났"]}, ["요류"]),
    "decomposed Korean": (unicodedata.normalize("NFD", "오류가"), {"류": [unicodedata.normalize("NFD", "류")]}, ["루"]),
    "Thai": ("ระบบล่มเมื่อวาน", {"ล่ม": ["ล่ม"]}, ["ล้ม", "ลม"]),
    "case, width and accents": (
        "Größe… naïve ＪＳＯＮ Привет cafe\u0301 ﬁle Łódź ΟΔΟΣ",
        {"GROSSE": ["Größe"], "naive": ["naïve"], "json": ["ＪＳＯＮ"], "ПРИВЕТ": ["Привет"], "café": ["cafe\u0301"]}
        | {"file": ["ﬁle"], "lodz": ["Łódź"], "οδός": ["ΟΔΟΣ"]},
        ["grose"],
    ),
    "escape sequences": (
        "\x1b[1;32mbuild\x1b[0m \x1b]8;;file:///secret\x1b\\passed\x1b]8;;\x1b\\ \x1b[2Kagain",
        {'"build passed again"': ["build passed again"], "\x1b[32mbuild\x1b[0m": ["build"]},
        ["32mbuild", "secret", "2kagain"],
    ),
    "broken text": ("half\ud83dway nul\0byte", {"way": ["way"], "byte\0": ["byte"], "half\udc00": ["half"]}, []),
    "blobs": (
        f"before {_NOISE} after {_HASH}",
        {"before": ["before"], _HASH: [_HASH], f'"before {_NOISE} after"': None},
        [_NOISE.split("/")[1]],
    ),
}


@pytest.mark.parametrize(("text", "finds", "misses"), CASES.values(), ids=CASES)
def test_all(root, start, text, finds, misses):
    said(root, "s1", text)
    engine = start()
    for query, pieces in finds.items():
        [hit] = engine.hits("s1", query, match="all")
        assert pieces is None or marked(hit) == pieces, query
    assert [query for query in misses if engine.ids(query, match="all")] == []


def test_only_the_last_word_may_be_unfinished(root, start):
    said(root, "s1", "restart the scheduler in src/workerPool.ts")
    engine = start()
    finds = ["r", "sched", "restart sch", "restart sch ", "src/w", "src/workerp", "workerPo", "poo"]
    misses = ["start", "sched restart", '"sched"', "the/w"]
    assert [query for query in finds + misses if engine.ids(query, match="all", prefix=True)] == finds
    assert marked(engine.hits("s1", "sched", prefix=True)[0]) == ["scheduler"]


def test_phrase_takes_the_whole_query_as_one_term(root, start):
    said(root, "together", "a slow, query")
    said(root, "apart", "the query is slow")
    assert start().ids("slow query", match="phrase") == ["together"]


@pytest.mark.parametrize("match", ["all", "phrase", "any"])
def test_every_word_of_a_long_query_counts(root, start, match):
    words = [f"word{number}" for number in range(300)]
    said(root, "whole", " ".join(words))
    said(root, "nearly", " ".join([*words[:200], "other", *words[201:]]))
    query = " ".join(words)
    assert start().ids(f'"{query}"' if match == "any" else query, match=match) == ["whole"]


@pytest.mark.parametrize(
    ("text", "question", "pieces"),
    [
        ("we migrated the queue", "when were the migrations done?", ["migrated"]),
        ("it keeps retrying", "retries", ["retrying"]),
        ("I rewrote the parser", "who is rewriting parsers", ["rewrote", "parser"]),
        ("the job stopped", "why is the job's stopping", ["job", "stopped"]),
        ("optimize the notification", "optimized notifications", ["optimize", "notification"]),
        ("one vulnerability registered", "register vulnerabilities", ["vulnerability", "registered"]),
        ("add rate-limiting for the TypeError", "any rate-limits or TypeErrors?", ["rate-limiting", "TypeError"]),
        ("a size_t wraps", "why doesn't size_t overflow", ["size_t"]),
        ("昨天回滚了支付服务", "为什么要回滚支付", ["回滚", "支付"]),
        ("to be or not", "not to do", ["to", "not"]),
    ],
)
@pytest.mark.parametrize("match", ["auto", "any"])
def test_a_question_is_found_by_its_telling_words_in_any_form(root, start, text, question, pieces, match):
    said(root, "s1", text)
    said(root, "s2", "something else entirely")
    result = start().search(question, match=match)
    assert [marked(item["bestMatch"]) for item in result["items"]] == [pieces]


def test_a_short_last_word_counts_in_any_while_typing(root, start):
    said(root, "s1", "Uploads go to S3 now")
    engine = start()
    for query in ("why did we move to S3", "why upl", "why u", "no"):
        assert engine.ids(query, match="any", prefix=True) == ["s1"], query


def test_quoted_terms_stay_required_in_any(root, start):
    said(root, "with", "the kernel panic again")
    said(root, "without", "driver crashed in the kernel")
    assert start().ids('driver crashed "kernel panic"', match="any") == ["with"]


def test_an_answer_and_its_reasoning_are_one_document_with_two_parts(root, start):
    log = Log(root)
    log.answer("use a mutex", reasoning="a race, maybe a mutex")
    log.prompt("race")
    log.save()
    engine = start()

    def kinds(query, *wanted):
        hits = engine.hits("s1", query, match="all", order="oldest", eventFilter={"kind": list(wanted) or None})
        return [hit["kind"] for hit in hits]

    assert [kinds("mutex"), kinds("maybe"), kinds("use maybe race")] == [["answer"], ["reasoning"], ["reasoning"]]
    assert [kinds("mutex", "reasoning"), kinds("maybe", "answer"), kinds("use maybe", "reasoning")] == [
        ["reasoning"],
        [],
        [],
    ]
    assert [kinds("use", "prompt", "reasoning"), kinds("race", "prompt", "reasoning")] == [[], ["reasoning", "prompt"]]


def test_the_start_of_an_id_may_have_a_space(root, start):
    said(root, "night shift 42", "walrus")
    assert start().ids("night shi") == ["night shift 42"]
