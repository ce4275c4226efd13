"""Turns the text of a note into HTML in which nothing runs and nothing loads."""

import html
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import pygments
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from memvault.core.search import quoted
from memvault.core.search.highlight import spans
from memvault.vault.sessions.plain import LITERAL

MOST_HIGHLIGHTED = 20_000  # characters; longer code is shown plain
_MOST_PARSED = 100_000
_FOLLOWABLE = re.compile(r"(?i)https?://|mailto:")
_WIKILINK = re.compile(r"!?\[\[([^\]|\n]{1,300})(?:\|([^\]\n]{0,300}))?\]\]")
_ADDRESS = re.compile(r"""(\bhttps?://[^\s<>"()]{0,2000}[\w/=])""")
_TAG = re.compile(r"(<[^>]*>)")
_WORD_IN_HTML = re.compile(rf"<[^>]*>|&#?\w+;|({quoted.WORD.pattern})")
_TYPED_CODE = re.compile(r"(?ms)(^```.*?(?:\n```+$|\Z)|`[^`\n]{1,1000}`)")
_FORMATTER = HtmlFormatter(nowrap=True)

# Returns the address of the note that a wikilink names, or "" if there is none.
Linker = Callable[[str], str]


def prose(text: str, linker: Linker | None = None, defer_code: bool = False) -> Markup:
    """Render markdown as HTML.

    With `defer_code`, code is left uncoloured until the browser scrolls to it and asks: most tool calls are never
    opened.
    """
    if len(text) > _MOST_PARSED:
        return Markup('<p class="verbatim">{}</p>').format(text)
    return Markup(_parser.render(text, {"linker": linker, "defer_code": defer_code}))


def typed(text: str) -> Markup:
    """Return a person's words as HTML, character for character. Code gets its font, and an address its link."""
    pieces = _TYPED_CODE.split(text)
    shown = (
        f"<code{' class=block' * piece.startswith('```')}>{escape(piece)}</code>" if at % 2 else _linked(piece)
        for at, piece in enumerate(pieces)
    )
    return Markup(f'<p class="verbatim">{"".join(shown)}</p>')


def pointed(content: Markup, wanted: set[str]) -> Markup:
    """Put an empty `<span class="quoted">` where a hit's quotation starts in HTML from this module."""
    words = [word for word in _WORD_IN_HTML.finditer(content) if word[1]] if wanted else []
    start = quoted.start_in([word[1] for word in words], wanted)
    if start is None:
        return content
    before = str(content)[: words[start].start()]
    at = len(re.sub(r"[\w.]+$", "", before[-200:])) + max(len(before) - 200, 0)  # not within a name that gets marked
    return Markup(f'{str(content)[:at]}<span class="quoted"></span>{str(content)[at:]}')


def highlighted(code: str, language: str) -> Markup:
    lexer = _lexer(language.lower()) if len(code) <= MOST_HIGHLIGHTED else None
    return Markup(pygments.highlight(code, lexer, _FORMATTER)) if lexer else escape(code)


def marked(content: str, terms: set[str]) -> Markup:
    """Wrap a query's words in `<mark>`. `content` is plain text, or HTML from this module, whose tags are kept."""
    if not terms:
        return escape(content)
    pieces = _TAG.split(str(escape(content)))
    pieces[::2] = [_marked(piece, terms) for piece in pieces[::2]]
    return Markup("".join(pieces))


def _marked(escaped: str, terms: set[str]) -> str:
    text, pieces, done = html.unescape(escaped), [], 0
    for start, end in spans(text, terms):
        pieces += [html.escape(text[done:start]), "<mark>", html.escape(text[start:end]), "</mark>"]
        done = end
    return "".join(pieces) + html.escape(text[done:]) if pieces else escaped


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return None


def _code(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    code, language = tokens[index].content, "".join(tokens[index].info.split()[:1])
    if env["defer_code"] and language not in ("", "diff") and len(code) <= MOST_HIGHLIGHTED:
        return str(Markup('<pre><code data-language="{}">{}</code></pre>\n').format(language, code))
    return f"<pre><code>{highlighted(code, language)}</code></pre>\n"


def _link(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    return _opening(str(tokens[index].attrs["href"]))


def _text(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """Render text, turning each bare address into a link unless it is inside one already."""
    text = tokens[index].content
    links = (tokens[at].type for at in range(index, -1, -1) if tokens[at].type in ("link_open", "link_close"))
    return str(escape(text)) if "://" not in text or next(links, "") == "link_open" else _linked(text)


def _linked(text: str) -> str:
    pieces = _ADDRESS.split(text)
    return "".join(
        f"{_opening(piece)}{escape(piece)}</a>" if at % 2 else str(escape(piece)) for at, piece in enumerate(pieces)
    )


def _image(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    image = tokens[index]
    label = f"image: {escape(image.content)}" if image.content else "image"
    return f"{_opening(str(image.attrs['src']))}[{label}]</a>"


def _opening(address: str) -> str:
    """Return a link's opening tag.

    A relative address gets no `href`: it names a file of the user's project, and must not lead to one of our routes.
    """
    if _FOLLOWABLE.match(address):
        return f'<a href="{escape(address)}" rel="noopener noreferrer" target="_blank">'
    return f'<a title="{escape(address[:300])}">'


def _cell(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """Open a table cell, aligned by a class because the content security policy forbids `style`."""
    side = str(tokens[index].attrs.get("style", "")).removeprefix("text-align:")
    return f'<{tokens[index].tag} class="{side}">' if side else f"<{tokens[index].tag}>"


def _wikilink(state: StateInline, silent: bool) -> bool:
    found = state.env["linker"] and _WIKILINK.match(state.src, state.pos, state.posMax)
    if not found or not (address := state.env["linker"](found[1])):
        return False
    if not silent:
        link = Markup('<a href="{}">{}</a>').format(address, found[2] or found[1])
        state.push("html_inline", "", 0).content = str(link)
    state.pos = found.end()
    return True


def _literal(state: StateInline, silent: bool) -> bool:
    """Keep the signs in `pkg/__init__.py` or `src/**/*.py` from being read as emphasis."""
    found = LITERAL.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


# Left off: raw HTML, and the rules that would make a person's words vanish or change.
_parser = MarkdownIt("js-default", {"breaks": True, "html": False}).disable(["reference", "entity", "lheading"])
_parser.inline.ruler.before("link", "wikilink", _wikilink)
_parser.inline.ruler.before("emphasis", "literal", _literal)
_RULES = {"fence": _code, "text": _text, "link_open": _link, "image": _image, "th_open": _cell, "td_open": _cell}
for _name, _rule in _RULES.items():
    _parser.add_render_rule(_name, _rule)
