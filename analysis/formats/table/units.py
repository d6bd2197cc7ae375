"""Builds units from the metadata columns of a table."""

from collections.abc import Mapping

from analysis.errors import InputError
from analysis.formats.cells import parse_weight
from analysis.formats.grid import Grid
from analysis.model.collation import Unit


def build_units_from_metadata(
    body: Grid, roles: Mapping[int, str], *, forward_fill: bool = False
) -> list[Unit]:
    """Build one unit, without readings, per row of `body`.

    `roles` maps column indices to heading roles. With `forward_fill`, a blank name repeats the previous
    one, as merged cells do.
    """

    def join_columns(role: str, separator: str = " ", fill_blanks: bool = False) -> list[str]:
        columns = [body.get_column(column) for column, column_role in roles.items() if column_role == role]
        for texts in columns if fill_blanks else ():
            for row in range(1, len(texts)):
                texts[row] = texts[row] or texts[row - 1]
        joined_texts = [separator.join(filter(None, texts)) for texts in zip(*columns, strict=True)]
        return joined_texts or [""] * len(body.ids)

    identifiers, meanings = (join_columns(role, fill_blanks=forward_fill) for role in ("id", "meaning"))
    # A line number is often given only for the first variant in the line.
    names = join_columns("unit", fill_blanks=forward_fill or "id" not in roles.values())
    sections, lemmas = join_columns("section", fill_blanks=True), join_columns("lemma")
    weights, types, notes = join_columns("weight"), join_columns("type", ";"), join_columns("note")
    units = []
    for row in range(len(body.ids)):
        location = body.format_row_location(row)
        weight = parse_weight(weights[row]) if weights[row] else 1.0
        if weight is None:
            raise InputError(f"“{weights[row]}” is not a weight. Write it like 1000 or 0.5.", place=location)
        name = meanings[row] or names[row]
        if name[:1].isdecimal() and sections[row] and not name.startswith(sections[row] + ":"):
            name = f"{sections[row]}:{name}"
        name = name or identifiers[row] or str(row + 1)
        units.append(
            Unit(
                name if forward_fill else identifiers[row] or name,
                name,
                (),
                lemma=lemmas[row] or None,
                section=sections[row],
                types=tuple(filter(None, map(str.strip, types[row].split(";")))),
                weight=weight,
                note=notes[row],
                place=location,
            )
        )
    return units
