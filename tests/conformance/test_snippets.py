"""Snippets, and offsets in each position encoding. `shapes.Hit` checks every snippet's length and characters."""

import pytest
from lsprotocol.types import GeneralClientCapabilities

from tests.conformance.connection import marked
from tests.support.logs import said

FAMILY = "👩‍👩‍👧"
TEXTS = [
    "lorem ipsum " * 100 + "the Connection POOL ran dry " + "dolor sit " * 100,
    "one\r\n\ttwo\u2028\x1b[31mscarlet\x1b[0m\x00three\x1b]0;window title\x07 four",
    '<b>markup</b> & "quotes" [brackets] \\ %s {0}',
    f"{FAMILY * 100} relatives {FAMILY * 100}",
    "Ein Ｃａｆé am Eck",
    "SELECT this AND NOT that NEAR here",
]


@pytest.fixture(scope="module")
def history(shared_root):
    said(shared_root, "texts", *TEXTS)


async def only_hit(server, query):
    (hit,) = await server.hits("texts", query, match="all")
    assert [item["bestMatch"] for item in (await server.search(query, match="all"))["items"]] == [hit]
    return hit


async def test_a_snippet_is_cut_around_the_match(server):
    hit = await only_hit(server, '"connection pool"')
    assert "ipsum the Connection POOL ran dry dolor" in hit["snippet"]
    assert marked(hit["snippet"], hit["highlights"]) == ["Connection POOL"]


async def test_line_breaks_controls_and_escape_sequences_are_left_out(server):
    hit = await only_hit(server, "scarlet")
    assert hit["snippet"].split() == ["one", "two", "scarlet", "three", "four"]
    assert marked(hit["snippet"], hit["highlights"]) == ["scarlet"]


async def test_nothing_is_escaped_or_marked_up(server):
    assert (await only_hit(server, "markup"))["snippet"] == TEXTS[2]


async def test_cuts_fall_between_graphemes(server):
    snippet = (await only_hit(server, "relatives"))["snippet"]
    assert FAMILY in snippet and snippet.replace(FAMILY, "").strip("… ") == "relatives"


async def test_the_original_spelling_is_kept(server):
    hit = await only_hit(server, "cafe")
    assert marked(hit["snippet"], hit["highlights"]) == ["Ｃａｆé"]


@pytest.mark.parametrize("query", ["AND", "this NOT that", "NEAR(here)", "-this", "select:this*", '"this', "^this"])
async def test_query_syntax_means_nothing(server, query):
    assert (await only_hit(server, query))["seq"] == 5


@pytest.mark.parametrize("query", ['"', '""', "*", "(", "' -- ;", "\x00", "{}:^"], ids=repr)
async def test_punctuation_alone_finds_nothing(server, query):
    assert await server.ids(query) == await server.hits("texts", query) == []


@pytest.mark.parametrize(
    ("offered", "chosen", "start", "end"),
    [
        (None, "utf-16", 7, 11),
        (["utf-8", "utf-16"], "utf-8", 12, 17),
        (["utf-32"], "utf-32", 6, 10),
        (["ebcdic"], "utf-16", 7, 11),
    ],
    ids=str,
)
async def test_offsets_are_in_the_negotiated_encoding(connect, root, offered, chosen, start, end):
    said(root, "s", "🚀 é 池 café")
    server = await connect(general=GeneralClientCapabilities(position_encodings=offered))
    assert server.offers.position_encoding == chosen
    best = (await server.search("cafe"))["items"][0]["bestMatch"]
    for item in (best, *await server.hits("s", "cafe"), *(await server.read("s", 0, query="cafe"))["items"]):
        assert item["highlights"] == [{"start": start, "end": end}]
