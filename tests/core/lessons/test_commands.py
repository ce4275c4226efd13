import pytest

from support.lessons import lessons, note_id, texts, write_sessions


def test_commands_are_ranked_by_the_sessions_in_which_they_worked(machine):
    first, *_ = write_sessions(
        machine,
        ["git status", "ls src", "make lint", "make test 2>&1 | tail -5", "make test"],
        ["git status", "ls src", "make lint && make test", "gh pr view 3", "rtk git commit -m x"],
        ["git status", "timeout 60 make test", "gh pr view 3", "rtk git commit -m x", "make docs"],
        ["rtk git commit -m x", "python -c 'print(1)'", ("make lint", "a.c:3:1: error: expected ';'")],
    )
    found = lessons(machine, "command")
    assert [(each["text"], each["sessions"]) for each in found] == [("`make test`", 3), ("`make lint`", 2)]
    assert found[0]["evidence"][-1] == {"id": note_id(machine, first), "turn": 2}


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (["pytest tests/test_a.py -q", "pytest tests/test_b.py -q", "pytest -q -k login"], "`pytest -q …`"),
        (["go test ./...", "go test ./...", "go test ./cart -run TestA"], "`go test ./...`"),
        (["cd web && npm run build"] * 2, "`cd web && npm run build`"),
        (["CI=1 python manage.py test a.b", "CI=1 python manage.py test c.d"], "`CI=1 python manage.py test …`"),
        (["pnpm --filter api test"] * 2, "`pnpm --filter api test`"),
        (["cd apps && cd web && make test"] * 2, "`cd apps/web && make test`"),
        (["(cd web && ls) && go test ./..."] * 2, "`go test ./...`"),
        (["cd web && ls && cd .. && (make test) | tail"] * 2, "`make test`"),
        (["env CI=1 npm test", "nohup CI=1 npm test"], "`CI=1 npm test`"),
        (["./frob all"] * 3, "`./frob all`"),
    ],
)
def test_a_command_is_told_without_its_one_off_arguments(machine, runs, text):
    write_sessions(machine, *([run] for run in runs))
    assert texts(machine, "command") == [text]


def test_a_command_that_stopped_working_is_dropped_and_one_whose_tests_fail_is_not(machine):
    works = ["npm run lint", "npm run test"]
    broken = [("npm run lint", 'npm error Missing script: "lint"'), ("npm run test", "FAIL cart.test.js\n1 failed")]
    write_sessions(machine, works, works, works, broken, broken)
    assert texts(machine, "command") == ["`npm run test`"]


def test_a_command_whose_job_another_program_took_over_is_dropped(machine):
    write_sessions(machine, *[["npm test", "npm run lint"]] * 4, *[["pnpm test"]] * 3)
    assert sorted(texts(machine, "command")) == ["`npm run lint`", "`pnpm test`"]


def test_age_counts_from_the_projects_latest_session(machine):
    write_sessions(machine, ["make test"], ["make test"], first_day=-3000)
    write_sessions(machine, ["cargo test"], project="other")
    assert texts(machine) == ["`make test`"]


def test_a_subagents_commands_count_for_its_session_and_a_fork_counts_once(machine):
    (session,) = write_sessions(machine, ["> Use pnpm, not npm.", "make test"])
    session.subagent().user("Use pnpm, not npm.").bash("make test", "ok").save()
    for _ in range(2):
        fork = machine.transcript()
        fork.records = [record | {"sessionId": fork.session_id} for record in session.records]
        fork.last, fork.time = session.last, session.time
        fork.talk("Go on", "Done").save()
    machine.run("scan")
    assert texts(machine) == []
    (other,) = write_sessions(machine, "Look around")
    other.subagent().user("Test it").bash("make test", "ok").save()
    machine.run("scan")
    assert [(each["text"], each["sessions"]) for each in lessons(machine)] == [("`make test`", 2)]


def test_a_command_that_deletes_or_publishes_is_not_listed(machine):
    harmful = ["terraform destroy", "make db-reset", "docker compose down -v", "make deploy-prod", "./deploy.sh"]
    write_sessions(machine, *[[*harmful, "bash scripts/release.sh", "make test-reset"]] * 3)
    assert texts(machine, "command") == ["`make test-reset`"]


def test_where_commands_seldom_repeat_one_recent_success_is_told_without_its_arguments(machine):
    write_sessions(machine, *([f"pnpm --filter {name} test src/{name}.ts"] for name in ("a", "b", "c", "d", "e")))
    assert texts(machine)[0] == "`pnpm --filter e test …`" and len(texts(machine)) == 5


def test_a_command_whose_name_was_purged_is_not_listed(machine):
    write_sessions(machine, *[["bun run zebrafish", "make test"]] * 3)
    machine.run("purge", "--yes", input="zebrafish\n")
    assert texts(machine, "command") == ["`make test`"]
