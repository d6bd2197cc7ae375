"""Query strings for relative links. For a named route, use `reverse(query=, fragment=)`."""

from functools import lru_cache
from urllib.parse import quote_plus

from django.http import QueryDict

# Tables repeat the same parameter names and sigla in hundreds of links.
_quote_cached = lru_cache(maxsize=16384)(quote_plus)


def encode_query(base: QueryDict | None = None, /, **changes: object) -> str:
    """URL-encode the parameters of `base` updated with `changes`. A value of None removes a parameter."""
    parameters = dict(base.lists() if base else ()) | {name: [value] for name, value in changes.items()}
    return "&".join(
        [
            f"{_quote_cached(name)}={_quote_cached(str(value))}"
            for name, values in parameters.items()
            for value in values
            if value is not None
        ]
    )


def build_query_string(base: QueryDict | None = None, /, **changes: object) -> str:
    """Return `encode_query(base, **changes)` prefixed with "?", or "" if there is nothing to add or remove.

    If `changes` removes every parameter of `base`, the result is "?": an empty link would keep them.
    """
    encoded_query = encode_query(base, **changes)
    return f"?{encoded_query}" if encoded_query or base else ""
