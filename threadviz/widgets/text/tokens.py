"""A text's colours as data, so that the editor can keep them on the words that the user has not touched."""

from itertools import groupby

from pygments.token import STANDARD_TYPES

from threadviz.model.source import Language
from threadviz.widgets.markup import lexer_for

_UNCOLORED = ("", "n", "o", "p", "w")  # Pygments' names for text, names, operators, punctuation and white space


def tokens(text: str, language: Language) -> list[tuple[str, str]]:
    """The text in pieces, each after the CSS class that `markup.listing` would give it."""
    named = ((STANDARD_TYPES.get(kind, ""), piece) for kind, piece in lexer_for(language).get_tokens(text))
    runs = groupby(named, key=lambda token: "" if token[0] in _UNCOLORED else f"tv-t-{token[0]}")
    return [(css_class, "".join(piece for _, piece in run)) for css_class, run in runs]
