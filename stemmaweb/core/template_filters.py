"""Template filters for numbers and text, available in every template."""

import re

from django import template

from analysis.core.terminology import Vocabulary

register = template.Library()

_MAX_SINGLE_PARAGRAPH_LENGTH = 440


@register.filter(name="percent")
def format_percentage(fraction: float | None, decimals: int = 1) -> str:
    return "–" if fraction is None else f"{100 * fraction:.{decimals}f}%"


@register.filter(name="number")
def format_number(value: float | None) -> str:
    """Format `value` with thousands separators and up to 12 significant digits. None becomes a dash."""
    return "–" if value is None else f"{value:,.12g}"


@register.filter(name="reworded")
def translate_terminology(text: str, vocabulary: Vocabulary) -> str:
    """Apply it only to the site's own text: terms within user-supplied names would be translated too."""
    return vocabulary.translate_text(text)


@register.filter(name="paragraphs")
def split_paragraphs(text: str) -> list[str]:
    """Split a long `text` into its first sentence and two paragraphs of similar length."""
    sentences = re.split(r"(?<=[a-z0-9)%]\.) (?=[A-Z0-9])", text)
    if len(text) <= _MAX_SINGLE_PARAGRAPH_LENGTH or len(sentences) < 4:
        return [text]
    first_sentence, *remaining_sentences = sentences
    candidate_splits = (
        (" ".join(remaining_sentences[:split_index]), " ".join(remaining_sentences[split_index:]))
        for split_index in range(1, len(remaining_sentences))
    )
    return [first_sentence, *min(candidate_splits, key=lambda pair: abs(len(pair[0]) - len(pair[1])))]
