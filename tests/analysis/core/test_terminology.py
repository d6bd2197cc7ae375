import json
import re
from dataclasses import replace

import pytest

from analysis.framework.registry import find_analysis
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from tests.builders import build_collation

ROWS = {"A": "aaaaab", "B": "aaaaaa", "C": "bbbaaa", "D": "bbbbba", "E": "bbbbbb", "Reading": "a?????"}
LANGUAGE_MATRIX = apply_selection(replace(build_collation(ROWS), kind="languages"))
SETTINGS = {
    "bootstrap": {"replicates": 10},
    "jackknife": {"replicates": 10},
    "bremer": {},
    "score": {"stemma": "((A,C),(B,D),E);"},
}
TEXTUAL_TERM_PATTERN = re.compile(r"\b(witness|unit|reading)")


@pytest.mark.parametrize("name", [*SETTINGS, "agreement", "groups", "profile", "significance"])
def test_summary_terminology_follows_stored_kind(name):
    result = run_analysis(name, LANGUAGE_MATRIX, **SETTINGS.get(name, {}))
    assert not TEXTUAL_TERM_PATTERN.search(" ".join(result.format_summary()))
    legacy_result = type(result).model_validate_json(
        json.dumps(result.model_dump(mode="json", exclude={"kind"}))
    )
    assert TEXTUAL_TERM_PATTERN.search(" ".join(legacy_result.format_summary()))


@pytest.mark.parametrize("name", SETTINGS)
def test_translation_preserves_witness_names(name):
    analysis, result = find_analysis(name), run_analysis(name, LANGUAGE_MATRIX, **SETTINGS[name])
    assert "Reading" in " ".join(result.format_summary())
    assert not TEXTUAL_TERM_PATTERN.search(
        analysis.describe_methods(analysis.parameters(**SETTINGS[name]), result)
    )
