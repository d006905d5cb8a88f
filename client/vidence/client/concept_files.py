"""Reads the files from which concepts come: a vocabulary, and folders of labelled images."""

from pathlib import Path

from vidence.common.errors import InvalidInput
from vidence.common.sources import typed_files

_COLUMNS = {"name": ("concept", "concepts", "names", "label"), "description": ("descriptions", "prompt")}
_IMAGE_SUFFIXES = frozenset(".avif .bmp .gif .heic .heif .jfif .jpeg .jpg .png .tif .tiff .webp".split())


def read_vocabulary(path: Path) -> dict[str, str]:
    """Descriptions by name: from a .csv or .tsv table, or else from one name on each line."""
    text = typed_files.read_text(path)
    if path.suffix.lower() in {".csv", ".tsv"}:
        rows = typed_files.rows(text, str(path), _COLUMNS, optional=["description"])
        entries = [(where, row["name"], row["description"]) for where, row in rows]
    else:
        entries = [(where, line, "") for where, line in typed_files.lines(text, str(path))]
    concepts: dict[str, tuple[str, str]] = {}
    for where, *cells in entries:
        name, description = (" ".join(cell.split()) for cell in cells)
        if not name:
            raise InvalidInput(f"{where} has no name.")
        if concepts.setdefault(name.casefold(), (name, description))[1] != description:
            raise InvalidInput(f"{where} gives '{name}' a second description.")
    if not concepts:
        raise InvalidInput(f"{path} holds no concepts.")
    return dict(concepts.values())


def labelled_images(folder: Path) -> dict[str, list[Path]]:
    """Each folder in this one is a concept. If it has no folders, it is one itself."""
    folders = [path for path in sorted(folder.iterdir()) if path.is_dir() and not _is_hidden(path.name)]
    images = {
        label.resolve().name if label == folder else label.name: _images_under(label)
        for label in folders or [folder]
    }
    if empty := [name for name, paths in images.items() if not paths]:
        raise InvalidInput(
            f"The folder '{empty[0]}' holds no images: give a folder with a subfolder for each concept."
        )
    return images


def _images_under(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _IMAGE_SUFFIXES
        and path.is_file()
        and not any(map(_is_hidden, path.relative_to(folder).parts))
    )


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX", "@eaDir"))
