import json
from pathlib import Path

import pytest

from tests.clients.history import EXAMPLES, ODD_LINES, RECENT, ROUTINE, WIDE, add_newcomer
from tests.support.client import eventually

PROMPT, LIST, PREVIEW = "pane(1)", "pane(2)", "pane(3)"


@pytest.fixture
def bare_nvim(require, remote):
    require("nvim")
    plugin = f"lua vim.opt.runtimepath:append([[{EXAMPLES / 'neovim'}]])"
    driver = f"lua dofile([[{Path(__file__).with_name('remote.lua')}]])"
    return remote("nvim", "--clean", "--headless", "-n", "--cmd", plugin, "--cmd", "set modeline", "-c", driver)


@pytest.fixture
def nvim(bare_nvim, arguments):
    command = json.dumps(["dsh-search-server", *arguments])
    bare_nvim(f"vim.api.nvim_set_var('dsh_search_command', vim.json.decode([==[{command}]==]))")
    press(bare_nvim, ":DshSearch<CR>")
    eventually(lambda: bare_nvim(PROMPT)["status"] == "40+ sessions")
    yield bare_nvim
    assert bare_nvim("vim.v.errmsg") == ""


def press(nvim, keys):
    nvim(f"vim.api.nvim_input([[{keys}]])")


def titles(nvim):
    return [line.split("  ")[0] for line in nvim(LIST)["lines"] if not line.startswith(" ")]


def test_opens_on_recent_sessions_and_closes_without_a_trace(nvim):
    assert titles(nvim) == RECENT[:40]
    eventually(lambda: "why is it slow?" in nvim(PREVIEW)["lines"])
    press(nvim, "<C-n><C-n>")
    eventually(lambda: "water the ferns" in nvim(PREVIEW)["lines"])
    press(nvim, "<Esc>")
    eventually(lambda: nvim("{#vim.api.nvim_list_wins(), #vim.api.nvim_list_bufs(), vim.fn.mode()}") == [1, 1, "n"])


def test_highlights_chinese_after_emoji_and_opens_at_the_hit(nvim):
    press(nvim, "exhau")
    eventually(lambda: titles(nvim) == ["Wide text"])
    press(nvim, "<C-u>连接池 pool")
    eventually(lambda: nvim(LIST)["marked"] == "连接池|pool")
    eventually(lambda: nvim(PREVIEW)["marked"].startswith("连接池|pool"))
    press(nvim, "<CR>")
    eventually(lambda: nvim("view(0)")["cursor"] == WIDE)
    assert nvim("{vim.fn.mode(), vim.bo.modifiable, #vim.api.nvim_list_tabpages()}") == ["n", False, 2]


def test_modelines_and_commands_stay_text(nvim, tmp_path):
    press(nvim, "trap")
    eventually(lambda: titles(nvim) == [RECENT[1]])
    press(nvim, "<CR>")
    eventually(lambda: nvim("view(0)")["cursor"] == ODD_LINES[0])
    nvim("vim.cmd('set modelines=100 | doautocmd BufRead')")  # This is what applies modelines.
    lines = nvim("view(0)")["lines"]
    assert set(ODD_LINES) <= set(lines)
    assert all(line.isprintable() for line in lines)
    assert nvim("vim.bo.tabstop") == 8
    assert not (tmp_path / "ran").exists()


def test_a_new_query_cancels_the_request_before_it(nvim, sent):
    before = len(sent("$/cancelRequest"))
    change = "vim.fn.setline(1, '{}'), vim.cmd('doautocmd TextChangedI')"
    nvim(f"#{{{change.format('ferns')}, {change.format('slow')}}}")
    eventually(lambda: titles(nvim) == ["Wide text"])
    eventually(lambda: len(sent("$/cancelRequest")) > before)


def test_pages_past_a_stale_cursor(nvim, root):
    press(nvim, "ferns")
    eventually(lambda: titles(nvim) == ROUTINE[:40] and nvim(LIST)["marked"].startswith("ferns|"))
    nvim("vim.fn.timer_stopall()")  # No refresh, so that the cursor is left to go stale.
    add_newcomer(root)
    nvim("type(require('dsh-search.server').request('session/reconcile', {}, function() _G.reconciled = true end))")
    eventually(lambda: nvim("reconciled"))
    press(nvim, "<Down>" * 38)
    eventually(lambda: titles(nvim) == ["Untitled", *ROUTINE])
    assert nvim(LIST)["cursor"].startswith(ROUTINE[38])


def test_follows_changes_on_disk(nvim, root):
    add_newcomer(root)
    eventually(lambda: titles(nvim)[:2] == ["Untitled", "Wide text"])


def test_names_a_missing_server(bare_nvim):
    press(bare_nvim, ":let g:dsh_search_command = ['no-such-server'] | DshSearch<CR>")
    assert "cannot find no-such-server" in eventually(lambda: bare_nvim("notified"))
    assert bare_nvim("#vim.api.nvim_list_wins()") == 1
