"""A bucket on MinIO or S3, using nothing beyond plain S3."""

import io
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from urllib.parse import SplitResult, unquote

import urllib3
from minio import Minio, S3Error
from minio.credentials import providers
from minio.error import MinioException
from minio.helpers import MIN_PART_SIZE

from engross.schemas.errors import InvalidSettings, Unavailable

_UPLOADS_AT_ONCE = 8


class S3Bucket:
    def __init__(self, url: SplitResult) -> None:
        if "@" in url.path + url.query + url.fragment:
            raise InvalidSettings(
                "In ENGROSS_BLOB_URL, write / ? and # in the secret as %2F %3F and %23, "
                "or give it in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        self._bucket, _, folder = url.path.strip("/").partition("/")
        if not self._bucket:
            raise InvalidSettings(
                "ENGROSS_BLOB_URL must end with the bucket: https://KEY:SECRET@HOST/BUCKET."
            )
        host = url.netloc.rpartition("@")[2]
        self._prefix = f"{folder}/" if folder else ""
        self._url = f"{url.scheme}://{host}/{self._bucket}"
        self._client = Minio(
            host,
            secure=url.scheme == "https",
            region=os.environ.get("AWS_REGION"),
            credentials=_credentials(url),
            # The library's own default waits for minutes and retries five times. Temporal does the retrying.
            http_client=urllib3.PoolManager(
                maxsize=32,
                timeout=urllib3.Timeout(connect=3, read=20),
                retries=urllib3.Retry(total=1, redirect=False),
            ),
        )

    def _put(self, name: str, content: bytes) -> None:
        with self._reachable():
            try:
                self._upload(name, content)
            except S3Error as error:
                if error.code != "NoSuchBucket":
                    raise
                with suppress(S3Error):  # Another worker may be first; any other refusal shows below.
                    self._client.make_bucket(self._bucket)
                self._upload(name, content)

    def put_all(self, contents: Mapping[str, bytes]) -> None:
        with ThreadPoolExecutor(_UPLOADS_AT_ONCE) as threads:
            # One alone needs no thread. After a failure, those that have not begun are dropped.
            list((threads.map if len(contents) > 1 else map)(self._put, contents, contents.values()))

    def get(self, name: str) -> bytes | None:
        with self._reachable(), _absent_is_fine():
            # Reading to the end gives the connection back to the pool.
            return self._client.get_object(self._bucket, self._prefix + name).read()
        return None

    def delete(self, name: str) -> None:
        name = self._prefix + name
        with self._reachable(), _absent_is_fine():
            # On a versioned bucket a plain delete only adds a marker.
            for version in list(self._client.list_objects(self._bucket, name, include_version=True)):
                self._client.remove_object(self._bucket, name, version.version_id)

    def locate(self, name: str) -> str:
        return f"{self._url}/{self._prefix}{name}"

    def _upload(self, name: str, content: bytes) -> None:
        # In one part: those of an upload that is cut short show in no listing, so nothing would delete them.
        whole = max(len(content), MIN_PART_SIZE)
        self._client.put_object(
            self._bucket, self._prefix + name, io.BytesIO(content), len(content), part_size=whole
        )

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        # The library raises ValueError for a malformed bucket name and for missing credentials.
        except (MinioException, urllib3.exceptions.HTTPError, ValueError) as error:
            reason = error.code if isinstance(error, S3Error) else type(error).__name__
            raise Unavailable(
                f"The blob store at {self._url} did not answer or refused ({reason}). "
                "Check that it is running, and ENGROSS_BLOB_URL."
            ) from None


@contextmanager
def _absent_is_fine() -> Iterator[None]:
    try:
        yield
    except S3Error as error:
        if error.code not in ("NoSuchKey", "NoSuchBucket"):
            raise


def _credentials(url: SplitResult) -> providers.Provider:
    if url.username:
        return providers.StaticProvider(unquote(url.username), unquote(url.password or ""))
    # A role is asked for only where the platform has announced one, never by probing the network.
    if os.environ.keys() & {"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"}:
        return providers.IamAwsProvider()
    return providers.EnvAWSProvider()
