"""Guards the ranking as a whole: the recall benchmark, run on a small made-up history with model-written labels."""

import json
import re
import subprocess
import sys

import pytest

from support.machine import CHECKOUT

ADVICE = (
    "In general, a deploy, a database migration, a cache and a queue each need tests, limits and an owner. Watch the "
    "logs for errors and timeouts, keep the images small, check each upload and every customer email, and retry.\n\n"
) * 12
SESSIONS = {
    "2026-01-12": [
        "Customers are logged out every hour. Can you find out why?",
        "Two tabs call refreshAccessToken at once, and the second call revokes what the first one got.",
        "How would you prevent that?",
        "With a lock in localStorage, so that only one tab renews at a time.",
        "Good, do that. My laptop is on Node 20.11.1, in case it matters.",
        "Done, and the tests pass.",
    ],
    "2026-01-26": [
        "Where should the job queue live?",
        "We decided on Redis for the job queue, since it is already running.",
        "Any general advice before the launch?",
        ADVICE,
    ],
    "2026-02-09": [
        "The migration stopped with NOT NULL constraint failed: orders.currency",
        "Rows from before 2024 have no currency. I backfilled them with EUR and ran it again.",
        "How long did the backfill take?",
        "Eleven minutes on the replica.",
    ],
    "2026-02-23": [
        "Thumbnails come out sideways for some photos.",
        "Phones store the rotation in EXIF, and media/resize.py dropped it. It now transposes first.",
        "What is the upload limit?",
        "25 MB, set in nginx.conf.",
        "Anything else to watch?",
        ADVICE,
    ],
    "2026-03-09": [
        "We lost jobs when Redis restarted last night.",
        "Then let's move the job queue to Postgres, with SKIP LOCKED. A restart loses nothing there.",
        "Agreed. Also, I prefer small pull requests, under 300 lines.",
        "Noted. I'll split this one in three.",
    ],
    "2026-03-23": [
        "The deploy failed again.",
        "The disk on the runner was full of old Docker layers. I added a weekly prune.",
        "test_checkout fails about once in ten runs.",
        "It compares dates across midnight UTC. I froze the clock in that test.",
    ],
    "2026-04-06": [
        "The deploy failed.",
        "The signing certificate had expired. I renewed it until 2028.",
        "Receipts land in spam.",
        "The DKIM record was missing for the new domain. It is published now.",
    ],
}
# Each with the session and turn that answer it.
BY_WORDS = {
    "why were customers logged out": (1, 1),
    "access token revoked": (1, 2),
    "how did we prevent two tabs from renewing at once": (1, 4),
    "which Node version is on my laptop": (1, 5),
    "what did we decide about the job queue": (5, 2),
    "why did the job queue go to Redis at first": (2, 2),
    "NOT NULL constraint": (3, 1),
    "what currency did old orders get in the migration": (3, 2),
    "how many minutes did the backfill take": (3, 4),
    "resize.py": (4, 2),
    "thumbnials sideways": (4, 1),
    "upload limit in MB": (4, 4),
    "what did I say about pull requests": (5, 3),
    "deploy failed in March": (6, 1),
    "when does the certificate expire": (7, 2),
}
BY_MEANING = {
    "pictures with the wrong orientation": (4, 1),
    "junk mail folder": (7, 3),
    "out of storage space on CI": (6, 2),
    "users keep having to sign in again": (1, 1),
    "intermittent failure": (6, 3),
}


def benchmark(machine, questions, *systems):
    """Each row's hit@5, recall@5 and session recall@5."""
    conversation = {
        "name": "shop",
        "sessions": [{"started": f"{day}T09:00:00Z", "turns": turns} for day, turns in SESSIONS.items()],
        "questions": [
            {"question": question, "evidence": [{"session": session, "turn": turn} for session, turn in places]}
            for question, *places in questions
        ],
    }
    (machine.home / "data.json").write_text(json.dumps([conversation]))
    command = [sys.executable, CHECKOUT / "scripts/benchmark/recall.py", machine.home / "data.json"]
    command += [f"--only={system}" for system in systems]
    done = subprocess.run(command, env=machine.env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"^(.+?) +([\d.]+) +([\d.]+) +([\d.]+)$", done.stdout, re.MULTILINE)
    return {name: tuple(map(float, figures)) for name, *figures in rows}


def misses(machine, questions, mode, top):
    for number, (day, turns) in enumerate(SESSIONS.items(), 1):
        machine.transcript(session_id=str(number), start=f"{day}T09:00:00").talk(*turns).save()
    machine.run("scan")
    machine.run("index")
    return [
        question
        for question, place in questions.items()
        if place not in [(int(hit["session_id"]), hit["turn"]) for hit in machine.hits(question, mode=mode)[:top]]
    ]


def test_keyword_search_has_each_answer_in_its_first_two_hits(machine):
    assert misses(machine, BY_WORDS, "keyword", top=2) == []


@pytest.mark.model
def test_hybrid_search_has_each_answer_in_its_first_three_hits(with_model):
    assert misses(with_model, BY_WORDS | BY_MEANING, "hybrid", top=3) == []


def test_the_benchmark_counts_hits_turns_and_sessions(machine):
    questions = [("DKIM", (7, 4)), ("EXIF", (4, 2), (4, 4)), ("volcano", (1, 1)), ("localStorage", (1, 6), (2, 1))]
    rows = benchmark(machine, questions)  # with no model, only two rows can be measured
    assert rows == {"plain BM25": (50, 37.5, 62.5), "keyword": (50, 37.5, 62.5)}


@pytest.mark.model
def test_the_benchmark_shows_what_vectors_add(with_model):
    rows = benchmark(with_model, list(BY_MEANING.items()), "fusion", "keyword", "hybrid")
    assert min(rows["hybrid"][0], rows["plain rank fusion"][0]) > rows["keyword"][0]
