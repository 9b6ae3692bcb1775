"""Finding a file in the user's folder, or else downloading it to the cache."""

import contextlib
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from tsext.datasets._addresses import address
from tsext.datasets._checksums import CHECKSUMS

Folder: TypeAlias = str | os.PathLike[str] | None

# The cache may be the user's own folder, so only what this process wrote is ever deleted.
_written: dict[Path, tuple[int, int]] = {}


class DataError(ValueError):
    """A file is cut off, or is not what it should be."""


class DataUnavailableError(FileNotFoundError):
    """A file is neither at hand nor could it be downloaded."""


def home(data_home: Folder) -> Path | None:
    """The user's data folder, if one is named."""
    if not (given := data_home or os.environ.get("TSEXT_DATA")):
        return None
    if not (folder := Path(given).expanduser()).is_dir():
        raise DataUnavailableError(f"There is no folder {folder}. Check data_home and TSEXT_DATA.")
    return folder


def find(file: str, data_home: Folder) -> Path | None:
    """The file in the user's folder, plain or gzipped."""
    folder = home(data_home)
    paths = (folder / file, folder / f"{file}.gz") if folder else ()
    return next((path for path in paths if path.is_file()), None)


def fetch(file: str, data_home: Folder = None) -> Path:
    """The path of a file such as "m4/Test/Hourly-test.csv", downloaded if need be.

    The user's folder is only read. Downloads go to the cache.
    """
    if PurePosixPath(file).is_absolute() or ".." in file.split("/") or "\\" in file:
        raise ValueError(f"{file!r} is not a path within a data folder.")
    if found := find(file, data_home):
        return found
    target, url = _cache() / file, address(file)
    if target.is_file():
        return target
    folder = home(data_home)
    place = f"as {folder / file}" if folder else f"as {file} in the folder that TSEXT_DATA names"
    if url is None:
        raise DataUnavailableError(f"{file} has no known address. Save your copy {place}.")
    if mirror := os.environ.get("TSEXT_MIRROR"):
        url = f"{mirror.rstrip('/')}/{url.removeprefix('https://')}"
    try:
        if os.environ.get("TSEXT_OFFLINE", "") not in ("", "0"):
            raise ConnectionError("TSEXT_OFFLINE is set")
        if url.endswith(".zip"):
            _extract(_download(url, target.with_name(url.rpartition("/")[2]), None), target)
        else:
            _download(url, target, CHECKSUMS.get(file))
    except (OSError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise DataUnavailableError(
            f"Could not download {file} from {url}. Get it yourself, and save it {place}. "
            f"The cause: {error}"
        ) from error
    return target


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a reader raises into a `DataError` that names the file."""
    try:
        yield
    except (DataError, DataUnavailableError, ImportError, MemoryError):
        raise
    except Exception as error:  # sktime's readers raise the bare class.
        cause = f"{error} is missing." if isinstance(error, KeyError) else str(error).strip()
        if isinstance(error, UnicodeError):
            encoding = "Windows-1252" if path.suffix == ".tsf" else "UTF-8"
            cause = f"it is not {encoding} text ({error}). Save it as {encoding}."
        if _discard(path):
            cause += " This download has been deleted; load it again to fetch a new copy."
        elif path.is_relative_to(_cache()):
            cause += " If it is a download, delete it to fetch a new copy."
        raise DataError(f"Can't read {path}: {cause}") from error


def _cache() -> Path:
    if folder := os.environ.get("TSEXT_CACHE"):
        return Path(folder).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tsext")


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def _discard(path: Path) -> bool:
    """Delete a file if this process wrote it and it has not changed since."""
    is_ours = path.is_file() and _written.pop(path, None) == _stamp(path)
    if is_ours:
        path.unlink()
    return is_ours


def _download(url: str, target: Path, checksum: str | None) -> Path:
    if target.is_file():
        return target
    try:
        import pooch
    except ModuleNotFoundError as error:
        raise OSError("pooch is not installed. Run: python -m pip install pooch") from error

    shows_bar = sys.stderr.isatty() or "ipykernel" in sys.modules
    downloader = pooch.HTTPDownloader(progressbar=shows_bar, timeout=30)
    # pooch moves a file into place only once it is whole and checked.
    pooch.retrieve(url, checksum, target.name, target.parent, downloader=downloader)
    _written[target] = _stamp(target)
    return target


def _extract(archive: Path, target: Path) -> None:
    """Copy out one member. No path in the archive is written to, so none can lead outside."""
    try:
        with zipfile.ZipFile(archive) as members:
            by_name = {PurePosixPath(one).name: one for one in members.namelist()}
            if target.name not in by_name:
                raise ValueError(f"the archive holds no {target.name}")
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                partial = Path(scratch, target.name)
                with members.open(by_name[target.name]) as source, partial.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
                partial.replace(target)
    except Exception as error:
        if _discard(archive):
            raise
        raise ValueError(f"{error}. To download it anew, remove {archive}.") from error
    _written[target] = _stamp(target)
