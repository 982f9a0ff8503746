"""A bundle's ZIP file, in memory. Nothing is ever unpacked to disk."""

from collections.abc import Mapping
from io import BytesIO
from uuid import uuid4
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from engross.schemas.errors import LimitExceeded, VerificationFailed

MAX_BYTES = 512 * 1024 * 1024
"""Packed or unpacked."""
MAX_FILES = 2000
MAX_EXPANSION = 20
"""How many times its own size an archive may unpack to, beyond `FREE_EXPANSION_BYTES`."""
FREE_EXPANSION_BYTES = 64 * 1024 * 1024

_DIRECTORY_RECORD = b"PK\x01\x02"
_ALREADY_DENSE = (".pdf", ".bin")


def pack(files: Mapping[str, bytes]) -> bytes:
    packed = BytesIO()
    # The usual level takes twice as long over the fonts, to save 7% of the size.
    with ZipFile(packed, "w", compresslevel=1) as archive:
        # No two bundles are the same bytes, so each can be stored by its digest and deleted on its own.
        archive.comment = f"engross evidence bundle {uuid4()}".encode()
        for name, content in files.items():
            archive.writestr(name, content, ZIP_STORED if name.endswith(_ALREADY_DENSE) else ZIP_DEFLATED)
    return packed.getvalue()


def unpack(packed: bytes) -> dict[str, bytes]:
    # Counted before parsing, because ZipFile would first build an object for each of millions.
    if len(packed) > MAX_BYTES or packed.count(_DIRECTORY_RECORD) > MAX_FILES:
        raise _too_large()
    try:
        archive = ZipFile(BytesIO(packed))
    except BadZipFile:
        raise VerificationFailed("The file is not a whole ZIP archive.") from None
    members = [member for member in archive.infolist() if not member.is_dir()]
    room = min(MAX_BYTES, FREE_EXPANSION_BYTES + MAX_EXPANSION * len(packed))
    if sum(member.file_size for member in members) > room:
        raise _too_large()
    files = {member.filename: _read(archive, member) for member in members}
    if len(files) < len(members):
        raise VerificationFailed("The archive holds two files of the same name.")
    return files


def _read(archive: ZipFile, member: ZipInfo) -> bytes:
    # Only these methods, and only a read of a given size, stop at the size that the member declares.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise VerificationFailed(f"{member.filename} is compressed in a way that bundles do not use.")
    try:
        with archive.open(member) as content:
            return content.read(member.file_size + 1)
    except BadZipFile:
        raise VerificationFailed(f"{member.filename} is damaged.") from None


def _too_large() -> LimitExceeded:
    return LimitExceeded(
        f"A bundle has at most {MAX_FILES} files and {MAX_BYTES >> 20} MiB, and unpacks to at most "
        f"{MAX_EXPANSION} times its size. This archive is past that; ask for the bundle again."
    )
