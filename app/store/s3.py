"""An S3-compatible store that fails as a disk does: soon, and with an OSError."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from aiohttp import ClientError
from botocore.exceptions import BotoCoreError
from fsspec.spec import AbstractBufferedFile
from s3fs import S3FileSystem


class S3(S3FileSystem):  # type: ignore[misc]
    """In fsspec, an underscore marks a method's async form, which is the one to override."""

    # These multiply with botocore's own, and a request should not wait minutes for its 503.
    retries = 2

    @classmethod
    def from_environment(cls) -> "S3":
        """The endpoint and the credentials are found as the AWS tools find them."""
        # A remembered listing would hide the files that other machines have added since.
        return cls(use_listings_cache=False, config_kwargs={"retries": {"max_attempts": 1}})

    async def _call_s3(self, *arguments: Any, **options: Any) -> Any:
        with _as_os_errors():
            return await super()._call_s3(*arguments, **options)

    async def _cat_file(self, *arguments: Any, **options: Any) -> Any:
        with _as_os_errors():
            return await super()._cat_file(*arguments, **options)

    def _open(self, path: str, mode: str = "rb", **_: Any) -> AbstractBufferedFile:
        """fsspec's plain file reads through `_cat_file`, where that of s3fs goes around it."""
        return AbstractBufferedFile(self, path, mode)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    """s3fs translates what the server answers, but not a failure to get an answer."""
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        raise OSError(str(error)) from error
