"""Finds the models and rows that belong to a tradition by following foreign keys."""

from functools import cache, reduce
from graphlib import TopologicalSorter
from operator import or_
from typing import Any

from django.apps import apps
from django.db.models import ForeignKey, Model, Q, QuerySet

from stemmaweb.traditions.models import Tradition


def list_foreign_keys(model: type[Model]) -> list[Any]:
    return [field for field in model._meta.concrete_fields if isinstance(field, ForeignKey)]


@cache
def list_related_models() -> tuple[type[Model], ...]:
    """Return Tradition and all models that refer to it, directly or indirectly, in topological order."""
    dependencies_by_model = {
        model: {field.related_model for field in list_foreign_keys(model)} - {model}
        for model in apps.get_models(include_auto_created=True)
    }
    related_models: list[type[Model]] = []
    for model in TopologicalSorter(dependencies_by_model).static_order():
        if model is Tradition or dependencies_by_model[model].intersection(related_models):
            related_models.append(model)
    return tuple(related_models)


def filter_tradition_rows(model: type[Model], tradition: Tradition) -> QuerySet[Any]:
    if model is Tradition:
        return Tradition.objects.filter(pk=tradition.pk)
    foreign_keys = [
        field
        for field in list_foreign_keys(model)
        if field.related_model in set(list_related_models()) - {model}
    ]
    foreign_keys = [field for field in foreign_keys if not field.null][:1] or foreign_keys
    conditions = (
        Q(**{f"{field.name}__in": filter_tradition_rows(field.related_model, tradition)})
        for field in foreign_keys
    )
    return model._base_manager.filter(reduce(or_, conditions))
