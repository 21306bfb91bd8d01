"""A session's id as the query."""

import pytest

from tests.conformance.connection import ids_of
from tests.support.logs import EPOCH, Log, said

UUID = "3f9c27d1-55aa-4b0e-9c1d-0123456789ab"
NAMED = f"session-{UUID}"


@pytest.fixture(scope="module")
def history(shared_root):
    log = Log(shared_root, NAMED)
    log.event("turn/start", {"turn": 1})
    log.prompt("Tidy the invoices")
    log.answer("Done.")
    log.save()
    said(shared_root, "mention", f"Go on from {NAMED}", created=EPOCH + 60_000)
    for name in ("x y/1", "nightly-build", "nightly-build-2", "nightly-tests"):
        said(shared_root, name, "Start")
    said(shared_root, "self", "Hello", "Talk about your self")


@pytest.mark.parametrize("query", [NAMED, f" {NAMED} ", NAMED[:8], UUID, UUID[:8], UUID[:13]])
async def test_the_session_comes_first_with_its_first_document(server, query):
    first = (await server.search(query))["items"][0]
    hit = first["bestMatch"]
    assert (first["session"]["id"], hit["seq"]) == (NAMED, 1)
    assert (hit["snippet"], hit["highlights"]) == ("Tidy the invoices", [])


@pytest.mark.parametrize("options", [{"order": "newest"}, {"match": "any"}, {"match": "phrase"}, {"prefix": True}])
async def test_sessions_that_mention_it_follow(server, options):
    assert await server.ids(NAMED, **options) == [NAMED, "mention"]


@pytest.mark.parametrize("query", [UUID[:7], UUID[1:12], "nightly-", "nightly-bui"])
async def test_a_start_that_is_short_or_shared_names_nothing(server, query):
    assert await server.ids(query, match="all") == []


@pytest.mark.parametrize(
    ("query", "expected"), [("x y/1",) * 2, ("nightly-build",) * 2, ("nightly-t", "nightly-tests")]
)
async def test_any_id_will_do(server, query, expected):
    assert await server.ids(query) == [expected]


async def test_a_session_that_also_matches_appears_once(server):
    (item,) = (await server.search("self"))["items"]
    assert (item["bestMatch"]["seq"], item["bestMatch"]["highlights"]) == (0, [])


async def test_it_must_pass_the_filters(server):
    assert await server.ids(NAMED, sessionFilter={"excludeIds": [NAMED]}) == ["mention"]
    assert await server.ids(NAMED, eventFilter={"time": {"from": EPOCH + 60_000}}) == ["mention"]


async def test_it_is_on_the_first_page_only(server):
    first = await server.search(NAMED, limit=1)
    second = await server.search(NAMED, limit=1, cursor=first["nextCursor"])
    assert (ids_of(first), ids_of(second), "nextCursor" in second) == ([NAMED], ["mention"], False)


async def test_search_in_takes_it_as_plain_text(server):
    assert await server.hits(NAMED, NAMED) == []
