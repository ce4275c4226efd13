"""Memories that repeat or replace each other: how they are found, and what a session is told of them."""

import json
from itertools import combinations
from pathlib import Path

import pytest

from memvault import worker
from memvault.config import Config
from memvault.core.context import precomputed
from memvault.core.context.answer import at_prompt
from memvault.core.memory.findings import Findings
from memvault.core.memory.replacement import repeats, replaces
from memvault.core.memory.second_opinion import can_judge, verdict_of
from memvault.core.notes.short import ShortNotes
from memvault.system.locks import try_lock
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


@pytest.mark.parametrize(
    "texts, replaced",
    [
        (["I use VS Code", "I use Docker", "I use Chrome", "I switched to Neovim"], [(0, 3)]),
        (["We use npm", "We use Jest", "Switched to Yarn.", "We use pnpm now"], [(0, 2), (2, 3)]),
        (["I use Quill", "I switched to Inkpot"], [(0, 1)]),
        (["I use Quill", "I use Docker", "I switched to Inkpot"], []),
        (["I use Docker", "I switched to Neovim"], []),
        (["I use VS Code", "I moved to Lisbon"], []),
        (["I use Chrome", "I use Firefox"], []),
    ],
)
def test_a_bare_switch_ends_the_choice_of_its_kind_or_else_the_only_one(machine, texts, replaced):
    ids = save(machine, *texts)
    assert set(flags(machine)) == {("replacement", ids[older], ids[newer]) for older, newer in replaced}
    assert not can_judge(texts[0], texts[-1])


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


@pytest.mark.parametrize(
    "older, newer",
    [
        ("Our servers are described in Puppet.", "We use Ansible for configuring machines."),
        ("The default branch is master.", "Default branch: main."),
        ("Physics ticks at 50 Hz.", "The fixed physics timestep is 1/120 s."),
        ("We deploy with Helm.", "We might deploy with Helm."),
    ],
)
def test_what_may_be_a_change_is_no_duplicate_whatever_the_inference_model_says(older, newer):
    assert verdict_of(older, newer, [0, 0, 1]) is None


def test_a_plan_replaces_nothing_whatever_the_inference_model_says():
    assert verdict_of("CI runs on Jenkins.", "We might move CI to Buildkite.", [0, 1, 0]) is None
    assert verdict_of("CI runs on Jenkins.", "CI is on Buildkite. Ask Ada if it fails.", [0, 1, 0]) == "probably"


def test_by_words_alone_nearly_every_flag_on_the_tuning_pairs_is_right():
    pairs = json.loads((Path(__file__).parents[2] / "fixtures" / "memory-pairs" / "tune.json").read_text())
    replaced = [pair["label"] for pair in pairs if replaces(pair["newer"], pair["older"])]
    repeated = [pair["label"] for pair in pairs if repeats(pair["newer"], pair["older"], 0.7)]
    assert replaced.count("replacement") >= max(0.95 * len(replaced), 35)
    assert repeated.count("duplicate") >= max(0.95 * len(repeated), 18) and "replacement" not in repeated


@pytest.mark.parametrize("text", ["…", "a", "5", "% % %", "1" * 400 + " ms", "ポートは8080です", "-- / #", "is " * 900])
def test_any_text_can_be_compared(text):
    for other in ("The cache lasts 5 minutes", f"{text} now"):
        assert replaces(text, other) in (None, "probably", "partly")
        assert replaces(other, text) in (None, "probably", "partly")
        assert verdict_of(text, other, [0, 0, 1]) in (None, "same")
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
    # None of these is among the pairs that the weights were fitted to.
    pairs = {
        ("Address me as Kit.", "The user wants to be called Kit."): "resembles",
        ("Maps are drawn with Leaflet.", "OpenLayers renders our maps."): "probably replaces",
        ("Parcels ship by DHL. Returns are free.", "UPS carries all our parcels these days."): "partly replaces",
        ("The kiosk reboots at midnight.", "The till reboots at noon."): None,
    }
    ids = [save(machine, *pair) for pair in pairs]
    machine.run("config", "set", "inference_model", "acme/missing")
    assert "without the inference model" in machine.run("index").stderr
    assert flags(machine) == []
    machine.run("config", "set", "inference_model")
    with machine.workspace() as workspace, try_lock(workspace.state / "inference.lock", 0):
        assert "this list may change" in machine.run("review").stderr
        assert "still comparing" in machine.run("index").stderr
    assert machine.run("index").stderr == ""
    found = {tuple(item["notes"]): item["description"] for item in machine.json("review")["items"]}
    wanted = {tuple(pair): verb for pair, verb in zip(ids, pairs.values(), strict=True) if verb}
    assert found.keys() == wanted.keys() and all(verb in found[pair] for pair, verb in wanted.items())
    assert context(machine).count(" Kit.") == 1


def test_the_weights_are_used_with_no_other_model(with_model, fetch_model):
    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    fetch_model(f"from memvault.index.semantic.inference import InferenceModel; InferenceModel({name!r}, True)")
    save(with_model, *PARAPHRASES)
    with_model.run("config", "set", "inference_model", name)
    assert "is not the model that" in with_model.run("index").stderr
    assert [kind for kind, *_ in flags(with_model)] == ["duplicate"]


def test_a_comparison_that_is_interrupted_goes_on_where_it_stopped(machine):
    save(machine, "Ada", "Bo", "Cy", "Di")
    read, shown = [], []

    def judge(batch):
        if len(shown) == 2:
            raise KeyboardInterrupt
        read.extend(batch)
        return [None] * len(batch)

    with machine.workspace() as workspace:
        pairs = list(combinations(ShortNotes(workspace).current, 2))
        arguments = pairs, judge, lambda: False, "all", lambda *amounts: shown.append(amounts)
        with pytest.raises(KeyboardInterrupt):
            Findings(workspace, "inference").update(*arguments)
        assert Findings(workspace, "inference").covers == ""
        Findings(workspace, "inference").update(*arguments)
        assert Findings(workspace, "inference").covers == "all"
    assert len(read) == len(set(read)) == 6 and shown == [(0, 6), (4, 6), (0, 2)]
