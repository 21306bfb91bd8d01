"""Every field of both filters, in every request that takes them."""

import pytest

from tests.conformance.history import HOUR, LATEST_FIRST, SHOP
from tests.support.logs import EPOCH, Log

ALL = set(LATEST_FIRST)
MODES = ["all", "any", "phrase"]

SESSION_FILTERS = [
    ({}, ALL),
    ({"ids": ["api", "odd", "unknown"]}, {"api", "odd"}),
    ({"ids": ["API", "sho", "%", "' OR 1=1 --"]}, set()),
    ({"excludeIds": ["api", "unknown"]}, ALL - {"api"}),
    ({"excludeIds": []}, ALL),
    ({"ids": ["api", "odd"], "excludeIds": ["odd"]}, {"api"}),
    ({"cwd": ["/srv/shop"]}, {"shop", "helper"}),
    ({"cwd": [None, "/srv/50%_it's"]}, {"nowhere", "odd"}),
    ({"cwdUnder": "/srv/shop"}, {"shop", "helper", "api", "branch"}),
    ({"cwdUnder": "/srv/shop/"}, {"shop", "helper", "api", "branch"}),
    ({"cwdUnder": "/"}, ALL - {"nowhere"}),
    ({"cwdUnder": "/srv/50%_it's"}, {"odd"}),
    ({"cwdUnder": "/srv/sho"}, set()),
    ({"cwdUnder": "/srv/sho_"}, set()),
    ({"cwdUnder": "/srv/*"}, set()),
    ({"parent": ["shop", "api"]}, {"helper", "branch"}),
    ({"parent": [None]}, ALL - {"helper", "branch"}),
    ({"origin": ["fork"]}, {"branch"}),
    ({"origin": ["user", "subagent"]}, ALL - {"branch"}),
    ({"availability": ["persisted"]}, ALL),
    ({"availability": ["live"]}, set()),
    ({"createdAt": {"from": EPOCH + HOUR, "to": EPOCH + 2 * HOUR}}, {"api", "shopping"}),
    ({"createdAt": {"from": EPOCH + 5 * HOUR + 1}}, {"odd"}),
    ({"createdAt": {"to": 0}}, set()),
    ({"updatedAt": {"from": EPOCH + 14_000, "to": EPOCH + 14_000}}, {"shop"}),
    ({"updatedAt": {"to": EPOCH + 13_999}}, set()),
    ({"cwdUnder": "/srv/shop", "origin": ["user"], "createdAt": {"from": EPOCH + 1}}, {"api"}),
    *(({field: []}, set()) for field in ("ids", "cwd", "parent", "origin", "availability")),
]

EVENT_FILTERS = [
    ({}, list(SHOP)),
    ({"seq": {"from": 1, "to": 4}}, [1, 3, 4]),
    ({"seq": {"to": 0}}, [0]),
    ({"seq": {"from": 12}}, [12]),
    ({"time": {"from": EPOCH + 5000, "to": EPOCH + 7000}}, [4, 5, 6]),
    ({"time": {"to": EPOCH + 999}}, []),
    ({"type": ["tool/call", "turn/end", "unknown"]}, [5, 7, 12]),
    ({"type": ["tool/%", "') OR 1=1 --"]}, []),
    ({"kind": ["prompt", "reasoning"]}, [0, 9]),
    ({"surface": ["shadowed"]}, [0, 1]),
    ({"surface": ["current"]}, [3, 4, 6, 8, 9]),
    ({"surface": ["log-only", "shadowed"]}, [0, 1, 5, 7, 10, 11, 12]),
    ({"tool": ["read"]}, [7, 8]),
    ({"tool": ["bash", "read"], "kind": ["tool-result"], "seq": {"to": 7}}, [6]),
    *(({"kind": [SHOP[seq][1]]}, [seq]) for seq in (0, 1, 3, 4, 9, 10, 11, 12)),
    *(({field: []}, []) for field in ("type", "kind", "surface", "tool")),
]


@pytest.mark.parametrize(("wanted", "expected"), SESSION_FILTERS, ids=[repr(wanted) for wanted, _ in SESSION_FILTERS])
async def test_session_filter(server, wanted, expected):
    assert set(await server.sessions(**wanted)) == expected
    for match in MODES:
        assert set(await server.ids("cache", match=match, sessionFilter=wanted)) == expected


@pytest.mark.parametrize(("wanted", "expected"), EVENT_FILTERS, ids=[repr(wanted) for wanted, _ in EVENT_FILTERS])
@pytest.mark.parametrize("match", MODES)
async def test_event_filter(server, match, wanted, expected):
    assert await server.seqs("shop", "cache", match=match, eventFilter=wanted) == expected
    page = await server.search("cache", match=match, eventFilter=wanted, sessionFilter={"ids": ["shop"]})
    assert [item["bestMatch"]["seq"] in expected for item in page["items"]] == [True] * bool(expected)


@pytest.mark.parametrize("match", MODES)
async def test_filters_apply_before_the_limit(server, match):
    weakest = (await server.ids("cache", match=match))[-1]
    assert await server.ids("cache", match=match, limit=1, sessionFilter={"ids": [weakest]}) == [weakest]
    assert await server.ids("cache", match=match, limit=1, eventFilter={"kind": ["context"]}) == ["shop"]


async def test_auto_falls_back_when_the_filters_leave_no_exact_match(server):
    page = await server.search("cache nightly", sessionFilter={"ids": ["odd"]})
    assert (page["match"], len(page["items"])) == ("any", 1)


async def test_a_kind_filter_decides_which_part_of_an_assistant_message_may_match(connect, root):
    log = Log(root)
    log.answer("Restart the proxy.", reasoning="The proxy may be stuck.")
    log.save()
    server = await connect()
    for query, kinds, expected in [
        ("restart", None, ["answer"]),
        ("stuck", None, ["reasoning"]),
        ("stuck", ["answer"], []),
        ("proxy", ["reasoning"], ["reasoning"]),
        ("proxy", ["answer", "reasoning"], ["answer"]),
    ]:
        assert [hit["kind"] for hit in await server.hits(log.id, query, eventFilter={"kind": kinds})] == expected
