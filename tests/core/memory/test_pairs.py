"""Memories that repeat or replace each other: how they are found, and what a session is told of them."""

import json
from pathlib import Path

import pytest

from memvault import worker
from memvault.config import Config
from memvault.core.context import precomputed
from memvault.core.context.answer import at_prompt
from memvault.core.memory.replacement import repeats, replaces
from memvault.core.memory.second_opinion import checked
from memvault.index.semantic.inference import Reading
from support.teams import remember

PARAPHRASES = "The mobile app is written in Flutter.", "Flutter is what we build the mobile app with."


@pytest.fixture
def with_vectors(with_model):
    with_model.run("config", "set", "inference_model", "off")
    return with_model


def flags(machine):
    return [(item["kind"], *item["notes"]) for item in machine.json("review")["items"]]


def save(machine, *texts):
    return [remember(machine, text)["id"] for text in texts]


def context(machine):
    return machine.run("context", "--project", "shop").stdout


@pytest.mark.parametrize(
    "older, newer",
    [
        ("I use VS Code", "I switched to Neovim"),
        ("Staging uses port 8080", "Staging now uses port 9090"),
        ("Staging uses port 8080", "Staging uses port 9090"),
    ],
)
def test_a_new_value_is_a_replacement_with_no_model_and_is_never_joined_to_the_old(machine, older, newer):
    old, new = save(machine, older, newer)
    assert flags(machine) == [("replacement", old, new)]
    assert f"{older} (probably replaced by {new})" in context(machine) and newer in context(machine)
    assert "would state both" in machine.run("merge", old, new, code=2).stderr
    machine.run("review", "dismiss", "--all")
    assert flags(machine) == [] and "replaced" not in context(machine)
    machine.run("merge", old, new)


def test_a_bare_switch_that_could_be_from_several_things_is_not_guessed_at(machine):
    save(machine, "I use VS Code", "I use Docker", "I switched to Neovim")
    assert flags(machine) == []


@pytest.mark.parametrize(
    "one, other",
    [
        ("Run the migrations before deploying", "Run the migrations after deploying"),
        ("Build the release image with the cache", "Build the release image without the cache"),
        ("The gateway calls the ledger", "The ledger calls the gateway"),
        ("Alert when the queue depth is > 5", "Alert when the queue depth is < 5"),
        ("The thumbnail queue has 4 workers", "The email queue has 4 workers"),
        ("The cache lasts 5 minutes", "The cache lasts 5 hours"),
        ("Publish the docs image", "Publish the Docker image"),
        ("The checkout flag is on in production", "The checkout flag is off in production"),
        ("We deploy the shop with Helm", "We might deploy the shop with Helm"),
    ],
)
def test_texts_that_differ_in_sense_are_no_duplicates_however_close_their_vectors(one, other):
    assert not repeats(other, one, 0.7) and not repeats(other, one, 0.7, lambda *texts: 0.99)


def test_two_names_are_no_duplicates_whatever_the_inference_model_says():
    older, newer = "Our servers are described in Puppet.", "We use Ansible for configuring machines."
    assert checked(None, older, newer, lambda *texts: 0.6, lambda *texts: Reading([0, 0], [1, 1])) is None


def test_by_words_alone_nearly_every_flag_on_the_tuning_pairs_is_right():
    pairs = json.loads((Path(__file__).parents[2] / "fixtures" / "memory-pairs" / "tune.json").read_text())
    replaced = [pair["label"] for pair in pairs if replaces(pair["newer"], pair["older"])]
    repeated = [pair["label"] for pair in pairs if repeats(pair["newer"], pair["older"], 0.7)]
    assert replaced.count("replacement") >= max(0.95 * len(replaced), 35)
    assert repeated.count("duplicate") >= max(0.95 * len(repeated), 18) and "replacement" not in repeated


@pytest.mark.parametrize("text", ["…", "a", "5", "% % %", "1" * 400 + " ms", "ポートは8080です", "-- / #", "is " * 900])
def test_any_text_can_be_compared(text):
    for other in ("The cache lasts 5 minutes", f"{text} now"):
        for closeness in (None, lambda *texts: 0.99):
            assert replaces(text, other, closeness) in (None, "probably", "partly")
            assert replaces(other, text, closeness) in (None, "probably", "partly")
    assert not repeats(text, "The cache lasts 5 minutes", 0.7)


def test_a_session_is_told_one_of_a_set_and_all_of_them_once_a_person_says_they_differ(machine):
    texts = "Always use pnpm for package management", "Prefer pnpm as the package manager in this repo"
    old, new = save(machine, *texts)
    assert flags(machine) == [("duplicate", old, new)]
    assert f"{texts[1]} (also saved as {old})" in context(machine) and texts[0] not in context(machine)
    assert len(machine.hits("pnpm")) == 2
    with machine.workspace() as workspace:
        told = [at_prompt(workspace, "shop", "s1", "which package manager, pnpm?") for _ in range(2)]
    assert "".join(told).count("pnpm") == 1
    machine.run("review", "dismiss", "--all")
    assert all(text in context(machine) for text in texts)


def test_a_pin_is_told_in_place_of_its_duplicate_and_forgetting_it_brings_that_back(machine):
    pin = machine.json("remember", "Deploys need the VPN", "--global", "--pin")["id"]
    (own,) = save(machine, "Deploys always need a VPN")
    assert f"Deploys need the VPN (also saved as {own})" in context(machine) and "always" not in context(machine)
    assert flags(machine) == []  # notes of two scopes can't be merged
    machine.run("forget", pin, "--yes")
    assert "Deploys always need a VPN" in context(machine)


def test_another_project_s_memory_is_neither_replaced_nor_repeated(machine):
    for text in ("Staging uses port 8080", "Deploys need the VPN"):
        machine.run("remember", text, "--project", "blog")
    save(machine, "Staging uses port 9090", "Deploys always need a VPN")
    assert flags(machine) == [] and "replaced" not in machine.run("context", "--project", "blog").stdout


@pytest.mark.parametrize("command", ["index", "review"])
def test_a_paraphrase_is_found_by_its_vector_until_one_of_the_two_is_edited(with_vectors, command):
    machine = with_vectors
    old, new = save(machine, *PARAPHRASES)
    assert PARAPHRASES[0] in context(machine)
    machine.run(command)
    assert PARAPHRASES[0] not in context(machine) and flags(machine) == [("duplicate", old, new)]
    machine.run("config", "set", "backend", "off")
    assert flags(machine) == []
    machine.run("config", "set", "backend")
    machine.run("edit", new, "Releases are on Mondays")
    assert PARAPHRASES[0] in context(machine)


def test_the_stored_opening_follows_what_the_worker_finds(with_vectors):
    machine = with_vectors
    machine.work("Fix the cart")
    project = machine.notes()[0]["project"]
    old, new = (machine.json("remember", text, "--global")["id"] for text in PARAPHRASES)
    with machine.workspace() as workspace:
        worker._work(workspace, {})
        opening = precomputed.ready(str(machine.state), project, "next", "startup", "")
    assert f"{PARAPHRASES[1]} (also saved as {old})" in opening and PARAPHRASES[0] not in opening
    assert flags(machine) == [("duplicate", old, new)]
    machine.run("forget", old, "--yes")
    assert not list(machine.state.rglob("memory-vectors/*"))


def test_the_inference_model_finds_what_vectors_miss_and_its_absence_loses_nothing(with_model, fetch_model):
    machine, name = with_model, Config().inference_model
    fetch_model(f"from memvault.index.semantic.inference import InferenceModel; InferenceModel({name!r}, True)")
    save(machine, *PARAPHRASES, "Call me Jo.", "The user likes to be addressed as Jo.")
    save(machine, "The dashboard is rendered on the client.", "The dashboard is server-rendered.")
    machine.run("config", "set", "inference_model", "acme/missing")
    assert "without the inference model" in machine.run("index").stderr
    assert [kind for kind, *_ in flags(machine)] == ["duplicate"]
    machine.run("config", "set", "inference_model")
    assert [kind for kind, *_ in flags(machine)] == ["replacement", "duplicate", "duplicate"]
    assert context(machine).count(" Jo.") == 1
