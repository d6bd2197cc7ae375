"""Reads zip archives, including XLSX and ODS files, within the limit on unpacked size."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from analysis.core.limits import MAX_UNITS, MAX_UNPACKED_BYTES, MAX_UPLOAD_BYTES
from analysis.errors import InputError
from analysis.formats.import_types import Source

_CORRUPTION_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)
_COMPRESSION_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def is_zip(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"PK\x05\x06"))


@contextmanager
def open_archive(content: bytes) -> Iterator[zipfile.ZipFile]:
    """Open a zip archive after checking its member count, unpacked size, encryption and compression.

    zipfile never returns more than a member's declared size, so the declared sizes are an upper bound.
    """
    if content.count(b"PK\x01\x02") > MAX_UNITS:
        raise InputError(f"The archive holds more than {MAX_UNITS:,} files, which is the limit.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_unpacked_size(sum(member.file_size for member in archive.infolist()))
            if any(member.flag_bits & 1 for member in archive.infolist()):
                raise InputError("The archive is protected by a password. Pack it again without one.")
            # zipfile decompresses other methods in unbounded chunks, regardless of the declared size.
            if any(member.compress_type not in _COMPRESSION_METHODS for member in archive.infolist()):
                raise InputError("The archive is packed by an unusual method. Pack it again as a plain zip.")
            yield archive
    except _CORRUPTION_ERRORS:
        raise InputError("The file is damaged or was cut short. Save or download it again.") from None


def check_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"Unpacked, this is larger than {MAX_UNPACKED_BYTES // 10**6} MB, which is the limit."
        )


def is_workbook(archive: zipfile.ZipFile) -> bool:
    names = archive.namelist()
    if "mimetype" in names:
        with archive.open("mimetype") as mimetype_file:
            return b"spreadsheet" in mimetype_file.read(100)
    return any(name.startswith("xl/workbook.") for name in names)


def extract_members(archive: zipfile.ZipFile) -> list[Source]:
    """Return all files in `archive`, except hidden files that operating systems add."""
    if {"mimetype", "[Content_Types].xml"} & set(archive.namelist()):
        raise InputError(
            "This is a word-processor document or a presentation, not a collation. "
            "Copy its table into a spreadsheet, or export the collation as TEI XML."
        )
    visible_members = [
        member
        for member in archive.infolist()
        if member.filename.rpartition("/")[2]
        and not any(part.startswith((".", "__MACOSX", "~$")) for part in PurePosixPath(member.filename).parts)
    ]
    for member in visible_members:
        if member.file_size > MAX_UPLOAD_BYTES:
            raise InputError(
                f"Unpacked, {member.filename} is larger than {MAX_UPLOAD_BYTES // 10**6} MB, "
                "which is the limit for one file."
            )
    return [Source(member.filename, read_member(archive, member)) for member in visible_members]


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo | str) -> bytes:
    """Read at most the declared size. `ZipFile.read` unpacks up to 1 GB before detecting a false size."""
    member = archive.getinfo(member) if isinstance(member, str) else member
    with archive.open(member) as file:
        return file.read(member.file_size + 1)
