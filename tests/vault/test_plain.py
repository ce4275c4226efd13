"""Titles, outcomes, excerpts and quotations lose their markup, and nothing else."""

import time

import pytest

from memvault.index.quotes.pieces import Sentence, as_line
from memvault.vault.sessions import plain
from memvault.web import markup

KEPT = ["pkg/__init__.py", "src/**/*.py", "**/*.md or **/*.txt", "src/*.py and lib/*.js", "2**8 or 2**9", "a*b*c"]
KEPT += ["f(*args, **kwargs)", "a === b", "x || y --- z", "src/** and lib/**", "*.py and *.js"]


@pytest.mark.parametrize("text", KEPT)
def test_signs_that_mark_nothing_up_stay(text):
    said = f"**Mind** {text} *here*"
    assert plain.unmarked(said) == next(plain.lines(said)).text == f"Mind {text} here"
    assert markup.prose(said).striptags() == f"Mind {text} here"
    assert text in as_line([Sentence(said)])


@pytest.mark.parametrize("code", ["**a**", "=====", "[[ -f x ]]", "[a](b)", "*p*", "# x"])
def test_code_keeps_every_character(code):
    said = f"**Run `{code}`** now"
    assert plain.unmarked(said) == next(plain.lines(said)).text == f"Run {code} now"
    assert plain.unmarked(f"```sh\n{code}\n```").strip() == code
    assert as_line([Sentence(said)]) == f"Run `{code}` now"


def test_markup_goes():
    text = (
        "## Done\n\n---\n**Note:** see [the docs](https://example.com), **src/** and [[notes/a|this]]. 这是**重点**内容"
    )
    assert " ".join(plain.unmarked(text).split()) == "Done Note: see the docs, src/ and this. 这是重点内容"


@pytest.mark.parametrize("unit", ["`", "` ``", "**a ", "*a ", "```\n", "__a", "[[", " ", "~"])
def test_a_flood_of_signs_is_quick(unit):
    began = time.process_time()
    plain.unmarked(unit * 2000)
    markup.typed(unit * 100_000)
    assert time.process_time() - began < 2
