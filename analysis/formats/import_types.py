"""Input and result types shared by all readers."""

from dataclasses import dataclass
from typing import NamedTuple

from analysis.errors import InputError
from analysis.model.collation import Collation


class Source(NamedTuple):
    name: str
    content: bytes


class Notice(NamedTuple):
    """A message for the editor about how a file was read."""

    message: str
    place: str = ""

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class Answer(NamedTuple):
    value: str
    label: str


class Question(NamedTuple):
    """An ambiguity in the file, and the answer that was used to read it."""

    key: str
    prompt: str
    # Empty if the answer is free text.
    answers: tuple[Answer, ...]
    chosen: str
    # One sentence describing the effect of `chosen` on this file.
    effect: str = ""


class AmbiguousInputError(InputError):
    """A read error that different answers to `questions` might resolve."""

    def __init__(self, error: InputError, questions: tuple[Question, ...]) -> None:
        super().__init__(error.cause, file=error.file, place=error.place)
        self.questions = questions


class FileBoundaries(NamedTuple):
    """State of one apparatus file that affects the preceding and following files."""

    # Whether the file assigns a reading to witnesses that it does not cite.
    is_negative: bool
    # For each witness with extent markers: (absent at the start of the file, absent at its end).
    absence_by_siglum: dict[str, tuple[bool, bool]]
    # All cited sigla, including those cited only as lacunose.
    cited_sigla: frozenset[str]


class CrossFileContext(NamedTuple):
    """Witnesses and initial lacunae that the other files of an apparatus imply for one file."""

    sigla: frozenset[str] = frozenset()
    absent_sigla: frozenset[str] = frozenset()


@dataclass(frozen=True)
class ImportResult:
    collation: Collation
    # Display name, such as "TEI parallel segmentation".
    format: str
    notices: tuple[Notice, ...] = ()
    questions: tuple[Question, ...] = ()
    boundaries: FileBoundaries | None = None
