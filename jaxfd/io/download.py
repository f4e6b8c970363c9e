"""Fetch a dataset's files, checked against their hashes. A transfer that is cut goes on from where it stopped."""

import importlib.metadata
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from filelock import FileLock

from jaxfd.errors import InputError
from jaxfd.files import file_digest, writing

PAUSES = (1.0, 3.0, 8.0)  # in seconds, after each attempt in a row that brings nothing new
TIMEOUT_SECONDS = (10, 30)  # to connect, and between bytes
MOST_BYTES = 2**30
PASSING = (408, 425, 429, 500, 502, 503, 504)  # statuses that may well be gone a moment later


class _Failure(Exception):
    def __init__(self, reason: str, may_pass: bool) -> None:
        super().__init__(reason)
        self.may_pass = may_pass


def fetch(
    name: str, folder: Path, addresses: Sequence[str], hashes: Mapping[str, str], needed: Iterable[str], show: bool
) -> Path:
    """Download one file, unless it is there already. A failure names all the `needed` files that are missing."""
    path, reasons = folder / name, []
    with writing(folder):
        (folder / ".partial").mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".partial" / f"{name}.lock"):
        if path.is_file() and file_digest(path) == hashes[name]:
            return path
        for url in (f"{address.rstrip('/')}/{name}" for address in addresses):
            try:
                return _whole(url, folder / ".partial" / name, hashes[name], show).replace(path)
            except _Failure as failure:
                reasons.append(f"  {url}: {failure}")
    missing = [other for other in needed if other == name or not (folder / other).exists()]
    advice = (
        f"The same command goes on from here. Or get {', '.join(missing)} from {addresses[0]} "
        f"and put them in {folder}, or in any folder that you then give as `raw_dir`"
    )
    raise InputError("\n".join([f"could not download {name}:", *reasons, advice]))


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _whole(url: str, partial: Path, sha256: str, show: bool) -> Path:
    """What an earlier attempt left may be the start of something else, so a wrong hash earns one more go, from 0."""
    for _ in range(2 if _size(partial) else 1):
        _persist(url, partial, show)
        if file_digest(partial) == sha256:
            return partial
        partial.unlink()
    raise _Failure("what came is not the publisher's file", may_pass=False)


def _persist(url: str, partial: Path, show: bool) -> None:
    """Try again for as long as the file keeps growing."""
    from tqdm import tqdm

    most, pauses = _size(partial), list(PAUSES)
    with tqdm(desc=partial.name, unit="B", unit_scale=True, leave=False, disable=None if show else True) as bar:
        while True:
            try:
                for size, total in _transfer(url, partial):
                    bar.total = total
                    bar.update(size - bar.n)
                return
            except _Failure as failure:
                if not failure.may_pass or (_size(partial) <= most and not pauses):
                    raise
            if _size(partial) > most:
                most, pauses = _size(partial), list(PAUSES)
            else:
                time.sleep(pauses.pop(0))


def _transfer(url: str, partial: Path) -> Iterable[tuple[int, int | None]]:
    """One request, which adds to `partial`. It yields that file's size as it grows, and the size that it is to have."""
    import requests
    import urllib3

    size = _size(partial)
    headers = {"User-Agent": f"jaxfd/{importlib.metadata.version('jaxfd')}", "Accept-Encoding": "identity"}
    headers |= {"Range": f"bytes={size}-"} if size else {}
    try:
        with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as answer:
            if answer.status_code == 416 and size:  # there is nothing beyond what is here
                return
            if answer.status_code not in (200, 206):
                raise _Failure(f"{answer.status_code} {answer.reason}", answer.status_code in PASSING)
            size, total = _span(answer.headers, answer.status_code, size)
            with partial.open("ab", buffering=0) as file:
                file.truncate(size)
                while chunk := answer.raw.read1(2**20, decode_content=True):
                    if (size := size + len(chunk)) > MOST_BYTES:
                        raise _Failure("what came is far too large for the publisher's file", may_pass=False)
                    with writing(partial):
                        file.write(chunk)
                    yield size, total
    except requests.Timeout, urllib3.exceptions.TimeoutError:
        raise _Failure(f"it stalled after {size:,} bytes", may_pass=True) from None
    except urllib3.exceptions.HTTPError:
        raise _Failure(f"the transfer was cut after {size:,} bytes", may_pass=True) from None
    except requests.RequestException as error:
        raise _Failure(f"no answer ({type(error).__name__})", isinstance(error, requests.ConnectionError)) from None
    if total and size < total:
        raise _Failure(f"the transfer was cut after {size:,} bytes", may_pass=True)


def _span(headers: Mapping[str, str], status: int, asked: int) -> tuple[int, int | None]:
    """Where in the file an answer starts, and the file's size. A server may ignore a range, and start again."""
    if status == 200:
        length = headers.get("Content-Length", "")
        return 0, int(length) if length.isdecimal() and "Content-Encoding" not in headers else None
    span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)?\*?", headers.get("Content-Range", ""))
    if not span or int(span[1]) > asked:
        raise _Failure("it sent another part of the file than was asked for", may_pass=False)
    return int(span[1]), int(span[2]) if span[2] else None
