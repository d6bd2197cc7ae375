"""Methods paragraphs and citations of results."""

from collections.abc import Sequence
from typing import NamedTuple

from django.utils.dateformat import format as format_date

from analysis.framework.option_fields import format_settings
from stemmaweb.runs.models import Run

_TEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_"}
    | {
        # BibTeX counts braces even after a backslash.
        "{": r"\textbraceleft{}",
        "}": r"\textbraceright{}",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
    }
)


class Citation(NamedTuple):
    text: str
    bibtex: str


def _format_software_name(run: Run) -> str:
    return f"Stemmarium {run.versions.get('stemmarium', '')}".strip()


def format_methods_paragraph(run: Run) -> str:
    revision, terminology = run.revision, run.revision.terminology
    settings_text = "; ".join(
        f"{title}: {value}" for title, value in format_settings(run.selection, changed_only=True)
    )
    selection_label = f"the selection “{run.selection_name}”" if run.selection_name else "a selection"
    selection_text = (
        f"{selection_label} ({settings_text or 'everything'})"
        if settings_text or run.selection_name
        else "the whole collation"
    )
    data_phrase = "The data, which are simulated," if revision.simulated else "The data"
    seed_text = f", with the random seed {run.seed}" if run.analysis.seeded else ""
    return (
        f"{run.methods} {data_phrase} were revision {revision.number} of “{run.tradition_name}”, using "
        f"{selection_text}: {run.witness_count:,} {terminology.witnesses} "
        f"and {run.unit_count:,} {terminology.units}. "
        f"The analysis was run in {_format_software_name(run)}{seed_text}."
    )


def build_run_citation(run: Run, url: str) -> Citation:
    """Build the citation of `run`. `url` must be percent-encoded, as `build_absolute_uri` returns it."""
    return _build_citation(f"{run}: {run.data_name}", run.analysis_name, run, url)


def build_comparison_citation(runs: Sequence[Run], url: str) -> Citation:
    """Build the citation of a comparison, dated by the latest of `runs`."""
    subject = f"Comparison of {len(runs)} trees" if len(runs) > 1 else "Fit of one tree"
    data_names = "; ".join(dict.fromkeys(run.data_name for run in runs))
    return _build_citation(
        f"{subject}: {data_names}", "comparison", max(runs, key=lambda run: run.created_at), url
    )


def _build_citation(title: str, kind: str, run: Run, url: str) -> Citation:
    title = " ".join(title.split())
    provenance = f"Computed with {_format_software_name(run)}, {format_date(run.created_at, 'j F Y')}"
    fields = {
        # The inner braces stop BibTeX from lowercasing sigla and names.
        "title": f"{{{title.translate(_TEX_ESCAPES)}}}",
        "key": "Stemmarium",
        "year": run.created_at.year,
        "howpublished": provenance.translate(_TEX_ESCAPES),
        "url": url,
    }
    field_lines = "".join(f"  {field} = {{{value}}},\n" for field, value in fields.items())
    citation_key = f"stemmarium-{kind}-{run.created_at:%Y%m%d%H%M%S}"
    return Citation(f"“{title}”. {provenance}. {url}", f"@misc{{{citation_key},\n{field_lines}}}")
