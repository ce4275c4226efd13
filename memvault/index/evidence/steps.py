"""Splits a command line into its steps, and tells their parts apart. The failure hook imports this, so it is light."""

from posixpath import normpath

from memvault.patterns import lazy
from memvault.text import word_set

_LONGEST_COMMAND = 6000
_MOST_STEPS = 100
_WORD = r"""(?:\\.|"(?:\\.|[^"\\])*+"|'[^']*+'|\$\((?:[^()]|\([^()]*\))*+\)|[^\s;|&<>()])++"""
_TOKEN = lazy(rf"(?s)#[^\n]*|[\d&]?[<>]+&?[ \t]*(?:{_WORD})?|({_WORD})|(&&|\|\||[;\n&()]|\|&?)")
_NAME = lazy(r"[A-Za-z][A-Za-z0-9]*(?:[-_:][A-Za-z0-9]+){0,3}")
_KEYWORDS = ("do", "then", "else", "if", "while", "until", "!", "{", "}", "time", "done", "fi")
_MOST_NAMES = 4  # a program and its subcommands


# Programs and subcommands that show something and change nothing.
_VIEWERS = word_set(
    """[ [[ ack ag awk base64 basename bat cat cd cmp column comm command cut date df diff dig dirname du echo env fd
    file find for grep egrep head hexdump hostname id jq less ls lsof man md5 md5sum more netstat nl od pgrep ping popd
    printenv printf ps pushd pwd readlink realpath rg sed seq set sha256sum shasum sleep sort ss stat strings tac tail
    tee test tr tree true type uname uniq wait wc whereis which whoami xargs xxd yq"""
)
_VIEWING = word_set(
    "status log logs diff show list ls view info version help ps why blame describe inspect get grep search which"
)
_ASKING = word_set("--help -h --version -version")


class Step:
    """One simple command. Its words are as they were written, quotes included."""

    def __init__(self, words: list[str], folder: str = "", is_piped: bool = False) -> None:
        self.words = words
        self.folder = folder  # where an earlier step of the line changed to
        self.is_piped = is_piped  # it reads the output of the step before
        # Variables can be set before the program.
        self.start = next((at for at, word in enumerate(words) if not _is_assignment(word)), len(words))
        self.end = min(self.start + 1, len(words))  # of the subcommands
        while self.end < min(len(words), self.start + _MOST_NAMES) and (
            is_name(words[self.end]) or words[self.end] == "-m" == words[self.start + 1]
        ):
            self.end += 1

    @property
    def program(self) -> str:
        return "".join(self.words[self.start : self.start + 1]).rpartition("/")[2]

    @property
    def head(self) -> list[str]:
        """Return the program and its subcommands."""
        return self.words[self.start : self.end]

    @property
    def operands(self) -> list[str]:
        """Return the words that say what this call works on, and differ from call to call."""
        return [word for word in self.words[self.end :] if not is_flag(word)]

    @property
    def is_viewer(self) -> bool:
        """Return True for one of the system's own tools that show things, such as `ls` and `grep`."""
        return self.program in _VIEWERS

    @property
    def asks_for_help(self) -> bool:
        return self.words[-1:] != [] and (self.words[-1] in _ASKING or self.words[-1].startswith(("--show", "--list")))

    @property
    def only_looks(self) -> bool:
        is_viewing = any(word.partition("-")[0] in _VIEWING or word.endswith("-help") for word in self.head[1:3])
        return self.is_viewer or is_viewing or self.asks_for_help


def split(command: str) -> list[Step]:
    """Return a command line's steps, without redirections, comments and here-documents."""
    if "<<" in command:
        from memvault.shell_words import without_documents

        command = without_documents(command)[0]
    steps: list[Step] = []
    words: list[str] = []
    folder, is_piped = "", False
    outer: list[str | None] = []  # for each open bracket, the folder to go back to if it began a subshell
    for word, end in _TOKEN.findall(command[:_LONGEST_COMMAND].replace("\\\n", " ") + "\n"):
        if word and (words or word not in _KEYWORDS):
            words.append(word)
        elif end == "(":
            outer.append(None if words else folder)
        elif end:
            back = outer.pop() if end == ")" and outer else None
            if words and (end != ")" or back is not None):
                if words[0] == "cd":
                    folder = _entered(folder, bare(words[-1]) if len(words) > 1 else "")
                else:
                    steps.append(Step(words, folder, is_piped))
                words, is_piped = [], False
            is_piped = is_piped or end in ("|", "|&")
            folder = folder if back is None else back
    return steps[:_MOST_STEPS]


def _entered(folder: str, target: str) -> str:
    """Return the folder that `cd target` leads to."""
    if not folder or not target or target.startswith(("/", "~", "$")):
        return target
    return "" if target == "-" or (path := normpath(f"{folder}/{target}")) == "." else path


def is_flag(word: str) -> bool:
    return word.startswith("-")


def is_name(word: str) -> bool:
    """Return True for a word such as `test` or `build:prod`, which is no path, number, hash or flag."""
    return bool(_NAME.fullmatch(word)) and sum(map(str.isdigit, word)) < 3


def bare(word: str) -> str:
    """Return a word without its quotes and backslashes."""
    return word.replace("\\", "").replace('"', "").replace("'", "")


def _is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isidentifier()
