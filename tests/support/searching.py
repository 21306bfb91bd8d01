"""The engine, in this process, with the protocol's JSON going in and out."""

from dsh_search_server import wire
from dsh_search_server.engine import Engine
from dsh_search_server.server.methods import METHODS
from tests.support.client import Requests


class Searching(Requests):
    def __init__(self, root, index):
        self.engine = Engine([root], index, watch=False)

    def request(self, method, /, **params):
        method = METHODS[method]
        return wire.unstructure(method.call(self.engine, wire.structure(params, method.params)).result(), "utf-32")

    def pages(self, method, **params):
        """Return the items of every page."""
        page = self.request(method, **params)
        items = page["items"]
        while "nextCursor" in page:
            page = self.request(method, **params, cursor=page["nextCursor"])
            items += page["items"]
        return items


def marked(hit):
    """Return the highlighted pieces of a hit or a passage."""
    text = hit.get("snippet", hit.get("text"))
    return [text[span["start"] : span["end"]] for span in hit["highlights"]]
