"""Exceptions for problems that the user can correct."""


class InputError(Exception):
    """Invalid input, with the file and the location in it if known. Its message is shown to the user."""

    def __init__(self, cause: str, *, file: str = "", place: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.file = file
        self.place = place

    def __str__(self) -> str:
        location = ", ".join(part for part in (self.file, self.place) if part)
        return f"{location}: {self.cause}" if location else self.cause


class LimitError(InputError):
    """The input is valid, but the account has exceeded a quota."""
