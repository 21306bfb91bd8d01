"""An index that grew an append at a time is no burden."""

import random

from tests.resilience.history import SCALE, answers, prose, write_history
from tests.support.client import eventually


def test_many_small_appends_leave_the_index_near_the_size_of_a_fresh_one(root, tmp_path, spawn):
    def size(server):
        return server.request("session/status")["index"]["bytes"]

    rng, logs = random.Random(0), write_history(root, 5)
    grown = spawn(root).initialize()
    for _ in range(1000 * SCALE):
        log = rng.choice(logs)
        rng.choice([log.prompt, log.answer, log.context])(prose(rng, rng.randint(3, 150)))
        log.save()
        grown.request("session/reconcile")

    fresh = spawn(root, index=tmp_path / "fresh").initialize()
    assert answers(grown) == answers(fresh)
    fresh.close()
    eventually(lambda: size(grown) <= 1.3 * (tmp_path / "fresh").stat().st_size)
