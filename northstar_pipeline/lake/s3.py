"""S3-compatible storage. Imported only by a lake that uses it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from northstar_pipeline.lake.storage import is_remote
from northstar_pipeline.model.errors import MissingExtraError

try:
    import s3fs
    from botocore.exceptions import BotoCoreError, NoCredentialsError  # type: ignore[import-untyped,unused-ignore]
except ImportError as missing:
    raise MissingExtraError("A lake on S3", "s3") from missing


def filesystem(properties: Mapping[str, str]) -> s3fs.S3FileSystem:
    """s3fs hands out the same client for the same arguments."""
    return s3fs.S3FileSystem(
        key=properties.get("s3.access-key-id"),
        secret=properties.get("s3.secret-access-key"),
        token=properties.get("s3.session-token"),
        endpoint_url=properties.get("s3.endpoint"),
        client_kwargs={"region_name": properties.get("s3.region")},
        use_listings_cache=False,
        # DuckDB asks for exactly the ranges that it needs.
        default_cache_type="none",
    )


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except NoCredentialsError as error:
        raise PermissionError("No S3 credentials were found") from error
    except BotoCoreError as error:
        raise ConnectionError(str(error)) from error


class Bucket:
    def __init__(self, properties: Mapping[str, str]) -> None:
        self._s3 = filesystem(properties)

    def open(self, location: str, mode: str) -> IO[bytes]:
        with _as_os_errors():
            return cast(IO[bytes], self._s3.open(location, mode))

    def size(self, location: str) -> int:
        with _as_os_errors():
            return int(self._s3.size(location))

    def names(self, folder: str) -> list[str]:
        return [name for name in self.below(folder) if "/" not in name]

    def put(self, source: str, location: str) -> None:
        with _as_os_errors():
            (self._s3.cp_file if is_remote(source) else self._s3.put_file)(source, location)

    def get(self, location: str, path: str) -> None:
        with _as_os_errors():
            self._s3.get_file(location, path)
        with Path(path).open("rb+") as file:
            os.fsync(file.fileno())

    def delete(self, locations: list[str]) -> None:
        with _as_os_errors():
            for location in locations:
                self._s3.rm_file(location)

    def delete_folder(self, folder: str) -> None:
        self.delete([f"{folder}/{name}" for name in self.below(folder)])

    def below(self, folder: str) -> Iterator[str]:
        """The objects under a folder, at any depth."""
        # s3fs would also ask for an object with the folder's name, which a table bucket refuses.
        bucket, key, _ = self._s3.split_path(folder)
        request = {"Bucket": bucket, "Prefix": f"{key}/"}
        while True:
            with _as_os_errors():
                page = self._s3.call_s3("list_objects_v2", **request)
            keys = (item["Key"] for item in page.get("Contents", ()))
            yield from (found.removeprefix(f"{key}/") for found in keys if not found.endswith("/"))
            if not page.get("IsTruncated"):
                return
            request["ContinuationToken"] = page["NextContinuationToken"]
