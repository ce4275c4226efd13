"""`import` captures transcripts, whatever hosts wrote them."""

from support.hosts_transcripts import Codex, Gemini, Opencode
from support.transcripts import Transcript


def test_a_folder_of_several_hosts_is_captured(machine, tmp_path):
    backup = tmp_path / "backup"
    for host in (Codex, Gemini, Opencode):
        last = host(backup).talk("Fix the cart", "Done.").save()
    (backup / "junk.jsonl").write_text("no transcript\n")
    before = machine.files()
    planned = machine.json("import", backup, "--project", "old", "--dry-run")
    assert machine.files() == before
    assert machine.json("import", backup, "--project", "old") == planned | {"dry_run": False}
    assert (planned["added"], planned["projects"], len(planned["skipped"])) == ({"session": 3}, {"old": 3}, 1)
    last.talk("And the till", "Done.").save()
    for options in (["--dry-run"], []):
        assert machine.json("import", last.path, *options)["updated"] == {"session": 1}
    assert "nothing new" in machine.run("import", backup).stdout


def test_transcripts_beside_memory_files_come_in_with_them(machine, tmp_path):
    project = tmp_path / "claude/projects/-home-dev-shop"
    Transcript(project).talk("Fix the cart", "Done.").save()
    (project / "memory").mkdir()
    (project / "memory/MEMORY.md").write_text("- Prices are integer cents\n")
    report = machine.json("import", tmp_path / "claude")
    assert report["added"]["session"] == 1 and report["imported"] == 2
