"""Maps the sigla cited in a file to collation columns."""

from collections.abc import Iterable

from analysis.core.limits import check_dimensions
from analysis.formats.tei.header import WitnessList
from analysis.model.collation import Witness
from analysis.model.hands import create_layer, resolve_witnesses
from analysis.model.sigla import CETERI_ABBREVIATIONS, get_siglum_sort_key

# ITSEE's pseudo-sigla for the editor and for the lemma, which each unit stores separately.
_RESERVED_SIGLA = frozenset({"editorial", "basetext"})


class WitnessColumns:
    def __init__(self, declarations: WitnessList, cited_sigla: set[str], is_native: bool) -> None:
        self.witnesses = list(declarations.witnesses)
        # The declared witnesses come first.
        self.declared_count = len(self.witnesses)
        self._column_by_siglum = {witness.siglum: column for column, witness in enumerate(self.witnesses)}
        unknown_sigla = cited_sigla - declarations.sigla.keys() - declarations.groups.keys()
        self.remainder_sigla = unknown_sigla & CETERI_ABBREVIATIONS
        undeclared_sigla = sorted(
            unknown_sigla - _RESERVED_SIGLA - CETERI_ABBREVIATIONS, key=get_siglum_sort_key
        )
        # A hand suffix may follow either an id or a siglum.
        witness_by_name = resolve_witnesses(undeclared_sigla, [*self._column_by_siglum, *declarations.sigla])
        if not is_native:
            self.witnesses = [
                declared_witness
                if declared_witness.hand
                else declared_witness._replace(manuscript=parsed_witness.manuscript, hand=parsed_witness.hand)
                for declared_witness in self.witnesses
                if (parsed_witness := witness_by_name[declared_witness.siglum])
            ]
        self._column_by_name = {
            name: self._column_by_siglum[siglum] for name, siglum in declarations.sigla.items()
        }
        self._renamed_sigla: set[str] = set()
        for name in undeclared_sigla:
            witness = witness_by_name[name]
            siglum = declarations.sigla.get(witness.siglum, witness.siglum)
            manuscript = declarations.sigla.get(witness.manuscript, witness.manuscript)
            self._column_by_name[name] = self._add_witness(
                witness._replace(siglum=siglum, manuscript=manuscript)
            )
            if siglum != name:
                self._renamed_sigla.add(name)
        # Main text column -> hand -> layer column.
        self.layers: dict[int, dict[str, int]] = {}
        for column, witness in enumerate(self.witnesses):
            if (main_column := self.find_column(witness.manuscript)) is not None and witness.hand:
                self.layers.setdefault(main_column, {})[witness.hand] = column
        self._groups = {
            name: [self._column_by_name[siglum] for siglum in members if not witness_by_name[siglum].hand]
            for name, members in declarations.groups.items()
            if name in cited_sigla
        }
        self.cited_columns = {
            self._column_by_name[name] for name in cited_sigla & self._column_by_name.keys()
        }
        self.cited_columns.update(*self._groups.values())
        self.cited_columns.update(
            main_column
            for main_column, hands in self.layers.items()
            if self.cited_columns & set(hands.values())
        )

    def _add_witness(self, witness: Witness) -> int:
        if witness.siglum not in self._column_by_siglum:
            check_dimensions(len(self.witnesses) + 1, 0)
            self._column_by_siglum[witness.siglum] = len(self.witnesses)
            self.witnesses.append(witness)
        return self._column_by_siglum[witness.siglum]

    def find_column(self, siglum: str) -> int | None:
        return self._column_by_siglum.get(siglum)

    def resolve_names(self, names: list[str], hand: str = "") -> list[int]:
        """Return the columns of the individual witnesses in `names`, or of their `hand` layers."""
        try:
            columns = list(map(self._column_by_name.__getitem__, names))
        except KeyError:
            columns = [self._column_by_name[name] for name in names if name in self._column_by_name]
        return self._resolve_layers(columns, hand) if hand else columns

    def resolve_groups(self, names: list[str], hand: str = "") -> list[list[int]]:
        """Return the member columns of each group in `names`."""
        if not self._groups:
            return []
        return [
            self._resolve_layers(self._groups[name], hand)
            for name in dict.fromkeys(names)
            if name in self._groups
        ]

    def list_spellings(self, names: list[str]) -> Iterable[tuple[str, str]]:
        """Return (siglum, cited name) for each name that differs from its siglum."""
        if not self._renamed_sigla or self._renamed_sigla.isdisjoint(names):
            return ()
        return [
            (self.witnesses[self._column_by_name[name]].siglum, name)
            for name in names
            if name in self._renamed_sigla
        ]

    def _resolve_layers(self, columns: list[int], hand: str) -> list[int]:
        return [self._resolve_layer(column, hand) if hand else column for column in columns]

    def _resolve_layer(self, main_column: int, hand: str) -> int:
        if self.witnesses[main_column].hand:
            return main_column
        layers = self.layers.setdefault(main_column, {})
        if hand not in layers:
            layers[hand] = self._add_witness(create_layer(self.witnesses[main_column].siglum, hand))
        return layers[hand]
