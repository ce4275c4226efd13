import pytest

from memvault.core.search import highlight
from memvault.index.catalog import database
from memvault.index.keyword import analyzer

SAME_WORD = [
    ("قاعدة", "قَاعِدَة"),
    ("قاعدة", "قاعـــدة"),
    ("قاعده", "بِالْقَاعِدَةِ"),
    ("بيانات", "البيانات"),
    ("احمد", "أَحْمَد"),
    ("الرحمن", "ٱلرَّحْمَٰنِ"),
    ("مستشفي", "مستشفى"),
    ("كتاب", "کتاب"),
    ("میخواهم", "می\u200cخواهم"),
    ("2048", "٢٠٤٨"),
    ("שלום", "שָׁלוֹם"),
    ("בראשית", "בְּרֵאשִׁ֖ית"),
    ("ܫܠܡܐ", "ܫܠܵܡܵܐ"),
    ("база", "базой"),
    ("серверы", "Серверами"),
    ("новый", "новой"),
    ("елка", "ёлки"),
    ("замок", "за\u0301мок"),
    ("βάση", "ΒΑΣΕΙΣ"),
    ("किताब", "किताबों"),
    ("फाइल", "फ़ाइल"),
    ("புத்தகம்", "புத்தகங்கள்"),
    ("datenbank", "Daten\u00adbank"),
]


@pytest.mark.parametrize(("one", "other"), SAME_WORD)
def test_either_form_of_a_word_marks_the_whole_of_the_other(one, other):
    for typed, written in ((one, other), (other, one)):
        text = f"see {written}, then"
        marked = [text[start:end] for start, end in highlight.spans(text, set(analyzer.terms(typed)))]
        assert marked == [written]


def test_either_form_of_a_word_finds_the_other(machine):
    for number, (_, written) in enumerate(SAME_WORD):
        machine.write(f"n{number}.md", f"{'Some filler here. ' * 30}{written} ends it\n")
    for number, (typed, written) in enumerate(SAME_WORD):
        snippets = {hit["path"]: hit["snippet"] for hit in machine.hits(typed)}
        assert written in snippets[f"n{number}.md"] and len(snippets) <= 3


@pytest.mark.parametrize(("one", "other"), [("मिल", "मूल"), ("мой", "мол"), ("שלום", "חלום"), ("كتاب", "كلاب")])
def test_different_words_stay_apart(one, other):
    assert not set(analyzer.terms(one)) & set(analyzer.terms(other))


def test_a_phrase_ignores_marks_and_keeps_endings(machine):
    machine.write("arabic.md", "قَاعِدَةُ الْبَيَانَاتِ\n")
    machine.write("one.md", "Новый сервер\n")
    machine.write("other.md", "Новый сервером\n")
    machine.write("khmer.md", "ខ្ញុំចូលចិត្តភាសាខ្មែរ\n")
    for query, path in [
        ('"قاعدة البيانات"', "arabic.md"),
        ("قَاعِ*", "arabic.md"),
        ('"новый сервер"', "one.md"),
        ("ភាសា", "khmer.md"),
    ]:
        assert [hit["path"] for hit in machine.hits(query)] == [path]


def test_an_index_of_an_earlier_analyzer_is_rebuilt(machine, monkeypatch):
    machine.write("note.md", "Проблема с базой\n")
    with monkeypatch.context() as earlier:
        earlier.setattr(database, "VERSION", 6)
        earlier.setattr(analyzer, "stem", str)
        analyzer.terms_of.cache_clear()
        assert machine.hits("базой") and not machine.hits("база")
    analyzer.terms_of.cache_clear()
    assert machine.hits("база")
