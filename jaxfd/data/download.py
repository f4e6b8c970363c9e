"""Fetch a dataset's files, checked against their hashes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from jaxfd.data.recording import Access
from jaxfd.errors import InputError

RETRIES = 2
TIMEOUT_SECONDS = (3, 60)  # to connect, and between bytes


def known_hashes(collection: str) -> dict[str, str]:
    """The SHA-256 of each of the publisher's files, by name."""
    lines = Path(__file__).with_name(f"{collection}.sha256").read_text().splitlines()
    return {name: sha256 for sha256, name in map(str.split, lines)}


def fetch(collection: str, name: str, addresses: Sequence[str], access: Access, needed: Iterable[str]) -> Path:
    """Download one file, unless it is there already. A failure names all the `needed` files that are missing."""
    import pooch

    assert access.data_dir is not None
    folder = access.data_dir / "downloads" / f"jaxfd_{collection}"
    addresses = [access.mirror] if access.mirror else addresses
    for address in addresses:
        source = pooch.create(folder, address, registry=known_hashes(collection), retry_if_failed=RETRIES)
        downloader = pooch.HTTPDownloader(progressbar=access.show_downloads, timeout=TIMEOUT_SECONDS)
        try:
            return Path(source.fetch(name, downloader=downloader))
        except ValueError:
            reason = "what came is not the publisher's file"
        except OSError as error:
            if error.errno:  # the disk's trouble, not the network's
                raise
            reason = type(error).__name__
    missing = [other for other in needed if other == name or not (folder / other).exists()]
    raise InputError(
        f"could not download {name} ({reason}). Get {', '.join(missing)} from {addresses[0]} "
        f"and put them in {folder}, or in any folder that you then give as --raw-dir"
    )
