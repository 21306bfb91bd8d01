import sys

from tests.support.client import eventually
from tests.support.logs import said

_TELLING_ITS_SEARCHES = """
import sys
from dsh_search_server.search.searcher import Searcher
from dsh_search_server.server.main import main

def search(self, params, complete, search=Searcher.search):
    result = search(self, params, complete)
    assert not result.items or params.query == "heron"
    print("loaded", *sorted({"opencc", "rapidfuzz"} & sys.modules.keys()), file=sys.stderr, flush=True)
    return result

Searcher.search = search
main()
"""


def test_an_idle_server_loads_what_searches_need_and_sends_no_reply(root, serve):
    said(root, "one", "the start is not a heron")
    server = serve(command=[sys.executable, "-c", _TELLING_ITS_SEARCHES])
    eventually(lambda: "loaded opencc rapidfuzz" in server.stderr)
    assert {message["method"] for message in server.others.queue} <= {"session/indexChanged"}
    assert server.ids("heron") == ["one"]
    assert "Error" not in server.stderr
