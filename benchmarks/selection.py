"""Time selections and searches on a simulated tradition, in milliseconds of CPU time."""

import argparse
import gc
import time
import timeit

from analysis.formats.reader import read_files
from analysis.model import search
from analysis.model.apparatus import build_entries
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="A collation, such as `stemmarium simulate` writes.")
    collation = read_files([parser.parse_args().file], {}).collation
    selections = {
        "default": Selection(),
        "half the witnesses, half the text": Selection(
            witnesses=collation.sigla[::2], to_unit=collation.units[len(collation.units) // 2].key
        ),
        "fold and drop": Selection(fold=("defective", "orthographic"), drop=("ambiguous",)),
        "ignore case, accents and punctuation": Selection(
            ignore_case=True, ignore_accents=True, ignore_punctuation=True
        ),
        "gaps as unique states": Selection(gaps="unique"),
    }
    matrix = apply_selection(collation, search.build_search_selection(collation))
    tasks = {
        **{
            name: lambda selection=selection: apply_selection(collation, selection)
            for name, selection in selections.items()
        },
        "select and count": lambda: apply_selection(collation).count_unit_classes(),
        "search by text": lambda: search.match_text(collation, "and"),
        "singular readings": lambda: search.match_agreement(matrix, collation.sigla[:1], exclusive=True),
        "40 entries": lambda: build_entries(collation, range(min(40, len(collation.units)))),
    }
    for name, task in tasks.items():
        first_duration, *warm_durations = timeit.repeat(
            task, gc.enable, time.process_time, repeat=6, number=1
        )
        print(f"{name:40} first {1000 * first_duration:6.1f}   later {1000 * sorted(warm_durations)[2]:6.1f}")


if __name__ == "__main__":
    main()
