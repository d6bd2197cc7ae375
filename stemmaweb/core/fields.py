"""Custom model fields."""

import json
from typing import Any

from django.db import models


class ExactJSONField(models.JSONField):
    """JSON stored as text, so that it round-trips exactly on any database. Key lookups are unsupported.

    PostgreSQL's jsonb sorts keys, and converts 1e22 to an integer and -0.0 to 0.0. A permalink's content
    would then change when its site migrates from SQLite.
    """

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value, allow_nan=False)
