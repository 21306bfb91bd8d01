"""A large history whose file watches are lost is polled instead."""

import shutil

from tests.resilience.history import write_history
from tests.resilience.processes import children_of, has_ended
from tests.support.client import eventually
from tests.support.logs import said


def test_every_kind_of_change_is_still_noticed(root, serve):
    idle, *_, deleted, recent = write_history(root, 140)
    server = serve()
    server.search("everywhere")
    [watcher] = children_of(server)
    watcher.kill()
    eventually(lambda: has_ended(watcher))

    # Neither status nor a search that finds nothing checks any log, so only polling can reveal these.
    shutil.rmtree(deleted.path.parent)
    eventually(lambda: server.request("session/status")["sessions"] == 139)
    said(root, "new", "walrus", cwd="/srv/new-project")
    eventually(lambda: server.ids("walrus") == ["new"])
    for log, text in ((recent, "narwhal"), (idle, "beluga")):
        log.prompt(text)
        log.save()
    eventually(lambda: server.ids("narwhal") == [recent.id])
    eventually(lambda: server.ids("beluga") == [idle.id])
