"""The registry of all analyses."""

from importlib import import_module
from typing import Any

from analysis.framework.declaration import Analysis

MAX_SEED = 2**31 - 1

OTHER_TREES_HEADING = "Other tree methods"

# Heading -> name -> the module whose ANALYSIS declares it. Each is loaded only on demand.
ANALYSIS_SECTIONS = {
    "First steps": {
        "agreement": "analysis.agreement.tables",
        "groups": "analysis.agreement.groups",
        "parsimony": "analysis.trees.parsimony",
    },
    "More on agreement": {
        "profile": "analysis.agreement.profile",
        "significance": "analysis.agreement.significance",
    },
    "Testing a tree": {
        "bootstrap": "analysis.trees.parsimony.support.bootstrap",
        "jackknife": "analysis.trees.parsimony.support.jackknife",
        "bremer": "analysis.trees.parsimony.support.bremer",
        "score": "analysis.trees.proposed",
    },
    OTHER_TREES_HEADING: {
        "nj": "analysis.trees.distance.nj",
        "upgma": "analysis.trees.distance.upgma",
        "compatibility": "analysis.trees.compatibility",
        "bayesian": "analysis.trees.bayesian",
    },
    "The genealogical method": {
        "coherence": "analysis.coherence.pairs",
        "flow": "analysis.coherence.predominant_flow",
        "substemmata": "analysis.coherence.substemmata",
    },
    "Contamination and borrowing": {
        "exemplars": "analysis.contamination.exemplars",
        "conflicts": "analysis.contamination.conflicts",
        "neighbornet": "analysis.networks.neighbornet",
        "median": "analysis.networks.median",
    },
}
ANALYSIS_MODULES = {
    name: module for section in ANALYSIS_SECTIONS.values() for name, module in section.items()
}


def find_analysis(name: str) -> Analysis[Any, Any]:
    return import_module(ANALYSIS_MODULES[name]).ANALYSIS
