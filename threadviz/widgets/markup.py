"""HTML for the views. All text passes through `prose` or `escape` here, so that none of it can become markup."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from functools import lru_cache
from html import escape

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

from threadviz.analysis.stories import Story
from threadviz.analysis.wording.stories import Passage, told
from threadviz.export.subject import Sentence
from threadviz.model.source import Language, Listing, need_titles
from threadviz.render.fault_styles import LegendKey, swatch
from threadviz.render.images import to_png
from threadviz.render.palette import Pixels

_SYMBOLS = {"error": "\N{MULTIPLICATION X}", "warning": "!", "note": "i", "ok": "\N{CHECK MARK}"}
_LONG_LISTING = 60  # lines; a longer one starts near its first mark, which would otherwise be out of sight
_LINES_BEFORE_MARK = 8


def prose(text: str) -> str:
    """Text as HTML, with what is in backticks as code. A backtick with no partner stays one."""
    pieces = escape(text).split("`")
    if len(pieces) % 2 == 0:
        pieces[-2:] = ["`".join(pieces[-2:])]
    return "".join(f"<code>{piece}</code>" if at % 2 else piece for at, piece in enumerate(pieces))


def span(css_class: str, text: str) -> str:
    return f'<span class="{css_class}">{prose(text)}</span>'


def message(severity: str, text: str, hint: str = "") -> str:
    """A sentence behind its symbol. Further lines of `text`, such as quoted source, keep their layout."""
    first, _, rest = text.partition("\n")
    body = prose(first)
    if rest:
        body += f"<pre>{escape(rest)}</pre>"
    if hint:
        body += " " + span("tv-hint", hint)
    return _behind_symbol(severity, body)


def sentence_message(sentence: Sentence) -> str:
    return message(sentence.tone, sentence.message, sentence.hint)


def story_message(story: Story, preface: str = "", remark: str = "") -> str:
    """A story as one message: its cause in bold, the advice, and its first evidence in a paler ink.

    `preface` goes before all that, and `remark` after it.
    """
    telling = told(story)
    rest = f"{telling.rest} {remark}".strip()
    if story.cause is None:
        return message(story.severity, preface + telling.headline, rest)
    cause = prose(preface) + span("tv-cause", telling.headline)
    parts = cause, prose(telling.advice), span("tv-hint tv-evidence", rest)
    return _behind_symbol(story.severity, " ".join(filter(None, parts)))


def passage_message(passage: Passage) -> str:
    """Further evidence, to go under its story's message. It has no box of its own."""
    return f'<div class="tv-further">{message(passage.finding.severity, passage.text)}</div>'


def _behind_symbol(severity: str, body: str) -> str:
    symbol = f'<span class="tv-symbol" role="img" aria-label="{severity}">{_SYMBOLS[severity]}</span>'
    return f'<div class="tv-message tv-{severity}">{symbol}<div>{body}</div></div>'


def data_url(pixels: Pixels) -> str:
    return "data:image/png;base64," + b64encode(to_png(pixels)).decode()


def legend(keys: Iterable[LegendKey]) -> str:
    """A legend as HTML: the keys that have a swatch, and under them the remarks."""
    keys = list(keys)
    entries = "".join(_legend_entry(key) for key in keys if not key.is_remark)
    remarks = " ".join(prose(key.label) for key in keys if key.is_remark)
    return f'<div class="tv-keys">{entries}</div><div class="tv-remarks">{remarks}</div>'


def listing(source: Listing, language: Language, marked: Mapping[int, str], *, titled: bool = False) -> str:
    """Numbered, coloured source. `marked` gives a CSS class for some of its lines."""
    lines = _colored_lines(source.text, language)
    shown = range(len(lines))
    if len(lines) > _LONG_LISTING and marked:
        shown = range(max(0, min(marked) - source.first_line - _LINES_BEFORE_MARK), len(shown))
    rows = (
        f'<div class="tv-line {marked.get(source.first_line + at, "")}">'
        f'<span class="tv-number">{source.first_line + at}</span>'
        f'<span class="tv-text">{lines[at]}</span></div>'
        for at in shown
    )
    skipped = f'<div class="tv-remarks">The first {shown.start} lines are left out.</div>' if shown.start else ""
    title = f'<div class="tv-remarks tv-file"><b>{escape(source.title)}</b></div>' if titled else ""
    return f'<div class="tv-listing">{title}{skipped}{"".join(rows)}</div>'


def listings(marked: Mapping[Listing, Mapping[int, str]], language: Language) -> str:
    """Several listings, each with its marks."""
    titled = need_titles(marked)
    return "".join(listing(source, language, lines, titled=titled) for source, lines in marked.items())


def lexer_for(language: Language) -> Lexer:
    """Pygments' lexer for a kernel's source. It keeps blank lines at the ends, so that lines keep their numbers."""
    return get_lexer_by_name("python" if language == "python" else "cuda", stripnl=False)


@lru_cache(maxsize=256)
def _legend_entry(key: LegendKey) -> str:
    return f'<span class="tv-key"><img alt="" src="{data_url(swatch(key))}">{prose(key.label)}</span>'


@lru_cache(maxsize=32)
def _colored_lines(text: str, language: Language) -> list[str]:
    return (
        str(highlight(text, lexer_for(language), HtmlFormatter(nowrap=True, classprefix="tv-t-")))
        .rstrip("\n")
        .split("\n")
    )
