"""The options of `dsh-search`, and how it ends."""

import gc
import logging
import os
import sys
from contextlib import ExitStack
from typing import Any, get_args

import click

from dsh_search_server import __version__, model
from dsh_search_server.cli.commands import FAILED, FOUND, Commands, note
from dsh_search_server.cli.dates import parse_moment
from dsh_search_server.cli.progress import Waiter
from dsh_search_server.documents.kinds import Kind
from dsh_search_server.engine import Engine
from dsh_search_server.errors import SearchError

DEMO_ROOT = os.path.join(os.path.dirname(os.path.dirname(__file__)), "demo")
_INTERRUPTED = 130
# With no server running, this command is the only one left to purge deleted conversations.
_PURGE_SECONDS = 3


def _moment(_: click.Context, option: click.Parameter, text: str | None) -> int | None:
    try:
        return None if text is None else parse_moment(text, end_of_day=option.name == "until")
    except (ValueError, OverflowError):
        raise click.BadParameter("give an age such as 3d, 12h or 2w, or a date such as 2026-11-01") from None


@click.command(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.argument("words", nargs=-1, metavar="[QUERY]...")
@click.option(
    "-m", "--match", type=click.Choice(get_args(model.Match)), default="auto", help="How the words must match."
)
@click.option("-p", "--prefix", is_flag=True, help="Take the last word as the start of a word.")
@click.option("--here", is_flag=True, help="Only sessions of the current project.")
@click.option("--cwd", metavar="DIR", help="Only sessions started in or under DIR.")
@click.option("--since", metavar="WHEN", callback=_moment, help="From WHEN on: 3d, 12h, yesterday, 2026-11-01.")
@click.option("--until", metavar="WHEN", callback=_moment, help="Up to and including WHEN.")
@click.option(
    "-k", "--kind", type=click.Choice(get_args(Kind)), multiple=True, help="Only this kind of text; repeatable."
)
@click.option("-t", "--tool", metavar="NAME", multiple=True, help="Only this tool's calls and results; repeatable.")
@click.option("-o", "--order", type=click.Choice(get_args(model.Order)), default="relevance", help="The order of hits.")
@click.option("-n", "--limit", type=click.IntRange(1), metavar="N", default=20, help="Show at most N results (20).")
@click.option("-s", "--session", metavar="ID", help="Search inside one session.")
@click.option(
    "-C", "--context", type=click.IntRange(0, model.MAX_CONTEXT), metavar="N", help="Show N messages around each hit."
)
@click.option("--show", metavar="ID[:SEQ]", help="Print a conversation, or the part around a hit.")
@click.option("--resume", metavar="ID", help="Print the command that resumes a session.")
@click.option("--status", is_flag=True, help="Describe the index and any unreadable logs.")
@click.option("--rebuild", is_flag=True, help="Build the index again from the logs.")
@click.option("--json", "as_json", is_flag=True, help="Print the protocol's result as JSON.")
@click.option("--color", type=click.Choice(["auto", "always", "never"]), default="auto", help="When to use colour.")
@click.option("--root", metavar="DIR", multiple=True, help="A session root; repeatable (default: dsh's own).")
@click.option("--index", metavar="FILE", help="The index file (default: in your cache folder).")
@click.option("--demo", is_flag=True, help="Search a small built-in history.")
@click.version_option(__version__, "-V", "--version", message="dsh-search %(version)s")
def command(**options: Any) -> int:
    """Search DeepSeek Harness conversations. With no QUERY, list recent sessions.

    An ID may be any unique start of a session's id. Put -- before a query that starts with a dash.
    The exit status is 0 for hits, 1 for none and 2 for an error.
    """
    roots, index, waiter = options["root"] or None, options["index"], Waiter()
    wants_color = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    color = options["color"] == "always" or (options["color"] == "auto" and wants_color)
    with ExitStack() as stack:
        if options["demo"]:
            import tempfile

            roots = [DEMO_ROOT]
            index = index or os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "demo.sqlite3")
        engine, linger = Engine(roots, index, waiter, watch=False), 0
        try:
            status = _dispatch(Commands(engine, waiter, options["as_json"], color), options)
            sys.stdout.flush()
            linger = _PURGE_SECONDS
        except BrokenPipeError:  # `head` has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            status = FOUND
        finally:
            engine.close(linger)
        return status


def _dispatch(commands: Commands, options: dict[str, Any]) -> int:
    words, limit, context = options["words"], options["limit"], options["context"]
    times = (
        None
        if options["since"] is None and options["until"] is None
        else model.Range(options["since"], options["until"])
    )
    folder = (
        _project_folder() if options["here"] else options["cwd"] and os.path.abspath(os.path.expanduser(options["cwd"]))
    )
    events = model.EventFilter(
        time=times, kind=options["kind"] or None, tool=tuple(map(_typed, options["tool"])) or None
    )
    query: dict[str, Any] = {"query": _typed(" ".join(words)), "event_filter": events}
    query |= {name: options[name] for name in ("match", "prefix", "order")}

    if not words and (events.kind or events.tool or options["order"] == "oldest"):
        raise click.UsageError("--kind, --tool and --order oldest need a query.")
    if options["status"] or options["rebuild"]:
        return commands.status(options["rebuild"])
    if options["resume"] is not None:
        return commands.resume(options["resume"])
    if options["show"] is not None or (options["session"] is not None and not words):
        place = options["show"] or options["session"] or ""
        return commands.show(place, model.Query(**query) if words else None, 3 if context is None else context)
    if options["session"] is not None:
        inside = model.SearchInParams(session_id=commands.resolve(options["session"])[0], **query)
        return commands.search_in(inside, limit, context or 0)
    if words:
        across = model.SearchParams(session_filter=model.SessionFilter(cwd_under=folder), **query)
        return commands.search(across, limit, context or 0)
    recent = model.ListParams(session_filter=model.SessionFilter(cwd_under=folder, updated_at=times))
    return commands.list_sessions(recent, limit)


def _typed(argument: str) -> str:
    """Where the locale is ASCII, Python passes on an argument's other bytes as surrogates."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def _project_folder() -> str:
    """Return the top of the Git work tree that we are in, or else the working folder."""
    folder = here = os.getcwd()
    while not os.path.exists(os.path.join(folder, ".git")):
        folder, child = os.path.dirname(folder), folder
        if folder in (child, os.path.expanduser("~")):
            return here
    return folder


def main() -> None:
    gc.freeze()  # What the imports made need not be searched for garbage, here or at exit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # We need none of the threads that numpy would start.
    logging.basicConfig(format="dsh-search: %(message)s")
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        status = command.main(prog_name="dsh-search", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = FAILED
    except SearchError as error:
        note(str(error))
        status = FAILED
    except OSError as error:  # Such as a working folder that has been deleted, or a full disk under stdout.
        note(f"{error.strerror}.")
        status = FAILED
    except (click.Abort, KeyboardInterrupt):
        status = _INTERRUPTED
    sys.exit(status)
