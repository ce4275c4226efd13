"""One rule of the ranking at a time. The rival is the newer wherever a tie would otherwise pass the test."""

EARLY, LATE = "2026-01-10T09:00:00", "2026-03-10T09:00:00"


def places(machine, query, *options, **variables):
    return [(hit["session_id"], hit["turn"]) for hit in machine.hits(query, *options, **variables)]


def test_prose_outranks_tool_output(machine):
    prose = machine.capture("Any news?", "I traced it to a deadlock in the importer, and fixed that.", start=EARLY)
    output = machine.transcript(start=LATE).user("Run it").assistant("I ran the whole job again, as you asked me to.")
    output.tool("Bash", "deadlock in importer\ndeadlock in importer", command="make").save()
    machine.run("scan")
    assert places(machine, "importer deadlock") == [(prose.session_id, 2), (output.session_id, 2)]


def test_an_error_at_the_end_of_a_long_log_is_found(machine):
    log = "compiling module\n" * 3000 + "error: ECONNREFUSED 127.0.0.1:5432"
    machine.transcript().user("Build it").tool("Bash", log, command="make").save()
    machine.run("scan")
    assert "ECONNREFUSED" in machine.hits("econnrefused")[0]["snippet"]


def test_the_current_project_is_favoured_but_not_over_a_far_better_match(machine):
    for project in ("shop", "blog"):
        machine.capture("The deploy failed", cwd=f"/home/dev/{project}")
    machine.capture("Rotate the signing certificate before a deploy", cwd="/home/dev/blog")
    for project in ("shop", "blog"):
        assert machine.hits("deploy failed", MEMVAULT_PROJECT=project)[0]["project"] == project
    assert machine.hits("deploy signing certificate", MEMVAULT_PROJECT="shop")[0]["project"] == "blog"


def test_a_memory_outranks_chatter_about_the_same_thing(machine):
    machine.write("m.md", "---\nkind: fact\ncreated: 2025-01-01\n---\nStaging listens on port 9090, behind the proxy.")
    machine.capture("Which port is staging on?", "The staging port? I'll look up the staging port.", "Staging port!")
    assert machine.hits("staging port")[0]["kind"] == "fact"


def test_a_memory_about_something_else_does_not(machine):
    machine.write("m.md", "---\nkind: fact\n---\nStaging is rebuilt every night.")
    machine.capture("Staging listens on port 9090.")
    assert machine.hits("staging port")[0]["kind"] == "session"


def test_the_later_decision_comes_first(machine):
    first = machine.capture("Session storage?", "We decided on Redis for session storage.", start=EARLY)
    text = "After the outage we switched session storage to Postgres, which we already run and back up."
    second = machine.capture("What now?", text, start=LATE)
    machine.capture("Did we decide on session storage? Should we switch?", start="2026-04-01T09:00:00")
    machine.capture("We decided on tabs.", start="2026-05-01T09:00:00")
    hits = machine.hits("What did we decide about session storage?")
    assert [(hit["session_id"], hit["turn"]) for hit in hits[:2]] == [(second.session_id, 2), (first.session_id, 2)]
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)
    assert not any("tabs" in hit["snippet"] for hit in hits)


def test_the_later_of_two_saved_decisions_comes_first(machine):
    machine.write("a.md", "---\nkind: decision\ncreated: 2026-01-01\n---\nThe package manager is npm.")
    text = "For the sake of disk space and quick installs in CI, pnpm is the package manager."
    machine.write("b.md", f"---\nkind: decision\ncreated: 2026-02-01\n---\n{text}")
    assert [hit["path"] for hit in machine.hits("what did we decide about the package manager")] == ["b.md", "a.md"]


def test_turns_copied_by_a_fork_appear_once(machine):
    origin = machine.transcript().talk("Why does the webhook retry?", "The webhook times out.").save()
    fork = machine.transcript()
    fork.records = [record | {"sessionId": fork.session_id} for record in origin.records]
    fork.last, fork.time = origin.last, origin.time
    fork.raw(type="custom-title", customTitle="Webhook, second try", sessionId=fork.session_id)
    fork.talk("Sign the webhook too").save()
    machine.run("scan")
    assert len(machine.notes()) == 2
    assert sorted(turn for _, turn in places(machine, "webhook")) == [1, 2, 3]


def test_the_same_words_on_another_day_are_no_copy(machine):
    for start in (EARLY, LATE):
        machine.capture("Restart the webhook", start=start)
    assert [hit["date"] for hit in machine.hits("webhook")] == ["2026-03-10", "2026-01-10"]


def test_one_long_session_does_not_crowd_out_other_good_ones(machine):
    machine.capture(*(f"The flaky test failed, flaky test run {run}." for run in range(60)), start=LATE)
    others = [
        machine.capture(f"A flaky test was caused by {cause}, in the end.", start=EARLY).session_id
        for cause in ("the clock", "a shared port", "a stale cache")
    ]
    assert set(others) < {session for session, _ in places(machine, "flaky test")}


def test_a_turn_gains_from_its_neighbours_but_needs_a_word_of_its_own(machine):
    wanted = machine.capture("Let's look at the thumbnailer.", "Go on.", "The limit is 40 now.", start=EARLY)
    machine.capture("Let's look at the mailer.", "Go on.", "The limit is 50 now.", start=LATE)
    found = places(machine, "thumbnailer limit")
    assert next(place for place in found if place[1] == 3) == (wanted.session_id, 3)
    assert (wanted.session_id, 2) not in found


def test_an_answer_gains_from_its_question(machine):
    asked = machine.capture("Which queue does billing use?", "It goes through Rabbit, nightly.", start=EARLY)
    machine.capture("That queue does billing well.", "It goes through Kafka, nightly.", start=LATE)
    assert next(place for place in places(machine, "nightly billing queue") if place[1] == 2)[0] == asked.session_id


def test_a_long_answer_does_not_bury_the_short_turn_with_the_fact(machine):
    fact = machine.capture("The launch deadline is the ninth of June, and the whole team has agreed.", start=EARLY)
    machine.capture("Any advice?", "Plan the launch early, and give each deadline an owner.\n\n" * 100, start=LATE)
    assert places(machine, "launch deadline")[0] == (fact.session_id, 1)


def test_a_question_about_the_user_favours_the_users_turns(machine):
    machine.capture("Two spaces for indentation.", "Four spaces for indentation.")
    assert machine.hits("what did I say about indentation")[0]["turn"] == 1
    assert machine.hits("how do I set indentation")[0]["turn"] == 2


def test_a_question_about_when_favours_turns_that_tell_a_time(machine):
    machine.capture("The freeze begins Friday.", start=EARLY)
    machine.capture("The freeze begins slowly.", start=LATE)
    assert "Friday" in machine.hits("when does the freeze begin")[0]["snippet"]


def test_no_turn_appears_twice_and_a_higher_limit_keeps_the_first_hits(machine):
    machine.capture(*(f"About sharding, part {part}. " * 20 * part for part in range(1, 13)))
    found = places(machine, "sharding", "--limit", "50")
    assert sorted(turn for _, turn in found) == list(range(1, 13))
    assert places(machine, "sharding", "--limit", "4") == found[:4]


def test_show_gives_the_turns_around_a_hit(machine):
    machine.capture("one", "two", "three", "four walruses", "five", "six")
    (hit,) = machine.hits("walrus")
    shown = machine.json("show", hit["id"], "--turn", hit["turn"])
    assert [turn["text"] for turn in shown["turns"]] == ["three", "four walruses", "five"]
    assert "Its last turn is 6" in machine.run("show", hit["id"], "--turn", 9, code=2).stderr
