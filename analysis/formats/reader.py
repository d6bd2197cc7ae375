"""Reads one or more files of any supported format, or a zip of them, as one collation."""

import gc
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path, PurePosixPath

from analysis.core.formatting import format_truncated_list
from analysis.core.limits import check_dimensions, check_upload_size
from analysis.core.progress import Monitor, ignore_progress
from analysis.core.text import normalize_text, replace_unstorable_characters
from analysis.errors import InputError
from analysis.formats import archive, cldf
from analysis.formats.format_detection import NotACollationError, detect_reader_module
from analysis.formats.import_types import CrossFileContext, ImportResult, Notice, Question, Source
from analysis.formats.merge import merge_collations
from analysis.formats.report import build_witness_notices, check_answer, sanitize_message
from analysis.model.collation import Collation
from analysis.model.sigla import get_siglum_sort_key
lazy from analysis.formats import tei

# Questions that may not be asked, depending on the answer to another question.
_CONDITIONAL_QUESTION_KEYS = {
    "base",
    "binary",
    "blank",
    "case",
    "cells",
    "commands",
    "deleted",
    "excluded",
    "ordered",
    "search",
    "spelling",
    "marks",
    "doubt",
    "families",
    "kind",
    "layout",
    "letters",
    "rows",
    "uncited",
    "unnamed",
}
_AUXILIARY_FILE_PATTERN = re.compile(
    r"(?i)(readme|licen[cs]e|copying|thumbs\.db|desktop\.ini).*|.*\.(md|bib|dtd|xsd|rng|xslt?|css|html?|docx?|odt)"
)


def read_files(paths: Sequence[str | Path], answers: Mapping[str, str] | None = None) -> ImportResult:
    return read_sources(load_sources(paths), answers)


def load_sources(paths: Sequence[str | Path]) -> list[Source]:
    try:
        check_upload_size(sum(Path(path).stat().st_size for path in paths))
        return [
            Source(replace_unstorable_characters(Path(path).name), Path(path).read_bytes()) for path in paths
        ]
    except OSError as error:
        raise InputError(f"{error.strerror}.", file=str(error.filename)) from None
    except InputError as error:
        raise InputError(
            error.cause, file=format_truncated_list((Path(path).name for path in paths), 3)
        ) from None


@contextmanager
def disable_garbage_collection() -> Iterator[None]:
    """Disable the cyclic GC, which takes 20% of a read that creates many objects and no garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@disable_garbage_collection()
def read_sources(
    sources: Sequence[Source], answers: Mapping[str, str] | None = None, monitor: Monitor = ignore_progress
) -> ImportResult:
    """Read `sources` as one collation.

    Args:
        sources: Uploaded files. Zip archives are unpacked.
        answers: Maps `Question.key` to the selected `Answer.value`. Other questions use their defaults.
        monitor: Progress callback.
    """
    answers = answers or {}
    if not sources:
        raise InputError("No file was given.")
    with add_filename_to_errors(format_truncated_list((source.name for source in sources), 3)):
        check_upload_size(sum(len(source.content) for source in sources))
        files, extracted_names = _unpack_archives(sources)
        if cldf.is_dataset(files):
            import_result = cldf.read_dataset(files, answers, monitor)
        else:
            import_result = _read_and_merge_files(files, extracted_names, answers, monitor)
        _check_witnesses(import_result.collation)
        return _validate_answers(import_result, answers)


def _check_witnesses(collation: Collation) -> None:
    check_dimensions(len(collation.witnesses), len(collation.units))
    if not all(map(normalize_text, collation.sigla)):
        raise InputError("The siglum of a witness is empty, or holds only invisible characters.")
    if duplicate_sigla := [siglum for siglum, count in Counter(collation.sigla).items() if count > 1]:
        raise InputError(f"Two witnesses have the siglum “{duplicate_sigla[0]}”.")


@contextmanager
def add_filename_to_errors(filename: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.file, error.cause = error.file or filename, sanitize_message(error.cause)
        raise


def _unpack_archives(sources: Sequence[Source]) -> tuple[list[Source], set[str]]:
    """Return the unpacked files, and the names of those that were extracted from an archive."""
    files: list[Source] = []
    extracted_names: set[str] = set()
    unpacked_size = 0
    # The list grows during iteration to open nested archives, because CLDF zips its larger tables.
    pending_sources = [(source, 0) for source in sources]
    for source, depth in pending_sources:
        if not archive.is_zip(source.content):
            files.append(source)
            continue
        with add_filename_to_errors(source.name), archive.open_archive(source.content) as zip_file:
            unpacked_size += sum(member.file_size for member in zip_file.infolist())
            archive.check_unpacked_size(unpacked_size)
            if archive.is_workbook(zip_file) or (depth and _AUXILIARY_FILE_PATTERN.fullmatch(source.name)):
                files.append(source)
                continue
            if depth > 1:
                raise InputError("This archive is inside two others. Unpack it first.")
            members = archive.extract_members(zip_file)
            extracted_names.update(member.name for member in members)
            pending_sources.extend((member, depth + 1) for member in members)
    return files, extracted_names


def _read_and_merge_files(
    files: Sequence[Source], extracted_names: set[str], answers: Mapping[str, str], monitor: Monitor
) -> ImportResult:
    parts: list[tuple[Source, ImportResult]] = []
    notices: list[Notice] = []
    filename_by_content: dict[bytes, str] = {}
    sigla: set[str] = set()
    unit_count = 0
    for index, source in enumerate(files):
        if source.name in extracted_names and _AUXILIARY_FILE_PATTERN.fullmatch(
            PurePosixPath(source.name).name
        ):
            notices.append(Notice("This file is no collation, and is not read.", source.name))
            continue
        if source.content in filename_by_content:
            notices.append(
                Notice(
                    f"This is a copy of {filename_by_content[source.content]}, and is not read.", source.name
                )
            )
            continue
        try:
            with add_filename_to_errors(source.name):
                reader = import_module(f"analysis.formats.{detect_reader_module(source.content)}")
                part = reader.read(source, answers, _scale_progress(monitor, index, len(files)))
        except NotACollationError:
            if source.name not in extracted_names:
                raise
            notices.append(Notice("This file is no collation, and is not read.", source.name))
            continue
        filename_by_content[source.content] = source.name
        parts.append((source, part))
        sigla.update(witness.siglum for witness in part.collation.witnesses if not witness.layer)
        unit_count += len(part.collation.units)
        check_dimensions(len(sigla), unit_count)
    if not parts:
        raise InputError("The archive holds no collation.")
    import_result = parts[0][1]
    if len(parts) > 1:
        import_result = _merge_results(_reread_with_context(_sort_parts(parts), answers, monitor))
    return replace(import_result, notices=(*_group_notices(notices), *import_result.notices))


def _scale_progress(monitor: Monitor, index: int, file_count: int) -> Monitor:
    def report_progress(fraction: float, *, best: float | None = None, note: str = "") -> None:
        monitor((index + fraction) / file_count, best=best, note=note)

    report_progress(0)
    return report_progress


def _sort_parts(parts: list[tuple[Source, ImportResult]]) -> list[tuple[Source, ImportResult]]:
    """Sort into text order: by first unit reference if the references are comparable, else by filename."""
    first_unit_names = [part.collation.units[0].name for _, part in parts]
    keys = [key for _, part in parts for key in part.collation.row_by_key]
    # The files share one numbering of units or lines, such as 1 to 9 and 10 to 20.
    has_continuous_numbering = (
        len(set(keys)) == len(keys)
        and len({re.sub(r"\d+", "1", unit_name) for unit_name in first_unit_names}) == 1
    )
    sort_by_reference = len(set(first_unit_names)) == len(first_unit_names) and (
        has_continuous_numbering
        or all(re.search(r"\d\D+\d", unit_name[:200]) for unit_name in first_unit_names)
    )
    names = (
        first_unit_names if sort_by_reference else [re.sub(r"\.\w+$", "", source.name) for source, _ in parts]
    )
    sort_keys = [get_siglum_sort_key(name.casefold())[1] for name in names]
    return [parts[index] for index in sorted(range(len(parts)), key=sort_keys.__getitem__)]


def _reread_with_context(
    parts: list[tuple[Source, ImportResult]], answers: Mapping[str, str], monitor: Monitor
) -> list[tuple[str, ImportResult]]:
    """Read a TEI file again if witnesses or lacunae in the other files change its interpretation."""
    hands = {witness.siglum for _, part in parts for witness in part.collation.witnesses if witness.hand}
    sigla = frozenset(siglum for _, part in parts for siglum in part.collation.sigla) - hands
    # Iterate in reverse, so that each witness's first marker determines its initial state.
    absence_by_siglum = {
        siglum: at_start
        for _, part in reversed(parts)
        if part.boundaries
        for siglum, (at_start, _) in part.boundaries.absence_by_siglum.items()
    }
    named_results = []
    for source, part in parts:
        final_result = part
        if boundaries := part.boundaries:
            absent_sigla = frozenset(
                filter(absence_by_siglum.get, absence_by_siglum) if boundaries.is_negative else ()
            )
            file_context = CrossFileContext(
                sigla if boundaries.is_negative else sigla & boundaries.cited_sigla, absent_sigla
            )
            absence_by_siglum |= {
                siglum: at_end for siglum, (_, at_end) in boundaries.absence_by_siglum.items()
            }
            if absent_sigla or not file_context.sigla.issubset(part.collation.sigla):
                monitor(1)
                with add_filename_to_errors(source.name):
                    final_result = tei.read(source, answers, file_context=file_context)
        named_results.append((source.name, final_result))
    return named_results


def _merge_results(parts: list[tuple[str, ImportResult]]) -> ImportResult:
    collations = [part.collation for _, part in parts]
    notices = [
        Notice(
            f"{len(parts):,} files are joined in this order: "
            f"{format_truncated_list(name for name, _ in parts)}."
        )
    ]
    if (
        max(
            Counter(key for file_collation in collations for key in file_collation.row_by_key).values(),
            default=0,
        )
        > 1
    ):
        notices.append(
            Notice("Several files have units of the same name, so each name begins with its file's.")
        )
        collations = [_prefix_unit_names(part.collation, PurePosixPath(name).stem) for name, part in parts]
    collation = merge_collations(collations)
    file_counts = Counter(siglum for file_collation in collations for siglum in file_collation.sigla)
    if partial_sigla := [
        witness.siglum
        for witness in collation.witnesses
        if file_counts[witness.siglum] < len(parts) and not witness.layer
    ]:
        notices.append(
            Notice(
                "Not in every file, and so missing from the units of the others: "
                f"{format_truncated_list(partial_sigla)}."
            )
        )
    questions: dict[str, Question] = {}
    notices += build_witness_notices(collation)
    for name, part in parts:
        merged_notices = build_witness_notices(part.collation)
        notices += [
            Notice(notice.message, f"{name}, {notice.place}" if notice.place else name)
            for notice in part.notices
            if notice not in merged_notices
        ]
        for question in part.questions:
            if question.key not in questions:
                questions[question.key] = question._replace(effect=f"In {name}: {question.effect}")
            elif question.chosen != questions[question.key].chosen:
                notices.append(Notice(f"Here “{question.key}” is taken to be “{question.chosen}”.", name))
    formats = ", ".join(dict.fromkeys(part.format for _, part in parts))
    return ImportResult(collation, formats, _group_notices(notices), tuple(questions.values()))


def _prefix_unit_names(collation: Collation, prefix: str) -> Collation:
    units = (
        unit._replace(
            key=f"{prefix}:{unit.key}", name=f"{prefix} {unit.name}", section=unit.section or prefix
        )
        for unit in collation.units
    )
    return replace(collation, units=tuple(units))


def _group_notices(notices: Sequence[Notice]) -> tuple[Notice, ...]:
    locations_by_message: dict[str, list[str]] = {}
    for notice in notices:
        locations_by_message.setdefault(notice.message, []).append(notice.place)
    return tuple(
        Notice(message, format_truncated_list(filter(None, locations), 4))
        for message, locations in locations_by_message.items()
    )


def _validate_answers(import_result: ImportResult, answers: Mapping[str, str]) -> ImportResult:
    question_by_key = {question.key: question for question in import_result.questions}
    notices = list(import_result.notices)
    for key, value in answers.items():
        if key in question_by_key:
            check_answer(question_by_key[key], value)
        elif key in _CONDITIONAL_QUESTION_KEYS:
            notices.append(Notice(f"The question “{key}” does not arise, so its answer changes nothing."))
        else:
            raise InputError(
                f"There is no question “{key}”. The questions are: {', '.join(question_by_key) or 'none'}."
            )
    return replace(import_result, notices=tuple(notices))
