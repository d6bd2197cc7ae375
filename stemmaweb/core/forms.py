"""Forms derived from the library's `Options` classes."""

from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting

from analysis.core.options import Options
from analysis.core.terminology import Vocabulary
from analysis.errors import InputError
from analysis.framework.option_fields import OptionField, list_option_fields, read_document


class FormRenderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class OptionsForm[OptionsT: Options](forms.Form):
    """After `is_valid()`, `options` holds the validated values. A blank field means the default."""

    template_name = "forms/options.html"
    options: OptionsT

    def __init__(
        self,
        options_class: type[OptionsT],
        data: Any = None,
        *,
        current_options: OptionsT | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(data, **kwargs)
        self.options_class = options_class
        self.option_fields = list_option_fields(options_class)
        for field in self.option_fields:
            self.fields[field.name] = _build_form_field(
                field, getattr(current_options or options_class(), field.name)
            )
            if field.is_document:
                self.fields[f"{field.name}_file"] = forms.FileField(label="Or a file", required=False)

    def list_basic_fields(self) -> list[forms.BoundField]:
        return self._list_bound_fields(advanced=False)

    def list_advanced_fields(self) -> list[forms.BoundField]:
        return self._list_bound_fields(advanced=True)

    def _list_bound_fields(self, *, advanced: bool) -> list[forms.BoundField]:
        option_names = [field.name for field in self.option_fields if field.is_advanced == advanced]
        return [
            self[field_name]
            for name in option_names
            for field_name in (name, f"{name}_file")
            if field_name in self.fields
        ]

    def clean(self) -> dict[str, Any]:
        values = {}
        try:
            for field in self.option_fields:
                value = self.cleaned_data.get(field.name)
                if upload := self.cleaned_data.get(f"{field.name}_file"):
                    value = read_document(upload, upload.name)
                    # Browsers clear file inputs when a form is redisplayed, so copy the text to the textarea.
                    self.data = {**dict(self.data.items()), field.name: value}
                if value not in (None, ""):
                    values[field.name] = field.parse_value(value)
            self.options = self.options_class.from_values(values)
        except InputError as error:
            self.add_error(None, str(error))
        return self.cleaned_data


def apply_field_terminology(form: forms.Form, vocabulary: Vocabulary) -> None:
    """Translate the labels, help texts and choices of `form` from textual criticism to `vocabulary`."""
    for field in form.fields.values():
        field.label = field.label and vocabulary.translate_text(str(field.label))
        field.help_text = vocabulary.translate_text(str(field.help_text))
        if isinstance(field, forms.TypedChoiceField):
            field.choices = [
                (value, vocabulary.translate_text(label)) for value, label in field.widget.choices
            ]


def _build_form_field(field: OptionField, value: Any) -> forms.Field:
    field_kwargs: dict[str, Any] = {
        "label": field.title,
        "help_text": field.description,
        "initial": field.serialize_value(value),
        "required": False,
    }
    if field.is_document:
        field_kwargs["widget"] = forms.Textarea({"rows": 9, "spellcheck": "false"})
    if field.choices:
        blank_choices = [("", "none")] if field.default is None else []
        field_kwargs["coerce"] = field.value_type
        return forms.TypedChoiceField(choices=[*blank_choices, *field.choices.items()], **field_kwargs)
    field_class_by_type = {bool: forms.BooleanField, int: forms.IntegerField, float: forms.FloatField}
    return field_class_by_type.get(field.value_type, forms.CharField)(**field_kwargs)
