"""Size limits for input."""

from analysis.errors import InputError

MAX_UPLOAD_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_WITNESSES = 2_000
MAX_UNITS = 100_000
MAX_CELLS = 20_000_000


def check_dimensions(witness_count: int, unit_count: int) -> None:
    """Raise InputError if a count exceeds its limit. Readers call this early, before the expensive work."""
    for count, limit, noun in (
        (witness_count, MAX_WITNESSES, "witnesses"),
        (unit_count, MAX_UNITS, "variation units"),
        (witness_count * unit_count, MAX_CELLS, "cells (witnesses × units)"),
    ):
        if count > limit:
            raise InputError(
                f"The collation has more than {limit:,} {noun}, which is the limit. Divide it into parts."
            )


def check_upload_size(byte_count: int) -> None:
    if byte_count > MAX_UPLOAD_BYTES:
        raise InputError(f"The upload is larger than {MAX_UPLOAD_BYTES // 1_000_000} MB, which is the limit.")
