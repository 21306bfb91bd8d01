"""Runs one prompt in dsh, and prints each event that matches a query as it happens."""

import argparse
import os

from deepseek_harness import DeepSeekHarness

from .live_search import LiveSearch


def watch(harness: DeepSeekHarness, search: LiveSearch, prompt: str, query: str) -> None:
    session, printed = harness.start_session(), set()

    def print_new_hits(_: object) -> None:
        page = search.request("session/searchIn", sessionId=session.id, query=query, match="all", order="newest")
        for hit in reversed(page["items"]):
            # A prompt is found twice, under two seqs: while it is queued, and once it is a message.
            if (line := f"{hit['kind']}: {hit['snippet']}") not in printed:
                printed.add(line)
                print(line, flush=True)

    result = session.run(prompt, on_notification=print_new_hits)
    print(f"The turn ended: {result.finish_reason}. Sessions that match:")
    for item in search.request("session/search", query=query)["items"]:
        print(f"{'live' if item['session']['live'] else 'past'}: {item['session']['title'] or 'Untitled'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        prog="python -m client_examples.bridge",
        description=__doc__,
        epilog="Further arguments, such as --root DIR and --index FILE, go to dsh-search-server.",
    )
    parser.add_argument("prompt")
    parser.add_argument("query")
    arguments, server_arguments = parser.parse_known_args()
    with (
        DeepSeekHarness(dsh_home=os.environ.get("DSH_HOME") or "~/.dsh") as harness,
        LiveSearch(harness, ["dsh-search-server", *server_arguments]) as search,
    ):
        watch(harness, search, arguments.prompt, arguments.query)
