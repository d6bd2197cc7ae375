"""Query string building."""

import pytest
from django.http import QueryDict
from django.template.defaulttags import querystring

from stemmaweb.core.urls import build_query_string, encode_query


@pytest.mark.parametrize("query", ["", "a=1", "b=x&a=1&b=%CE%B1+%26/"])
@pytest.mark.parametrize("changes", [{}, {"a": None}, {"a": 2, "c": "𝔓 46&"}])
def test_encode_query_matches_querystring_tag(query, changes):
    assert "?" + encode_query(QueryDict(query), **changes) == querystring(None, QueryDict(query), **changes)


@pytest.mark.parametrize(("query", "expected"), [("", ""), ("a=1", "?"), ("a=1&b=2", "?b=2")])
def test_build_query_string_is_empty_only_without_parameters(query, expected):
    assert build_query_string(QueryDict(query), a=None) == expected
