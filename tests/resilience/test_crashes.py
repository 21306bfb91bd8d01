"""However a server or its worker ends, nothing is left running and nothing is lost."""

import random
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.resilience.history import SCALE, answers, clean_answers, talk, write_history
from tests.resilience.processes import DSH_SEARCH, children_of, has_ended, process_of
from tests.support.client import SERVER, TIMEOUT, eventually

ENDINGS = {
    "end of input": lambda process: process.stdin.close(),
    **{
        name: lambda process, name=name: process.send_signal(signal.Signals[name])
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGKILL")
    },
}
# Runs its arguments on its own pipes, so that they stay open when it dies.
PARENT = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_server_ends_in_mid_index_and_takes_its_workers_along(large, spawn, ending):
    server = spawn(large.root).initialize()
    workers = children_of(server)
    ENDINGS[ending](server.process)

    server.process.wait(TIMEOUT)
    eventually(lambda: all(map(has_ended, workers)))
    server.close()
    assert "Traceback" not in server.stderr


def test_ending_does_not_wait_for_an_index_that_cannot_finish(large, spawn):
    server = spawn(large.root).initialize()
    worker = children_of(server)[0]
    worker.suspend()
    try:
        server.process.stdin.close()
        server.process.wait(TIMEOUT)
        eventually(lambda: has_ended(worker))
    finally:
        if not has_ended(worker):
            worker.kill()


def test_the_watcher_does_not_outlive_a_killed_server(root, serve):
    write_history(root, 140)
    server = serve()
    server.search("everywhere")
    watchers = children_of(server)
    server.process.kill()

    eventually(lambda: all(map(has_ended, watchers)))


def test_a_server_ends_with_its_parent_though_its_input_stays_open(large, spawn):
    parent = spawn(large.root, command=PARENT + SERVER).initialize()
    [server] = children_of(parent)
    family = [server, *eventually(server.children)]
    parent.process.kill()

    eventually(lambda: all(map(has_ended, family)))


def test_a_server_ends_with_the_client_that_initialize_names(root, spawn):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as editor:
        server = spawn(root).initialize(processId=editor.pid)
        editor.kill()
        eventually(lambda: has_ended(process_of(server)))


def test_an_interrupted_command_line_leaves_no_worker_and_no_traceback(large, index):
    command = [*DSH_SEARCH, f"--root={large.root}", f"--index={index}", "everywhere"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as search:
        workers = eventually(psutil.Process(search.pid).children)
        search.send_signal(signal.SIGINT)
        assert b"Traceback" not in search.communicate(timeout=TIMEOUT)[1]
    eventually(lambda: all(map(has_ended, workers)))


def test_a_killed_worker_costs_no_session(large, spawn):
    server = spawn(large.root).initialize()
    children_of(server)[0].kill()

    assert answers(server) == large.answers


def test_finished_work_survives_a_kill(large, spawn):
    server = spawn(large.root).initialize()
    finished = eventually(lambda: server.request("session/status")["sessions"])
    server.process.kill()

    server = spawn(large.root).initialize()
    counts = eventually(lambda: server.request("session/status")["lastReconcile"])
    assert counts["unchanged"] >= finished - 1  # One may have been half written.
    assert answers(server) == large.answers


@pytest.mark.parametrize("seed", range(SCALE))
def test_kills_at_random_moments_end_in_the_results_of_a_clean_build(root, spawn, seed):
    rng, logs = random.Random(seed), write_history(root, 12, turns=10)
    talk(logs[0], rng, 400).save()  # Enough for several commits within one log.
    for _ in range(5):
        server = spawn(root).initialize()
        time.sleep(rng.expovariate(5))
        server.process.kill()
        talk(rng.choice(logs), rng, 3).save()
        rng.choice(logs).rewrite(per_frame=rng.randint(1, 3))
        logs.pop().path.unlink()

    server = spawn(root).initialize()
    assert answers(server) == clean_answers(root)
    assert "damaged" not in server.stderr
