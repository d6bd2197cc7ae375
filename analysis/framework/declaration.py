"""Types for declaring an analysis. Its form, command and methods paragraph derive from the declaration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from analysis.core.options import FrozenModel, Options
from analysis.core.progress import Monitor
from analysis.core.table import Table
from analysis.core.terminology import VOCABULARIES, Vocabulary
from analysis.model.matrix import Matrix

Json = dict[str, Any]

COMPILING_MESSAGE = "Compiling this method for your computer. The first time, that takes about a minute."


class Result(FrozenModel):
    """A permanently stored result. Changing fields requires a new `format_version` and a data migration."""

    format_version: ClassVar[int] = 1

    def format_summary(self) -> list[str]:
        """Return a few plain sentences that state what the result shows and what it does not."""
        raise NotImplementedError

    def to_table(self) -> Table:
        """Return the table that `--csv` writes."""
        raise NotImplementedError

    def build_report(self) -> list[str | Table]:
        """Return the text and tables that the command prints below the summary."""
        return [self.to_table()]

    def as_json(self) -> Json:
        """Return the data that `--json` writes."""
        return self.model_dump(mode="json")


class TerminologyResult(Result):
    """A result whose text uses linguistic terms if the collation is one of languages."""

    # The collation's kind, which selects the vocabulary.
    kind: str = "text"

    @property
    def vocabulary(self) -> Vocabulary:
        return VOCABULARIES[self.kind]

    def translate_sentences(self, *sentences: str) -> list[str]:
        """Translate `sentences` into the vocabulary. They must not contain user text, which would change."""
        return [self.vocabulary.translate_text(sentence) for sentence in sentences]


@dataclass(frozen=True, eq=False)
class Problem[P: Options]:
    matrix: Matrix
    parameters: P
    seed: int


class Round(NamedTuple):
    """Parts that may run concurrently in any process, and the overall progress (0 to 1) after them."""

    parts: Sequence[Json]
    progress: float


@dataclass(frozen=True)
class Partitioning[P: Options]:
    """Divides a long analysis into seeded parts.

    `plan_round` receives the outcomes of all parts so far, in planning order, and returns the next round,
    or None when the analysis is complete. It does not receive the worker count, so the result cannot depend
    on it. Parts and outcomes are JSON. A part should take at most a few seconds, because short jobs wait
    for a running part to finish.
    """

    plan_round: Callable[[Problem[P], Sequence[Json]], Round | None]
    run_part: Callable[[Problem[P], Json, Monitor], Json]
    # Whether `plan_round` ignores the parts of the round after this outcome, so they can be cancelled.
    ends_round: Callable[[Json], bool] = lambda outcome: False


@dataclass(frozen=True)
class Analysis[P: Options, R: Result]:
    """The declaration of an analysis. Web processes load its module, so import kernels lazily there."""

    name: str
    title: str
    # The editor's question that it answers, in one sentence.
    purpose: str
    parameters: type[P]
    result: type[R]
    # Builds the result, from the outcomes of the parts if the analysis is partitioned.
    build_result: Callable[[Problem[P], Sequence[Json], Monitor], R]
    # Returns the methods paragraph, ready for publication.
    describe_methods: Callable[[P, R], str]
    partitioning: Partitioning[P] | None = None
    # Raises InputError, quickly and without kernels, when the analysis cannot run on this input.
    check_problem: Callable[[Problem[P]], None] | None = None
    # Compiles or loads every kernel that the analysis uses.
    warm_up: Callable[[], None] | None = None
    seeded: bool = False
    # For a command that also accepts its own file format: builds the result from the file's content, the
    # --choose answers (removing those it uses), the parameters and the seed. Returns None for a collation.
    from_file: Callable[[bytes, dict[str, str], P, int, Monitor], R | None] | None = None
