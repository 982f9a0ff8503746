"""Where the bytes of blobs lie: a folder, or a bucket on MinIO or S3."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit
from urllib.request import url2pathname

from engross.atomic import flush_names, replace_all
from engross.schemas.errors import InvalidSettings, Unavailable


class Bucket(Protocol):
    """Each method raises `Unavailable` when the store cannot be reached, and is safe to repeat."""

    def put_all(self, contents: Mapping[str, bytes]) -> None: ...

    def get(self, name: str) -> bytes | None: ...

    def delete(self, name: str) -> None:
        """Remove the object with all its old versions."""

    def locate(self, name: str) -> str:
        """The object's URL, without credentials."""


def open_bucket(url: str) -> Bucket:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https"):
            from engross.storage.blobs.s3 import S3Bucket

            return S3Bucket(parts)
        if parts.scheme in ("file", ""):
            return FolderBucket(Path(url2pathname(parts.path) if parts.scheme else url))
    raise InvalidSettings("ENGROSS_BLOB_URL must be a folder, or https://KEY:SECRET@HOST/BUCKET.")


class FolderBucket:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    def put_all(self, contents: Mapping[str, bytes]) -> None:
        files = {self._root / name: content for name, content in contents.items()}
        try:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in {path.parent for path in files}:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_all(files, mode=0o600, named=True)
        except OSError as error:
            raise self._unavailable(error) from None

    def get(self, name: str) -> bytes | None:
        try:
            return (self._root / name).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._unavailable(error) from None

    def delete(self, name: str) -> None:
        path = self._root / name
        try:
            # The pattern also takes what a write that was cut short left behind.
            for file in path.parent.glob(f"{path.name}*"):
                file.unlink(missing_ok=True)
                flush_names(path.parent)
        except OSError as error:
            raise self._unavailable(error) from None

    def locate(self, name: str) -> str:
        return (self._root / name).as_uri()

    def _unavailable(self, error: OSError) -> Unavailable:
        return Unavailable(f"The blob folder {self._root} cannot be used: {error.strerror}.")
