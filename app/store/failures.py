"""Failures of the disk or the file store, in the terms that users are told."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from app.errors import Unavailable


class DiskFull(Unavailable):
    """Unlike other outages this one does not pass by itself, so a job that meets it fails."""


def disk_full() -> DiskFull:
    return DiskFull(
        "disk_full",
        "The store's disk is full, so nothing was saved. Free some space, or delete datasets "
        "and models, and try again.",
    )


def storage_failure(error: OSError) -> Unavailable:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return disk_full()
    return Unavailable("store_unavailable", "The file store cannot be used; try again shortly.")


@contextmanager
def explaining_storage_failures() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise storage_failure(error) from error
