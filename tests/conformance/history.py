"""Logs that several modules use. In `write_history`, every document says `cache`."""

import shutil

from tests.support.logs import EPOCH, Log, said, text_block

HOUR = 3_600_000
LATEST_FIRST = ["odd", "helper", "branch", "nowhere", "shopping", "api", "shop"]

# The documents of `shop`, by seq: type, kind, surface and tool. Event n is n + 1 seconds after EPOCH.
SHOP = {
    0: ("user/message", "prompt", "shadowed", None),
    1: ("assistant/message", "answer", "shadowed", None),
    3: ("user/message", "summary", "current", None),
    4: ("user/message", "context", "current", None),
    5: ("tool/call", "tool-call", "log-only", "bash"),
    6: ("tool/result", "tool-result", "current", "bash"),
    7: ("tool/call", "tool-call", "log-only", "read"),
    8: ("tool/result", "tool-result", "current", "read"),
    9: ("assistant/message", "reasoning", "current", None),
    10: ("todo/write", "todo", "log-only", None),
    11: ("session/title", "title", "log-only", None),
    12: ("turn/end", "error", "log-only", None),
}


def shop(root):
    log = Log(root, "shop")
    log.compact("We looked at the cache.", log.prompt("Cache misses?"), log.answer("The cache restarts nightly."))
    log.context("Keep the cache small.")
    log.tool("cache: 12 entries", command="cache stats")
    log.tool("class Cache: pass", "read", path="cache.py")
    log.answer(None, reasoning="Perhaps the cache is evicted.")
    log.event("todo/write", {"todos": [{"content": "Warm the cache", "status": "pending"}]})
    log.title("A cold cache")
    log.end_turn("error", error={"message": "The cache is unreachable"})
    log.event("turn/start", {"turn": 2})
    return log


def write_history(root):
    shop(root).save()
    api = said(root, "api", "Add a cache to the API", cwd="/srv/shop/api", created=EPOCH + HOUR)
    said(root, "shopping", "Clear the basket cache", cwd="/srv/shopping", created=EPOCH + 2 * HOUR)
    said(root, "nowhere", "What is a cache line?", cwd=None, created=EPOCH + 3 * HOUR)
    branch = api.fork("branch", cwd="/srv/shop/api", created=EPOCH + 4 * HOUR)
    branch.prompt("Try a shared cache instead", time=EPOCH + 4 * HOUR + 1000)
    branch.save()
    said(root, "helper", "Measure the cache", created=EPOCH + 5 * HOUR, parentSession="shop", origin="subagent")
    said(root, "odd", "Where is the cache kept?", cwd="/srv/50%_it's", created=EPOCH + 6 * HOUR)


def reword(log, seq, text):
    """Change a prompt, without saving."""
    log.events[seq]["data"]["content"] = [text_block(text)]
    return log


def ruin(log):
    log.path.write_bytes(b"This is no log.\n")
    return log


def delete(log):
    shutil.rmtree(log.path.parent)
