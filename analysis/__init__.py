"""Stemmarium's scientific methods as a plain library: read collations, run analyses, get immutable results.

    collation = analysis.read("collation.xml")
    outcome = analysis.run("parsimony", collation)

`analyses()` lists the available analyses, and `settings(name)` lists the settings of one.
"""

# Lazy because every command imports this package, and most need little of it.
lazy from analysis.api import (
    InputError,
    Outcome,
    ReadingWarning,
    Selection,
    analyses,
    example,
    read,
    run,
    settings,
    write,
)

__all__ = [
    "InputError",
    "Outcome",
    "ReadingWarning",
    "Selection",
    "analyses",
    "example",
    "read",
    "run",
    "settings",
    "write",
]


def __dir__() -> list[str]:
    return __all__
