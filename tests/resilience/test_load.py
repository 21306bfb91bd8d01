"""Typing without a pause, while the history and the overlay change."""

import random
from concurrent.futures import wait

from tests.resilience.history import SCALE, prose, vocabulary, write_history
from tests.resilience.processes import MIB, memory_of, process_of
from tests.support.client import TIMEOUT, eventually
from tests.support.logs import Log


def type_a_burst(server, rng, logs):
    """Send 1,000 searches that each cancel the last, among requests that nothing cancels."""
    live = Log(logs[0].path.parents[2], "live")
    spared, cancelled = [server.send("session/open", sessionId=live.id, header=live.header)], []
    search = server.send("session/search", query="everywhere")
    for number in range(1000):
        server.notify("$/cancelRequest", id=search.id)
        cancelled.append(search)
        query = rng.choice([rng.choice(vocabulary())[: rng.randint(1, 5)], prose(rng, 6)])
        search = server.send("session/search", query=query, prefix=True)
        if number % 5 == 0:
            wait([search], timeout=rng.uniform(0, 0.003))  # So that some are cancelled as they run, or too late.
        if number % 50 == 0:
            log = rng.choice(logs)
            log.prompt(prose(rng, 10))
            live.prompt(prose(rng, 10))
            spared.append(server.send("session/append", sessionId=live.id, events=live.events[-1:]))
            spared.append(server.send("session/searchIn", sessionId=log.save().id, query="everywhere"))
    spared += [search, server.send("session/close", sessionId=live.id)]

    assert [reply.exception(TIMEOUT) for reply in spared] == [None] * len(spared)
    assert {error.name for reply in cancelled if (error := reply.exception(TIMEOUT))} == {"ABORTED"}


def test_ten_thousand_searches_each_cancelling_the_last(root, serve):
    rng, logs = random.Random(0), write_history(root, 30, turns=5)
    server = serve()
    server.search("everywhere")
    process = process_of(server)
    for _ in range(3):  # Caches fill first.
        type_a_burst(server, rng, logs)
    memory, files, threads = memory_of(server), process.num_fds(), process.num_threads()
    for _ in range(10 * SCALE - 3):
        type_a_burst(server, rng, logs)

    assert memory_of(server) < memory + 20 * MIB
    eventually(lambda: process.num_fds() <= files and process.num_threads() <= threads)
    server.close()
    assert [message for message in server.others.queue if "method" not in message] == []  # No second replies.
    assert "Traceback" not in server.stderr
    assert "rebuilding" not in server.stderr
