"""Presenter of the global stemma: `witness` selects a substemma, and `own` gives ancestors to score."""

from typing import Any

import numpy as np

from analysis.coherence.evidence import SubstemmaScore, score_substemma
from analysis.coherence.relations import Relation, has_relation
from analysis.coherence.substemmata import COST_DESCRIPTIONS
from stemmaweb.runs.presenters import Presenter, ResultView
from stemmaweb.runs.presenters.genealogy import (
    build_common_context,
    build_diagram_context,
    build_diagram_downloads,
    build_passages_context,
    get_witness_column,
    load_unit_relations,
)

LEGEND_TEXT = (
    "Solid arrows come from the main ancestor, and dashed arrows from the others (contamination); "
    "a dotted line places a witness that has no ancestor beside its closest relative."
)
_CONTRIBUTION_TITLES = {
    "by_agreement": "Where {0} is explained by agreement with {1}",
    "by_descent": "Where {0} is explained by a prior reading of {1}",
    "alone": "Where only {1} explains {0}",
}


def _format_legend(view: ResultView) -> str:
    substemmata = view.result.substemmata.items()
    unproved_sigla = [
        siglum for siglum, substemma in substemmata if substemma.ancestors and not substemma.proved
    ]
    return (
        f"{LEGEND_TEXT} Not proved optimal: {', '.join(unproved_sigla)}." if unproved_sigla else LEGEND_TEXT
    )


def _get_custom_ancestors_text(view: ResultView) -> str:
    return ", ".join(view.query.getlist("own"))


def _parse_custom_ancestors(view: ResultView, siglum: str) -> tuple[list[str], str]:
    """Parse the `own` parameter into (sigla, error message).

    Commas, semicolons and spaces separate sigla, but a known siglum may itself contain spaces.
    """
    valid_sigla, input_sigla = view.result.sigla, []
    for token in _get_custom_ancestors_text(view).replace(";", ",").split(","):
        input_sigla += [token.strip()] if token.strip() in valid_sigla else token.split()
    if unknown_sigla := [input_siglum for input_siglum in input_sigla if input_siglum not in valid_sigla]:
        return [], f"This result has no witness “{unknown_sigla[0]}”."
    if siglum in input_sigla:
        return [], f"{siglum} cannot be its own ancestor."
    return list(dict.fromkeys(input_sigla)), ""


def _build_score_passages(
    view: ResultView, siglum: str, combination_score: SubstemmaScore
) -> dict[str, Any] | None:
    sigla, count_name = view.result.sigla, view.query.get("count", "")
    columns = [siglum, *(sigla[contribution.ancestor] for contribution in combination_score.contributions)]
    if count_name == "unexplained":
        return build_passages_context(
            view, f"Where {siglum} is unexplained", combination_score.unexplained_rows.tolist(), columns
        )
    if count_name == "agreements":
        rows = sorted(
            row
            for contribution in combination_score.contributions
            for row in contribution.agreement_rows.tolist()
        )
        return build_passages_context(view, f"Where {siglum} agrees with an ancestor", rows, columns)
    for contribution in combination_score.contributions:
        if count_name in _CONTRIBUTION_TITLES and sigla[contribution.ancestor] == view.query.get("other"):
            title = _CONTRIBUTION_TITLES[count_name].format(siglum, sigla[contribution.ancestor])
            explained_rows = {
                "by_agreement": contribution.agreement_rows,
                "by_descent": contribution.descent_rows,
                "alone": contribution.exclusive_rows,
            }[count_name]
            return build_passages_context(view, title, explained_rows.tolist(), columns)
    return None


def _build_witness_context(view: ResultView, siglum: str) -> dict[str, Any]:
    relations, witness = load_unit_relations(view.run), get_witness_column(view, siglum)
    substemma = view.result.substemmata[siglum]
    custom_ancestors, error_message = _parse_custom_ancestors(view, siglum)
    combination_score = score_substemma(
        relations,
        witness,
        [get_witness_column(view, other_siglum) for other_siglum in custom_ancestors or substemma.ancestors],
    )
    contribution_rows = []
    for contribution in combination_score.contributions:
        flags = relations.get_pair_flags(witness, contribution.ancestor)
        counts = {
            name: int(np.count_nonzero(has_relation(flags, Relation[name.upper()])))
            for name in ("prior", "posterior")
        }
        contribution_rows.append(
            {"siglum": view.result.sigla[contribution.ancestor], "contribution": contribution, **counts}
        )
    context = {
        "substemma": substemma,
        "cost_description": COST_DESCRIPTIONS[relations.rules.cost_criterion],
        "custom_ancestors": custom_ancestors,
        "custom_ancestors_text": _get_custom_ancestors_text(view),
        "error_message": error_message,
        "score": combination_score,
        "contribution_rows": contribution_rows,
        "descendants": [
            other_siglum
            for other_siglum, other_substemma in view.result.substemmata.items()
            if siglum in other_substemma.ancestors
        ],
    }
    passages_context = _build_score_passages(view, siglum, combination_score)
    return context | ({"passages": passages_context} if passages_context else {})


def _build_context(view: ResultView) -> dict[str, Any]:
    context = build_common_context(view) | build_diagram_context(view, view.result.stemma)
    if context["witness"]:
        return context | _build_witness_context(view, context["witness"])
    substemmata = view.result.substemmata.values()
    return context | {
        "contaminated_count": sum(len(substemma.ancestors) > 1 for substemma in substemmata),
        "incomplete_count": sum(bool(substemma.unexplained) for substemma in substemmata),
        "root_count": sum(not substemma.ancestors for substemma in substemmata),
    }


PRESENTER = Presenter(
    _build_context, build_diagram_downloads(lambda view: view.result.stemma, _format_legend)
)
