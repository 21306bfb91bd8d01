"""Seeded histories, and the answers by which two indexes of one history are compared."""

import os
import random
import string
import tempfile
from functools import cache

from tests.support.client import Client
from tests.support.logs import EPOCH, Log

# Set it to 10 or 100 for a soak: it multiplies rounds, seeds and sizes.
SCALE = int(os.environ.get("DSH_SEARCH_TEST_SCALE", "1"))


def word(rng, length=20):
    return "".join(rng.choices(string.ascii_lowercase, k=length))


@cache
def vocabulary():
    rng = random.Random(0)
    return [word(rng, rng.randint(4, 9)) for _ in range(5000)]


def prose(rng, words):
    return " ".join(rng.choices(vocabulary(), k=words))


def talk(log, rng, turns):
    """Add turns of about 6 kB each. Every prompt holds the word `everywhere`."""
    for _ in range(turns):
        log.prompt(f"everywhere {prose(rng, rng.randint(3, 40))}")
        log.tool(prose(rng, rng.randint(5, 1200)), command=prose(rng, 4))
        log.answer(prose(rng, rng.randint(5, 300)), reasoning=prose(rng, 30))
        log.end_turn()
    return log


def write_history(root, sessions, turns=1, name="s"):
    """Return the logs, oldest first."""
    rng = random.Random(name)
    logs = [Log(root, f"{name}{n}", cwd=f"/srv/app{n % 3}", created=EPOCH + n * 10**7) for n in range(sessions)]
    return [talk(log, rng, turns).save() for log in logs]


def answers(client):
    queries = ["everywhere", *vocabulary()[:3], " ".join(vocabulary()[3:9])]
    pages = [client.search(query, limit=100) for query in queries] + [client.request("session/list", limit=100)]
    documents = client.request("session/status")["documents"]
    return [documents, *((page["items"], page["complete"], page["unreadable"]) for page in pages)]


def clean_answers(root):
    with tempfile.TemporaryDirectory() as folder, Client("--root", root, "--index", f"{folder}/index") as client:
        return answers(client.initialize())


def reasons(client):
    """Map the path of each unreadable log to the reason given for it."""
    return {log["path"]: log["reason"] for log in client.request("session/status")["unreadable"]}
