"""The backup file format: a zip that is written sequentially, so that it can be streamed to a pipe.

The first member is the `BackupHeader` and the last is the `BackupIndex`. Between them, each batch of rows is
stored as TABLE/N.json (a list of columns) and TABLE/N.bin (the concatenated binary values).
"""

import hashlib
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from pydantic import AwareDatetime, BaseModel

from analysis.errors import InputError
from analysis.framework import reproduction
from stemmaweb.teams.archive import schema

FORMAT_VERSION = 1
HEADER_FILENAME, INDEX_FILENAME = "stemmarium-backup.json", "index.json"
# The offset of the first member's filename, which identifies a backup even if it is truncated.
_FIRST_FILENAME_OFFSET = 30
_COMPRESSION_SAMPLE_BYTES = 2**16


class VersionHeader(BaseModel):
    """The part of the header that no release may change."""

    format_version: int
    stemmarium: str


class BackupHeader(VersionHeader):
    made_at: AwareDatetime
    # The migrations applied to the source database, as (app label, name).
    migrations: list[tuple[str, str]]


class TableMetadata(BaseModel):
    columns: list[str]
    rows: int = 0
    batches: int = 0


class BackupIndex(BaseModel):
    tables: dict[str, TableMetadata] = {}
    sha256: dict[str, str] = {}


class Batch(NamedTuple):
    """Encoded rows. The field names are also the extensions of the zip members."""

    json: bytes
    bin: bytes


def _format_member_name(table_name: str, batch_index: int, extension: str) -> str:
    return f"{table_name}/{batch_index}.{extension}"


class BackupWriter:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.index = BackupIndex()

    def add_member(self, member_name: str, content: bytes) -> None:
        sample = content[:_COMPRESSION_SAMPLE_BYTES]
        # Results and archives are already compressed, and recompressing them is slow.
        is_compressible = len(zlib.compress(sample, 1)) < 0.9 * len(sample)
        self._archive.writestr(
            member_name, content, zipfile.ZIP_DEFLATED if is_compressible else zipfile.ZIP_STORED, 1
        )
        self.index.sha256[member_name] = hashlib.sha256(content).hexdigest()

    def add_batch(self, table_name: str, batch: Batch, row_count: int) -> None:
        table = self.index.tables[table_name]
        for extension, content in batch._asdict().items():
            self.add_member(_format_member_name(table_name, table.batches, extension), content)
        table.rows += row_count
        table.batches += 1


@contextmanager
def open_writer(file: IO[bytes], header: BackupHeader) -> Iterator[BackupWriter]:
    with zipfile.ZipFile(file, "w") as archive:
        writer = BackupWriter(archive)
        writer.add_member(HEADER_FILENAME, header.model_dump_json(indent=1).encode())
        yield writer
        writer.add_member(INDEX_FILENAME, writer.index.model_dump_json(indent=1).encode())


def build_newer_release_error(release: str) -> InputError:
    return InputError(f"This backup comes from a later Stemmarium ({release}). Install that, or a newer one.")


@contextmanager
def _translate_corruption_errors(location: str) -> Iterator[None]:
    try:
        yield
    # A corrupt zip directory can specify encryption, an unknown compression method or a negative offset.
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"The backup is damaged or cut short, in {location}. Try another copy.") from error


class BackupReader:
    def __init__(self, file: IO[bytes]) -> None:
        file.seek(_FIRST_FILENAME_OFFSET)
        if file.read(len(HEADER_FILENAME)) != HEADER_FILENAME.encode():
            raise InputError(_describe_unrecognized_file(file))
        with _translate_corruption_errors("its list of contents"):
            self._archive = zipfile.ZipFile(file)
            version = VersionHeader.model_validate_json(self._archive.read(HEADER_FILENAME))
            if version.format_version > FORMAT_VERSION:
                raise build_newer_release_error(version.stemmarium)
            self.index = BackupIndex.model_validate_json(self._archive.read(INDEX_FILENAME))
            self.header = BackupHeader.model_validate_json(self._read_verified_member(HEADER_FILENAME))

    def _read_verified_member(self, member_name: str) -> bytes:
        with _translate_corruption_errors(member_name):
            content = self._archive.read(member_name)
            if hashlib.sha256(content).hexdigest() != self.index.sha256[member_name]:
                raise ValueError("wrong checksum")
            return content

    def iter_batches(self, table_name: str) -> Iterator[Batch]:
        for batch_index in range(self.index.tables[table_name].batches):
            yield Batch(
                *(
                    self._read_verified_member(_format_member_name(table_name, batch_index, extension))
                    for extension in Batch._fields
                )
            )


def _describe_unrecognized_file(file: IO[bytes]) -> str:
    try:
        member_names = zipfile.ZipFile(file).namelist()
    except zipfile.BadZipFile:
        member_names = []
    if schema.MANIFEST_FILENAME in member_names:
        return "This is the archive of one tradition, not a backup. Sign in to the site and import it there."
    if reproduction.MANIFEST_FILENAME in member_names:
        return "This is the zip of one result, not a backup. `stemmarium reproduce` reads it."
    if not file.seek(0, 2):
        return "This is empty, so it is not a backup."
    return "This is not a file that `stemmarium backup` wrote, or its beginning is damaged."
