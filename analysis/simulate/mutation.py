"""Simulated scribal errors in a phrase."""

import re
from functools import cache
from random import Random
from string import ascii_lowercase
from typing import NamedTuple

from analysis.simulate.sample_text import CHAPTERS

_SPELLING_PREFIX = "~"
_FUNCTION_WORDS = frozenset({"the", "a", "and", "his", "her", "that", "all", "own", "very", "so", "then"})
# Attempts at each kind of change before a rarer kind is tried.
_MAX_ATTEMPTS = 4


class Word(NamedTuple):
    text: str
    # Replacements that a scribe may substitute for `text`.
    alternatives: tuple[str, ...] = ()


type Phrase = tuple[Word, ...]


@cache
def load_phrases() -> list[tuple[int, Phrase]]:
    """Return (chapter number, phrase) for each variation unit of the sample text."""
    return [
        (chapter_number, tuple(map(_parse_word, re.findall(r"\{[^}]*\}|\S+", phrase))))
        for chapter_number, chapter in enumerate(CHAPTERS, start=1)
        for phrase in chapter.split("|")
    ]


def _parse_word(notation: str) -> Word:
    text, *alternatives = notation.strip("{}").split("/")
    return Word(text, tuple(alternatives))


def format_phrase(phrase: Phrase) -> str:
    return re.sub(r" (?=[,.:;?])", "", " ".join([word.text for word in phrase if word.text]))


def mutate_phrase(phrase: Phrase, existing_texts: list[str], rng: Random) -> tuple[Phrase, str, bool]:
    """Mutate `phrase` until its text is not in `existing_texts`.

    Returns:
        The new phrase, its text, and whether only the spelling changed.
    """
    attempt = 0
    while True:
        is_mechanical = attempt >= _MAX_ATTEMPTS or rng.random() < 0.15
        mutated_phrase, is_spelling = (
            (_apply_mechanical_error(phrase, rng, attempt >= 3 * _MAX_ATTEMPTS), False)
            if is_mechanical
            else _substitute_word(phrase, rng)
        )
        if (text := format_phrase(mutated_phrase)) not in existing_texts:
            return mutated_phrase, text, is_spelling
        attempt += 1
        if attempt % (4 * _MAX_ATTEMPTS) == 0:
            # All single mutations may exist already, so accumulate mutations to ensure termination.
            phrase = mutated_phrase


def _substitute_word(phrase: Phrase, rng: Random) -> tuple[Phrase, bool]:
    if not (variable_positions := [position for position, word in enumerate(phrase) if word.alternatives]):
        return phrase, False
    position = rng.choice(variable_positions)
    choice = rng.choice(phrase[position].alternatives)
    remaining_alternatives = tuple(
        alternative
        for alternative in phrase[position].alternatives
        if not alternative.startswith(_SPELLING_PREFIX)
    )
    word = Word(choice.removeprefix(_SPELLING_PREFIX), remaining_alternatives)
    return (*phrase[:position], word, *phrase[position + 1 :]), choice.startswith(_SPELLING_PREFIX)


def _apply_mechanical_error(phrase: Phrase, rng: Random, insert_letter: bool) -> Phrase:
    """Apply an omission, dittography or transposition, or insert a random letter if `insert_letter`."""
    word_positions = [position for position, word in enumerate(phrase) if word.text[:1].isalpha()]
    if not word_positions:
        return (*phrase, Word("and"))
    position = rng.choice(word_positions)
    prefix, word, suffix = phrase[:position], phrase[position], phrase[position + 1 :]
    if insert_letter:
        insert_index = rng.randrange(len(word.text))
        return (
            *prefix,
            Word(word.text[:insert_index] + rng.choice(ascii_lowercase) + word.text[insert_index:]),
            *suffix,
        )
    random_value = rng.random()
    if word.text in _FUNCTION_WORDS:
        return (*prefix, word, word, *suffix) if random_value < 0.2 else prefix + suffix
    if random_value < 0.2:
        return ()
    if random_value < 0.6 and position + 1 in word_positions and word.text.islower():
        return (*prefix, suffix[0], word, *suffix[1:])
    return prefix + suffix
