"""CLDF structure datasets and wordlists with cognates (https://cldf.clld.org)."""

import csv
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from analysis.core.formatting import format_count, format_truncated_list
from analysis.core.limits import check_dimensions
from analysis.core.progress import Monitor
from analysis.core.text import decode_text, normalize_text
from analysis.errors import InputError
from analysis.formats.cells import apply_reading_texts
from analysis.formats.format_detection import decode_file_prefix, is_binary_container
from analysis.formats.grid import detect_delimiter, iter_delimited_rows
from analysis.formats.import_types import ImportResult, Source
from analysis.formats.pivot import pivot_records
from analysis.formats.report import Report
from analysis.model.collation import Collation, MissingReason, Unit, Witness

_DEFAULT_FILENAMES = {
    "ValueTable": "values.csv",
    "FormTable": "forms.csv",
    "CognateTable": "cognates.csv",
    "CognatesetTable": "cognatesets.csv",
    "LanguageTable": "languages.csv",
    "ParameterTable": "parameters.csv",
    "CodeTable": "codes.csv",
}
_DEFAULT_COLUMN_TERMS = {
    "language_id": "languageReference",
    "parameter_id": "parameterReference",
    "code_id": "codeReference",
    "form_id": "formReference",
    "cognateset_id": "cognatesetReference",
    "segment_slice": "segmentSlice",
}
type Record = dict[str, str]


class Observation(NamedTuple):
    language: str
    parameter: str
    # Empty if the value is unknown.
    state: str
    wording: str


def _is_metadata(source: Source) -> bool:
    return (
        decode_file_prefix(source.content).startswith("{")
        and b"cldf.clld.org/v1.0/terms.rdf" in source.content
    )


def _detect_component(source: Source) -> str | None:
    """Infer the CLDF table type from the column headings, for datasets without metadata."""
    if is_binary_container(source.content):
        return None
    headings = set(
        re.findall(r"\w+", re.split(r"[\r\n]", decode_file_prefix(source.content), maxsplit=1)[0].lower())
    )
    if {"form_id", "cognateset_id"} <= headings:
        return "CognateTable"
    if {"language_id", "parameter_id"} <= headings:
        return "FormTable" if "form" in headings else "ValueTable"
    return None


def is_dataset(sources: Sequence[Source]) -> bool:
    return any(_is_metadata(source) or _detect_component(source) for source in sources)


class Dataset:
    """The tables of a CLDF dataset, located through its metadata or else by filename and headings."""

    def __init__(self, sources: Sequence[Source], report: Report) -> None:
        self.title = ""
        self._tables: dict[str, tuple[Source, dict[str, Any]]] = {}
        metadata_sources = sorted(
            filter(_is_metadata, sources), key=lambda candidate: (len(candidate.name), candidate.name)
        )
        if not metadata_sources:
            source_by_name = {PurePosixPath(source.name).name.lower(): source for source in sources}
            self._tables = {
                table_type: (source_by_name[name], {})
                for table_type, name in _DEFAULT_FILENAMES.items()
                if name in source_by_name
            }
            detected_tables = [
                (table_type, source) for source in sources if (table_type := _detect_component(source))
            ]
            if len(dict(detected_tables)) < len(detected_tables):
                raise InputError("These are tables of several CLDF datasets. Upload one dataset at a time.")
            self._tables |= {table_type: (source, {}) for table_type, source in detected_tables}
            return
        metadata = metadata_sources[0]
        if len(metadata_sources) > 1:
            metadata_by_name = {candidate.name: candidate for candidate in metadata_sources}
            metadata = metadata_by_name[
                report.ask_question(
                    "dataset", "Which dataset?", {name: name for name in metadata_by_name}, metadata.name
                )
            ]
            report.set_question_effect("dataset", "The other datasets are not read.")
        try:
            self._load_metadata(metadata, sources)
        except ValueError, TypeError, KeyError, AttributeError, RecursionError:
            raise InputError("The CLDF metadata is malformed or was cut short.", file=metadata.name) from None

    def _load_metadata(self, metadata: Source, sources: Sequence[Source]) -> None:
        document = json.loads(decode_text(metadata.content))
        self.title = normalize_text(str(document.get("dc:title") or ""))
        metadata_directory = PurePosixPath(metadata.name).parent
        # A file in the metadata's directory takes precedence over one of the same name elsewhere.
        source_by_name = {
            PurePosixPath(source.name).name: source
            for source in sorted(
                sources, key=lambda candidate: PurePosixPath(candidate.name).parent == metadata_directory
            )
        }
        for table in document["tables"]:
            table_type = str(table.get("dc:conformsTo")).rpartition("#")[2]
            source = source_by_name.get(PurePosixPath(table["url"]).name)
            if table_type in _DEFAULT_FILENAMES and source:
                columns = {
                    column["name"]: _parse_column(column, table) for column in table["tableSchema"]["columns"]
                }
                dialect = table.get("dialect") or document.get("dialect") or {}
                self._tables[table_type] = (
                    source,
                    {"columns": columns, "delimiter": dialect.get("delimiter", ",")},
                )
            elif table_type in ("ValueTable", "FormTable", "CognateTable"):
                raise InputError(
                    f"The dataset needs {table['url']} too. Upload all its files, or a zip of them."
                )

    def has_table(self, table_type: str) -> bool:
        return table_type in self._tables

    def get_separator(self, table_type: str, term: str) -> str | None:
        columns = self._tables[table_type][1].get("columns", {}).values()
        return next((separator for name, _, separator in columns if name == term), None)

    def iter_records(self, table_type: str, *required_terms: str) -> Iterator[Record]:
        """Yield rows keyed by CLDF term, or else by lowercase heading. Null values become empty strings."""
        if table_type not in self._tables:
            return
        source, description = self._tables[table_type]
        try:
            text = unicodedata.normalize("NFC", decode_text(source.content))
            rows = iter_delimited_rows(text, description.get("delimiter") or detect_delimiter(text) or ",")
            header = [heading.strip() for heading in next((row for row in rows if any(row)), [])]
            columns = [
                description.get("columns", {}).get(name) or _parse_column({"name": name}, {})
                for name in header
            ]
            terms = [term for term, _, _ in columns]
            if missing_terms := [term for term in required_terms if term not in terms]:
                raise InputError(
                    f"The {table_type} has no column for {format_truncated_list(missing_terms)}."
                )
            for row_number, row in enumerate(rows, start=2):
                cells = list(map(str.strip, row))
                if not any(cells):
                    continue
                if len(cells) < len(header) or any(cells[len(header) :]):
                    cause = (
                        f"This row has {format_count(len(row), 'cell')}, but the header has {len(header)}."
                    )
                    raise InputError(cause, place=f"row {row_number}")
                pairs = zip(columns, cells, strict=False)
                record = {term: "" if cell in null_values else cell for (term, null_values, _), cell in pairs}
                if empty_terms := [
                    term for term in required_terms if term.endswith(("id", "Reference")) and not record[term]
                ]:
                    raise InputError(f"This row has no {empty_terms[0]}.", place=f"row {row_number}")
                yield record
        except InputError as error:
            error.file = source.name
            raise
        except TypeError, ValueError, csv.Error:
            raise InputError(
                "The metadata gives a separator that is not one character.", file=source.name
            ) from None

    def read_names(self, table_type: str) -> dict[str, str]:
        return {
            record["id"]: normalize_text(record.get("name", ""))
            for record in self.iter_records(table_type, "id")
        }


def _parse_column(
    column: Mapping[str, Any], table: Mapping[str, Any]
) -> tuple[str, tuple[str, ...], str | None]:
    """Return the column's CLDF term, null values and list separator."""
    name = column["name"].lower()
    vocabulary, _, term = (column.get("propertyUrl") or "").partition("#")
    null_values = column.get("null", table.get("tableSchema", {}).get("null", table.get("null", ())))
    return (
        term if "cldf.clld.org" in vocabulary else _DEFAULT_COLUMN_TERMS.get(name, name),
        (null_values,) if isinstance(null_values, str) else tuple(null_values or ()),
        str(column.get("separator") or "") or None,
    )


def read_dataset(sources: Sequence[Source], answers: Mapping[str, str], monitor: Monitor) -> ImportResult:
    report = Report(answers)
    dataset = Dataset(sources, report)
    if dataset.has_table("ValueTable") and not dataset.has_table("CognateTable"):
        format_name, observations = "CLDF structure dataset", _iter_values(dataset)
    elif dataset.has_table("FormTable"):
        format_name, observations = "CLDF wordlist", _iter_cognates(dataset, report)
    else:
        raise InputError(
            "A CLDF dataset needs values.csv, or forms.csv with cognates.csv. Upload them together."
        )
    languages, parameters = dataset.read_names("LanguageTable"), dataset.read_names("ParameterTable")
    column_by_language: dict[str, int] = {}
    row_by_parameter: dict[str, int] = {}
    id_by_state: dict[str, int] = {}
    texts_by_parameter: dict[str, dict[str, str]] = {}
    records: list[int] = []
    for language, parameter, state, wording in observations:
        if language not in column_by_language or parameter not in row_by_parameter:
            column_by_language.setdefault(language, len(column_by_language))
            row_by_parameter.setdefault(parameter, len(row_by_parameter))
            check_dimensions(len(column_by_language), len(row_by_parameter))
        records += (
            row_by_parameter[parameter],
            column_by_language[language],
            id_by_state.setdefault(state, len(id_by_state)),
        )
        if wording:
            texts_by_parameter.setdefault(parameter, {}).setdefault(state, wording)
    for entity_type, label_by_id, index_by_id in (
        ("languages", languages, column_by_language),
        ("parameters", parameters, row_by_parameter),
    ):
        if unused_labels := [label or key for key, label in label_by_id.items() if key not in index_by_id]:
            report.add_notice(
                f"These {entity_type} have no data, and are left out: {format_truncated_list(unused_labels)}."
            )
    units = [Unit(key, parameters.get(key) or key, ()) for key in row_by_parameter]
    states = list(id_by_state)
    rows, columns, values = np.array(records, dtype=np.intp).reshape(-1, 3).T
    encoded_units, cells = pivot_records(
        units,
        len(column_by_language),
        (rows, columns, values),
        lambda state_id: states[state_id] or MissingReason.UNKNOWN,
        reason="polymorphic",
        uses_state_codes=True,
        monitor=monitor,
    )
    legends = (
        {state: normalize_text(text) for state, text in texts_by_parameter.get(key, {}).items()}
        for key in row_by_parameter
    )
    encoded_units = tuple(
        apply_reading_texts(unit, legend.get) for unit, legend in zip(encoded_units, legends, strict=True)
    )
    # Identifiers are often only numbers, so the siglum is the name, plus the identifier if not unique.
    labels = [languages.get(key) or normalize_text(key) for key in column_by_language]
    label_counts = Counter(labels)
    sigla = [
        label if label_counts[label] == 1 else f"{label} ({key})"
        for label, key in zip(labels, column_by_language, strict=True)
    ]
    collation = Collation(
        tuple(map(Witness, sigla)), encoded_units, cells, title=dataset.title, kind="languages"
    )
    return report.build_result(collation, format_name)


def _iter_values(dataset: Dataset) -> Iterator[Observation]:
    codes = dataset.read_names("CodeTable")
    separator = dataset.get_separator("ValueTable", "codeReference") or dataset.get_separator(
        "ValueTable", "value"
    )
    for record in dataset.iter_records("ValueTable", "languageReference", "parameterReference"):
        value, code = record.get("value", ""), record.get("codeReference", "")
        raw_value = code or ("" if value == "?" else normalize_text(value))
        for state in map(str.strip, raw_value.split(separator)) if separator else [raw_value]:
            wording = codes.get(state) or (value if code == state else "")
            yield Observation(record["languageReference"], record["parameterReference"], state, wording)


def _iter_cognates(dataset: Dataset, report: Report) -> Iterator[Observation]:
    """Yield meanings as units and cognate sets as readings. Synonyms make a language polymorphic."""
    judgements = list(dataset.iter_records("CognateTable", "formReference", "cognatesetReference"))
    doubtful_judgements = [
        judgement for judgement in judgements if judgement.get("doubt", "").lower() in ("true", "yes", "1")
    ]
    if doubtful_judgements:
        answers = {"keep": "Use them like the others", "drop": "Leave them out"}
        answer = report.ask_question(
            "doubt", "What of cognate judgements marked as doubtful?", answers, "keep"
        )
        verb = "used" if answer == "keep" else "left out"
        report.set_question_effect(
            "doubt", f"Doubtful judgements ({len(doubtful_judgements):,} of {len(judgements):,}) are {verb}."
        )
        if answer == "drop":
            dropped_ids = set(map(id, doubtful_judgements))
            judgements = [judgement for judgement in judgements if id(judgement) not in dropped_ids]
    if any(judgement.get("segmentSlice") for judgement in judgements):
        report.add_notice(
            "Some judgements concern part of a word. A form counts for every set that a part belongs to."
        )
    cognate_sets_by_form: dict[str, list[str]] = {}
    for judgement in judgements:
        cognate_sets_by_form.setdefault(judgement["formReference"], []).append(
            judgement["cognatesetReference"]
        )
    roots = {
        record["id"]: record.get("root_form") or record.get("name", "")
        for record in dataset.iter_records("CognatesetTable", "id")
    }
    separator = dataset.get_separator("FormTable", "parameterReference")
    unassigned_forms, has_judgements = [], False
    for form in dataset.iter_records("FormTable", "id", "languageReference", "parameterReference"):
        inline_cognacy = (
            ""
            if dataset.has_table("CognateTable")
            else form.get("cognatesetReference") or form.get("cognacy", "")
        )
        cognate_sets = cognate_sets_by_form.pop(form["id"], None) or re.findall(r"[^\s,;]+", inline_cognacy)
        has_judgements = has_judgements or bool(cognate_sets)
        if not cognate_sets:
            unassigned_forms.append(form["id"])
        for parameter in (
            form["parameterReference"].split(separator) if separator else [form["parameterReference"]]
        ):
            for state in cognate_sets or [""]:
                yield Observation(
                    form["languageReference"], parameter, state, roots.get(state) or form.get("form", "")
                )
    if not has_judgements:
        raise InputError(
            "This wordlist has no cognate judgements. If it has a cognates.csv, upload that with it."
        )
    if unassigned_forms:
        report.add_notice(
            f"Forms in no cognate set ({len(unassigned_forms):,}) count as missing.", *unassigned_forms
        )
    if cognate_sets_by_form:
        report.add_notice(
            "A cognate judgement names a form that the dataset lacks, and is not used.", *cognate_sets_by_form
        )
