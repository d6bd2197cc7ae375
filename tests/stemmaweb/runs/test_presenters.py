"""The table from analysis name to presenter."""

import pytest

from analysis.framework.registry import ANALYSIS_MODULES
from stemmaweb.runs.models import Run
from stemmaweb.runs.presenters import PRESENTER_LOADERS, Presenter, get_presenter


def test_presenter_table_matches_registry():
    assert PRESENTER_LOADERS.keys() == ANALYSIS_MODULES.keys()


@pytest.mark.parametrize("name", ANALYSIS_MODULES)
def test_presenter_loads(name):
    assert isinstance(get_presenter(Run(analysis_name=name)), Presenter)


def test_unknown_analysis_raises_key_error():
    with pytest.raises(KeyError):
        get_presenter(Run(analysis_name="unknown"))
