"""Collects the notices and questions that a reader produces."""

from collections.abc import Mapping
from typing import Literal, Self

from analysis.core.formatting import format_count, format_truncated_list
from analysis.core.text import replace_unstorable_characters
from analysis.errors import InputError
from analysis.formats.import_types import AmbiguousInputError, Answer, ImportResult, Notice, Question
from analysis.model.collation import Collation


class Report:
    """Notices and questions of one read. As a context manager, adds the questions to an `InputError`."""

    def __init__(self, answers: Mapping[str, str]) -> None:
        self.answers = answers
        self._locations_by_message: dict[str, list[str]] = {}
        self._questions: dict[str, Question] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> None:
        if type(error) is InputError and self._questions:
            raise AmbiguousInputError(error, tuple(self._questions.values())) from None

    def add_notice(self, message: str, *locations: str) -> None:
        """Add a notice. Identical messages are merged into one notice that lists all `locations`."""
        self._locations_by_message.setdefault(message, []).extend(locations)

    def ask_question(self, key: str, prompt: str, answers: Mapping[str, str], default_answer: str) -> str:
        """Record a question, and return the user's answer or else `default_answer`.

        `key` identifies the question in `self.answers`. `answers` maps each allowed value to its label.
        """
        selected_value = self.answers.get(key, default_answer)
        question = Question(key, prompt, tuple(Answer(*answer) for answer in answers.items()), selected_value)
        check_answer(question, selected_value)
        self._questions[key] = question
        return selected_value

    def require_answer(
        self, key: str, prompt: str, answers: Mapping[str, str], cause: str, location: str = ""
    ) -> str:
        """Like `ask_question`, but without a default: raise `InputError(cause)` if there is no answer."""
        if key not in self.answers:
            self._questions[key] = Question(key, prompt, tuple(map(Answer._make, answers.items())), "")
            raise InputError(cause, place=location)
        selected_value = self.ask_question(key, prompt, answers, "")
        self.set_question_effect(key, cause)
        return selected_value

    def set_question_effect(self, key: str, effect: str) -> None:
        if key in self._questions:
            self._questions[key] = self._questions[key]._replace(effect=effect)

    def ask_collation_kind(self, default_answer: str) -> Literal["text", "languages"]:
        answers = {"text": "Witnesses of a text", "languages": "Languages"}
        selected_value = self.ask_question("kind", "What does the file compare?", answers, default_answer)
        self.set_question_effect("kind", "This sets the wording of the pages. It changes no result.")
        return "languages" if selected_value == "languages" else "text"

    def build_result(self, collation: Collation, format_name: str) -> ImportResult:
        notices = tuple(
            Notice(sanitize_message(message), format_truncated_list(locations))
            for message, locations in self._locations_by_message.items()
        )
        return ImportResult(collation, format_name, notices, tuple(self._questions.values()))


def check_answer(question: Question, value: str) -> None:
    values = [answer.value for answer in question.answers]
    if values and value not in values:
        raise InputError(f"“{value}” is not an answer to “{question.key}”. Choose from: {', '.join(values)}.")


def build_witness_notices(collation: Collation) -> list[Notice]:
    """Return notices that list the undeclared sigla and the sigla read as other hands."""
    messages = []
    if sigla := [witness.siglum for witness in collation.witnesses if not witness.declared]:
        subject = format_count(len(sigla), "siglum is", "sigla are")
        messages.append(
            f"{subject} cited but not in the list of witnesses, and kept: {format_truncated_list(sigla, 50)}."
        )
    if sigla := [witness.siglum for witness in collation.witnesses if witness.layer]:
        messages.append(
            f"Read as other hands, which count only when selected: {format_truncated_list(sigla, 50)}."
        )
    return [Notice(message) for message in messages]


def sanitize_message(message: str) -> str:
    """Shorten `message` and replace unstorable characters, because it may quote arbitrary file content."""
    return replace_unstorable_characters(
        message if len(message) <= 3000 else f"{message[:1500]} … {message[-1000:]}"
    )
