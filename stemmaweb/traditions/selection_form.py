"""The selection form, with checkboxes for the values that occur in the collation."""

from collections.abc import Collection
from typing import Any

from django import forms

from analysis.core.terminology import VOCABULARIES
from analysis.model.collation import Collation
from analysis.model.matrix import list_reading_types
from analysis.model.selection import Selection
from analysis.model.sigla import get_siglum_sort_key
from analysis.model.unit_filter import list_unit_types
from stemmaweb.core.cache import memoize_weakly
from stemmaweb.core.forms import OptionsForm, apply_field_terminology
from stemmaweb.traditions.models import SavedSelection


class NameForm(forms.ModelForm):
    class Meta:
        model = SavedSelection
        fields = ["name"]

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if self.instance.tradition.selections.filter(name=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("Another selection has this name.")
        return name


@memoize_weakly
def _list_field_choices(collation: Collation) -> dict[str, Collection[str]]:
    readings, unit_type_choices = (
        (reading for unit in collation.units for reading in unit.readings),
        list_unit_types(collation),
    )
    return {
        "witnesses": collation.sigla,
        "fold": {reading_type for reading in readings if reading.parent for reading_type in reading.types},
        "drop": list_reading_types(collation),
        "unit_types": unit_type_choices,
        "exclude_unit_types": unit_type_choices,
    }


class SelectionForm(OptionsForm[Selection]):
    def __init__(self, collation: Collation, data: Any, current_selection: Selection) -> None:
        super().__init__(Selection, data, current_options=current_selection)
        choices_by_field = _list_field_choices(collation)
        for name, choices in choices_by_field.items():
            text_field, selected_values = self.fields[name], getattr(current_selection, name)
            # Include selected values that no longer occur in the collation, so that they can be unchecked.
            self.fields[name] = forms.MultipleChoiceField(
                choices=[
                    (choice, choice)
                    for choice in sorted({*choices, *selected_values}, key=get_siglum_sort_key)
                ],
                widget=forms.CheckboxSelectMultiple(attrs={"class": "ticks"}),
                initial=list(selected_values),
                label=text_field.label,
                help_text=text_field.help_text,
                required=False,
            )
        for name in ("from_unit", "to_unit"):
            self.fields[name].widget.attrs["list"] = "unit-suggestions"
        apply_field_terminology(self, VOCABULARIES[collation.kind])
        self.layer_sigla = {witness.siglum for witness in collation.witnesses if witness.layer}
        self.has_hands = any(witness.hand for witness in collation.witnesses)
        self.has_undeclared = not all(witness.declared for witness in collation.witnesses)
        self.has_polymorphism = "polymorphic" in choices_by_field["drop"]
