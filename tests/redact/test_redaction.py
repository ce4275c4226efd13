import base64
import json
import os
import time
import timeit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memvault.redact import Redactor
from memvault.vault.git.commit_checks import objection
from support import made_up
from support.machine import git
from support.made_up import github_token, noise

FORMS = made_up.secret_forms()
# Nothing tells it from a hash or an id, and those must stay.
UNCATCHABLE = "bare key with no name or prefix"
redact = Redactor().redact


@pytest.mark.parametrize("name", [name for name in FORMS if name != UNCATCHABLE])
def test_a_secret_is_removed(name):
    text, secret = FORMS[name]
    clean = redact(f"Before.\n{text}\nAfter this line.")
    assert not any(secret[start : start + 6] in clean for start in range(len(secret) - 5))
    assert clean.startswith("Before.\n") and clean.endswith("\nAfter this line.")
    assert redact(clean) == clean


WRAPPINGS = {
    "diff": lambda text: "+ " + text.replace("\n", "\n+ "),
    "line numbers": lambda text: "    12→" + text.replace("\n", "\n    13→"),
    "JSON": lambda text: json.dumps({"output": text}, ensure_ascii=False),
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_table_or_record_is_read_through_what_a_tool_wraps_it_in(wrapping):
    wrap = WRAPPINGS[wrapping]
    forms = [form for name, form in FORMS.items() if name.startswith("named elsewhere")]
    assert [text for text, secret in forms if secret in redact(wrap(text))] == []
    assert [text for text in map(wrap, made_up.HARMLESS) if redact(text) != text] == []


@pytest.mark.parametrize("text", made_up.HARMLESS)
def test_a_look_alike_is_left_as_it_is(text):
    assert redact(text) == text


def test_an_unclosed_private_tag_hides_the_rest():
    assert (
        redact("a <PRIVATE>b <private>c</private> d</private> e <private>f")
        == "a [REDACTED:private] e [REDACTED:private]"
    )


def test_a_private_tag_that_no_person_typed_hides_nothing(machine):
    log = "auth: user <private> connected\n<private>hidden</private>\nFATAL quokka error"
    transcript = machine.transcript().user("Look. <private>my aside").tool("Bash", log, command="log show").save()
    machine.run("scan")
    prompt, reply = (text for _, text in machine.turns(transcript))
    assert prompt == "Look. [REDACTED:private]"
    assert "user <private> connected\n> [REDACTED:private]\n> FATAL quokka error" in reply


def test_own_patterns_an_allow_list_and_email_addresses(machine):
    public, private = github_token(), github_token()
    machine.run("config", "set", "redact_patterns", r"ACME-\d{4}", r"\d{8}")
    machine.run("config", "set", "redact_allow", public, r".*@example\.org")
    machine.run("config", "set", "redact_emails", "true")
    prompt = f"ACME-1234 {public} {private} bob@example.com hi@example.org git@github.com:a/b"
    transcript = machine.capture(prompt, session_id="12345678-0000-4000-8000-000000000000")  # no secret, by chance
    expected = f"[REDACTED:custom] {public} [REDACTED:github-token] [REDACTED:email] hi@example.org git@github.com:a/b"
    assert machine.turns(transcript) == [("user", expected)] and machine.json("status")["held_back"] == {}


UNITS = [
    "a",
    "password=",
    "token: ",
    'secret="',
    "eyJ",
    "eyJaaaaaaaaa.",
    "sk-",
    "://a:",
    "a@",
    "<private>",
    "curl ",
    "bearer ",
]
UNITS += [
    "-----BEGIN PRIVATE KEY-----",
    "-----END PRIVATE KEY-----",
    "cookie: a=",
    "key",
    " ",
    "pwd=(",
    "mysql ",
    "password=a.b.",
]
UNITS += [
    "| password ",
    "password,a\n",
    "password  b\n",
    "name: token\n",
    "kind: Secret\ndata:\n",
    "login(",
    "login a:",
]
UNITS += [
    "password is ",
    "密码",
    "é",
    "echo a | ",
    "a:b@c ",
    "seed ",
    "token:\n",
    "insert into a (pw) values ",
    "pw=a1",
]
UNITS += ["password\\n", "+ password:\n", "\\"]
UNITS += ["key.", "secret --name ", '"a", ', "$2a$", ":1234:a", "htpasswd -b ", "pw='", "pw:[[", "expect password "]


@pytest.mark.parametrize("unit", UNITS)
def test_time_grows_in_line_with_the_text(unit):
    def seconds(size):
        text = unit * (size // len(unit))
        return min(
            timeit.repeat(lambda: Redactor(emails=True).redact(text), timer=time.process_time, number=1, repeat=2)
        )

    # Sixteen times the text; a quadratic rule would take 256 times as long.
    assert seconds(96_000) < 60 * max(seconds(6_000), 0.002)


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*UNITS, "\n", '"', "'", "Xy7", noise(20), "</private>", "@", "]"]), max_size=10).map(
        "".join
    )
)
def test_redacted_text_holds_nothing_more_to_find(text):
    assert Redactor().find(redact(text)) == []


def test_every_form_is_kept_out_of_a_captured_session_which_still_commits(machine):
    transcript = machine.transcript()
    forms = [form for name, form in FORMS.items() if name != UNCATCHABLE]
    for text, _ in forms:
        transcript.user(text).tool("Bash", text, command=text).tool(
            "Edit", file_path="a", old_string="", new_string=text
        )
    transcript.save()
    assert machine.json("scan")["committed"]["held_back"] == {}
    stored = machine.text()
    assert [text for text, secret in forms if secret in stored] == []


def test_a_key_anywhere_in_a_session_reaches_no_git_object_index_or_log(pair, remote):
    machine, _ = pair
    keys = [github_token() for _ in range(9)]
    git(machine.home, "init", "--quiet", "shop")
    git(machine.home / "shop", "remote", "add", "origin", f"https://bob:{keys[0]}@example.com/acme/shop.git")
    transcript = machine.transcript(cwd=machine.home / "shop", gitBranch=f"fix/{keys[1]}")
    transcript.user("x" * 50 + f" {keys[2]}").raw(type="custom-title", customTitle=f"Rotate {keys[3]}")
    transcript.tool(
        "Bash", f"got {keys[4][:9]}\x1b[0m{keys[4][9:]}", command=f"login {keys[5]}", description="y" * 80 + keys[6]
    )
    transcript.tool("Write", file_path=f"/tmp/{keys[7]}.txt", content="x")
    for offset in range(0, 60, 10):  # across both points where output is cut
        transcript.tool(
            "Bash", f"{'a' * (550 + offset)} {keys[8]} {'b' * 3000} {keys[8]} {'c' * (1150 + offset)}", command="ls"
        )
    transcript.save()
    for command in ("scan", "sync", "status"):
        machine.run(command)
    assert git(remote, "grep", "-l", "REDACTED", "HEAD")
    for key in keys:
        assert machine.holds(key[4:14]) == machine.holds(key[-10:]) == []


def test_a_password_in_the_vaults_own_remote_is_not_shown_or_logged(machine):
    password = noise(20)
    result = machine.run("init", "--remote", f"unknown://bob:{password}@localhost/vault.git", code=1)
    assert password not in result.output + machine.run("status").output
    assert password.encode() not in machine.state_bytes()


def test_a_secret_that_a_command_prints_is_kept_out_of_the_note(machine):
    password = noise(20)
    machine.transcript().user("Look.").tool("Bash", password, command="cat /run/secrets/db_password").save()
    assert machine.json("scan")["committed"]["held_back"] == {}
    assert password not in machine.text()


def test_a_line_that_was_committed_under_older_rules_holds_nothing_back():
    old = f"| password | {noise(20)} |\n".encode()
    assert objection("notes/a.md", old + b"More.\n", old, Redactor()) == ""
    assert "line 1" in objection("notes/a.md", old, b"", Redactor())


def test_a_token_variable_may_hold_a_passphrase():
    assert (
        Redactor().redact("DEPLOY_TOKEN=" + "-".join(["plum", "quince", "medlar"]) + " ok")
        == "DEPLOY_TOKEN=[REDACTED:secret] ok"
    )


@pytest.mark.parametrize("prefix", ["deploy/key.pem:", "deploy/key.pem:{}:", "./my-key.pem-{}-"])
def test_a_private_key_in_the_output_of_grep(prefix):
    body = [base64.b64encode(os.urandom(48)).decode() for _ in range(5)]
    label = "RSA PRIVATE KEY-----"
    lines = [f"-----BEGIN {label}", *body, f"-----END {label}"]
    text = "\n".join(prefix.format(number) + line for number, line in enumerate(lines, 1))
    redacted = Redactor().redact(f"{text}\nREADME.md:3:Rotate it yearly.")
    assert not any(line[20:36] in redacted for line in body)
    assert redacted.endswith("README.md:3:Rotate it yearly.")
