"""The generated parts of a Markdown page, each between `<!-- name -->` and `<!-- end -->`."""

from pathlib import Path

from jaxfd.files import write_atomically


def with_block(page: str, name: str, text: str) -> str:
    """The page with `text` between its comments for `name`, or with such comments at its end."""
    start, end = f"<!-- {name} -->\n", "\n<!-- end -->"
    before, found, rest = page.partition(start)
    return before + start + text + end + (rest.partition(end)[2] if found else "\n\n")


def write_block(path: Path, name: str, text: str) -> None:
    write_atomically(path, with_block(path.read_text(encoding="utf-8") if path.exists() else "", name, text))
