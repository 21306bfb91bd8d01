"""The search engine as a Python library. It knows nothing of JSON-RPC."""

from dsh_search_server.engine.engine import Engine
from dsh_search_server.index.keeper import Listener
from dsh_search_server.index.reconciler import Progress

__all__ = ["Engine", "Listener", "Progress"]
