"""The user's config.toml: what it accepts, and that what it keeps out stays out."""

import os
from pathlib import Path

import pytest

from dsh_search_server.engine import Engine
from dsh_search_server.errors import SearchError
from dsh_search_server.settings import Settings, load_settings, settings_path
from dsh_search_server.sync.policy import Policy
from tests.resilience.files import traces
from tests.support.client import RpcError, eventually
from tests.support.logs import Log, said
from tests.support.searching import Searching

WORD, PROJECT = "qzxkvwjhbnmrtplgfdsc", "acmezzyqwvkxjhbnm"
TOKEN = "ghp_" + "x7kq2mzv9w" * 3 + "abc123"


def configure(text):
    (path := Path(settings_path())).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_as_editors_save_it(encoding, tmp_path, monkeypatch):
    monkeypatch.setenv("WORK", str(tmp_path))
    configure("exclude = ['~/客户', '$WORK/a']\r\nmask_secrets = false\r\n".encode(encoding))

    assert load_settings() == Settings(exclude=(os.path.expanduser("~/客户"), f"{tmp_path}/a"), mask_secrets=False)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("excludes = []", "`excludes`"),
        ("[settings]\nexclude = []", "`settings`"),
        ("exclude = '~/acme'", "`exclude`"),
        ("exclude = ['']", "`exclude`"),
        ("exclude = ['./acme']", "`exclude`"),
        ("exclude = ['$NO_SUCH_VARIABLE/acme']", "`exclude`"),
        ('exclude = ["C:\\new\\temp"]', "`exclude`.*single quotes"),
        ('mask_secrets = true\nexclude = [\n  "C:\\Users\\me",\n]', "`exclude`.*single quotes"),
        ("exclude = [~/acme]", "`exclude`"),
        ("roots = ['sessions']", "`roots`"),
        ("mask_secrets = 'false'", "`mask_secrets`"),
        ("resume_command = 'dsh {id} {folder}'", "`resume_command`"),
        (b"exclude = ['caf\xe9']", "UTF-8"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_indexed(root, index, text, named):
    configure(text)
    with pytest.raises(SearchError, match=named):
        Engine([root], index)
    assert not index.exists()


def test_roots_come_from_the_file_unless_they_are_given(root, index, tmp_path):
    configure(f"roots = ['{root}']")
    for given, expected in ((None, root), ([tmp_path / "home"], tmp_path / "home")):
        with Engine(given, index, watch=False) as engine:
            assert [mounted.path for mounted in engine.status().result().roots] == [str(expected)]


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("/srv/acme/", ["/srv/acme", "/srv/acme/api/", "/srv/x/../acme"], ["/srv", "/srv/acme-tools", "/x/srv/acme"]),
        ("/srv/*-private", ["/srv/a-private/api"], ["/srv/x/a-private", "/srv/private"]),
        ("/srv/**/secret", ["/srv/secret", "/srv/a/b/secret/c"], ["/secret"]),
        ("clients/acme", ["/home/me/clients/acme/api"], ["/home/me/acme", "/clients"]),
        ("/srv/[old] café", ["/srv/[old] cafe\u0301"], ["/srv/café"]),
    ],
)
def test_what_a_pattern_excludes(pattern, inside, outside):
    policy = Policy.of(Settings(exclude=(pattern,)))

    assert [folder for folder in inside + outside if policy.excludes([folder])] == inside


def test_exclusion_sees_through_symbolic_links(tmp_path):
    (real := tmp_path / "real").mkdir()
    (link := tmp_path / "link").symlink_to(real)
    for pattern, folder in ((real, link), (link, real), (link / "*", real)):
        assert Policy.of(Settings(exclude=(str(pattern),))).excludes([str(folder / "api")])


@pytest.fixture
def private(root):
    said(root, "public", "walrus")
    return said(root, "private", f"walrus {WORD}", cwd=f"/srv/{PROJECT}/api")


def test_an_excluded_project_is_never_indexed_pushed_or_shown(private, root, index):
    configure(f"exclude = ['{PROJECT}']")
    with (searching := Searching(root, index)).engine:
        assert searching.ids("walrus") == ["public"]
        for header in (private.header, None):
            searching.request("session/open", sessionId="private", header=header, events=private.events)
            assert searching.ids("walrus") == ["public"]
            with pytest.raises(SearchError, match="no session"):
                searching.hits("private", "walrus")
        status = searching.request("session/status")
        assert (status["sessions"], status["unreadable"], status["settings"]["exclude"]) == (1, [], [PROJECT])
        assert not traces(index.parent, [WORD, PROJECT])


@pytest.mark.parametrize(("cwd", "shown"), [(f"/srv/{PROJECT}", []), ("/srv/shop", ["live"])])
def test_a_live_session_is_hidden_until_its_project_is_known(root, index, cwd, shown):
    configure(f"exclude = ['{PROJECT}']")
    live = Log(root, "live", cwd=cwd)
    live.prompt("walrus")
    with (searching := Searching(root, index)).engine:
        searching.request("session/open", sessionId="live", events=live.events)
        assert searching.ids("walrus") == []
        live.save()
        searching.request("session/reconcile")
        assert searching.ids("walrus") == shown


def test_a_session_that_moves_into_an_excluded_folder_goes(root, index):
    configure(f"exclude = ['/srv/{PROJECT}']")
    stored, live = said(root, "stored", "walrus"), Log(root, "live")
    live.prompt("walrus")
    with (searching := Searching(root, index)).engine:
        searching.request("session/open", sessionId="live", header=live.header, events=live.events)
        assert len(searching.ids("walrus")) == 2
        for log in (stored, live):
            log.event("working-directory/change", {"cwd": f"/srv/{PROJECT}"})
            log.event("working-directory/change", {"cwd": "/srv/shop"})
        stored.save()
        searching.request("session/append", sessionId="live", events=live.events)
        assert searching.ids("walrus") == []


def test_running_servers_obey_a_new_exclusion(private, index, serve):
    asked, idle = serve(), serve()
    asked.request("session/open", sessionId="live", header=private.header | {"id": "live"}, events=private.events)
    assert len(asked.ids("walrus")) == len(idle.ids("walrus")) + 1 == 3
    configure(f"exclude = ['/srv/{PROJECT}']")

    assert asked.ids("walrus") == ["public"]
    private.prompt(WORD)
    private.save()
    assert idle.request("session/reconcile")["added"] == 0
    assert not traces(index.parent, [WORD, PROJECT])
    configure("")
    assert len(asked.ids("walrus")) == 3


def test_an_idle_server_purges_what_is_newly_excluded(private, index, serve):
    assert len(serve().ids("walrus")) == 2
    configure(f"exclude = ['/srv/{PROJECT}']")

    eventually(lambda: not traces(index.parent, [WORD, PROJECT]))


def test_a_mistake_stops_a_running_server_until_it_is_mended(private, serve):
    configure(f"exclude = ['{PROJECT}']")
    server = serve()
    assert server.ids("walrus") == ["public"]
    configure(f"exclued = ['{PROJECT}']")
    with pytest.raises(RpcError, match="exclued"):
        server.search("walrus")
    configure(f"exclude = ['{PROJECT}']")

    assert server.ids("walrus") == ["public"]


def test_masking_can_be_switched_under_a_running_server(root, index, serve):
    def snippets():
        return {item["bestMatch"]["snippet"] for item in server.search("walrus")["items"]}

    log = said(root, "stored", f"walrus {TOKEN}")
    configure("mask_secrets = false")
    server = serve()
    server.request("session/open", sessionId="live", header=log.header | {"id": "live"}, events=log.events)
    assert snippets() == {f"walrus {TOKEN}"}
    assert traces(index.parent, [TOKEN])

    configure("")
    assert len(server.ids("walrus")) == 2
    assert TOKEN[4:] not in "".join(snippets())
    assert not traces(index.parent, [TOKEN])


def test_servers_with_different_settings_each_get_their_own(private, tmp_path, serve):
    configure(f"exclude = ['{PROJECT}']")
    elsewhere = dict.fromkeys(("HOME", "WIN_PD_OVERRIDE_APPDATA"), str(tmp_path / "elsewhere"))
    strict, lax = serve(), serve(env=os.environ | elsewhere)
    for _ in range(2):
        assert (strict.ids("walrus"), len(lax.ids("walrus"))) == (["public"], 2)
