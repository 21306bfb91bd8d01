"""`session/read`: whole documents around a hit."""

import pytest

from tests.conformance.connection import marked, refused
from tests.conformance.history import SHOP, shop
from tests.support.logs import said

LINES = "First the migrations,\n\n\tthen the seeds.\nLast, the migrations again."
FILLER = "lorem ipsum\n" * 10_000


@pytest.fixture(scope="module")
def history(shared_root):
    shop(shared_root).save()
    said(shared_root, "texts", LINES, f"{FILLER}needle\n{FILLER}", FILLER[:63_999] + "é", FILLER[:64_000] + "é")
    said(shared_root, "many", *(f"step {number}" for number in range(120)))


async def seqs(server, *arguments, **params):
    return [item["seq"] for item in (await server.read(*arguments, **params))["items"]]


async def passage(server, seq, **params):
    (item,) = (await server.read("texts", seq, **params))["items"]
    return item


async def test_before_and_after_count_documents(server):
    assert await seqs(server, "shop", 3) == [3]
    assert await seqs(server, "shop", 3, before=1, after=2) == [1, 3, 4, 5]
    assert await seqs(server, "many", 60, before=50, after=50) == list(range(10, 111))


async def test_context_stops_at_the_ends_of_the_session(server):
    items = (await server.read("shop", 5, before=50, after=50))["items"]
    expected = list(SHOP.items())
    assert [(i["seq"], (i["type"], i["kind"], i["surface"], i.get("tool"))) for i in items] == expected


async def test_text_keeps_its_line_breaks(server):
    assert (await passage(server, 0))["text"] == LINES


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, []),
        ({"query": "MIGRATIONS"}, ["migrations", "migrations"]),
        ({"query": "see", "prefix": True}, ["see"]),
        ({"query": "migrated", "match": "any"}, ["migrations", "migrations"]),
        ({"query": "migrated"}, ["migrations", "migrations"]),
        ({"query": "migrated", "match": "all"}, []),
        ({"query": "the seeds", "match": "phrase"}, ["the seeds"]),
        ({"query": "?!"}, []),
    ],
    ids=str,
)
async def test_highlights_follow_the_query(server, params, expected):
    item = await passage(server, 0, **params)
    found = marked(item["text"], item["highlights"])
    assert len(found) == len(expected) and all(map(str.startswith, found, expected))


async def test_a_long_text_is_cut_around_the_first_match(server):
    item = await passage(server, 1, query="needle")
    assert item["truncated"] and marked(item["text"], item["highlights"]) == ["needle"]
    assert f"{FILLER[-120:]}needle\n{FILLER[:120]}" in item["text"]


async def test_only_a_text_over_the_limit_is_cut(server):
    whole, cut = await passage(server, 2), await passage(server, 3)
    assert (len(whole["text"]), whole["truncated"], cut["truncated"]) == (64_000, False, True)
    assert cut["text"].startswith(FILLER[:60_000])


@pytest.mark.parametrize("params", [{"seq": 2}, {"seq": 14}, {"seq": 99, "before": 5}], ids=str)
async def test_a_seq_without_a_document(server, params):
    with refused("EVENT_NOT_FOUND"):
        await server.read("shop", **params)
