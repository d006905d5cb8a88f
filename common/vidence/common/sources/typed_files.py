"""Text files that people type or save from a spreadsheet, and cells that are safe to give one."""

import csv
import io
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Literal

from vidence.common import limits
from vidence.common.errors import InvalidInput

_DELIMITERS = ",;\t|"
# The second is the fence of a block that was copied from a chat or a README.
_COMMENT_STARTS = ("#", "```")
_FORMULA_STARTS = tuple("=+-@")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decode_text(file.read(limits.TEXT_FILE_BYTES + 1), str(path))
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None


def decode_text(data: bytes, name: str) -> str:
    """Every line of the result ends in a plain line feed."""
    if len(data) > limits.TEXT_FILE_BYTES:
        raise InvalidInput(f"{name} is larger than the limit of {limits.TEXT_FILE_BYTES // 2**20} MiB.")
    try:
        return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise InvalidInput(f"{name} is not UTF-8 text: save it as UTF-8.") from None


def lines(text: str, name: str) -> Iterator[tuple[str, str]]:
    """Each line that is neither blank nor a comment, after the words that say where it is."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith(_COMMENT_STARTS):
            yield f"Line {number} of {name}", line


def rows(
    text: str, name: str, columns: Mapping[str, Collection[str]], optional: Collection[str] = ()
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row of a table, after the words that say where it is.

    `columns` gives the headings, in lower case, that each column may have. The header is the first line
    that has all but the `optional` ones, so a title may stand above it. Other columns are ignored.
    """
    all_lines = io.StringIO(text).readlines()
    try:
        above, delimiter, header = _header(all_lines, name, columns, optional)
        reader = csv.reader(all_lines[above:], delimiter=delimiter, skipinitialspace=True)
        for row in reader:
            cells, where = [cell.strip() for cell in row], f"Line {above + reader.line_num} of {name}"
            if any(cells[len(header) :]):
                raise InvalidInput(
                    f"{where} has more cells than the header: quote any that hold a separator."
                )
            if any(cells) and not (cells[0].startswith(_COMMENT_STARTS) and not any(cells[1:])):
                found = {column: cell for column, cell in zip(header, cells, strict=False) if column}
                if _columns_of(cells, columns) != header:  # tables that were joined repeat their header
                    yield where, dict.fromkeys(columns, "") | found
    except csv.Error as error:
        raise InvalidInput(f"{name} is not a table: {error}.") from None


def _header(
    all_lines: list[str], name: str, columns: Mapping[str, Collection[str]], optional: Collection[str]
) -> tuple[int, str, list[str | None]]:
    required = [column for column in columns if column not in optional]
    for number, line in enumerate(all_lines[: limits.TITLE_LINES], 1):
        for delimiter in _DELIMITERS:
            header = _columns_of(
                next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)), columns
            )
            if all(column in header for column in required):
                if twice := next((column for column in columns if header.count(column) > 1), None):
                    raise InvalidInput(f"Line {number} of {name} has two columns for '{twice}': keep one.")
                return number, delimiter, header
    raise InvalidInput(f"{name} needs a header row that names the columns: {', '.join(required)}.")


def _columns_of(cells: list[str], columns: Mapping[str, Collection[str]]) -> list[str | None]:
    headings = ("_".join(cell.casefold().replace("-", " ").split()) for cell in cells)
    return [
        next((column for column, others in columns.items() if heading in {column, *others}), None)
        for heading in headings
    ]


def spreadsheet_cell(text: str) -> str:
    """Keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) or text[:1] in {"\t", "\r"} else text


def spellings(name: str) -> set[str]:
    """The file names that a typed one may mean. macOS stores an accent apart from its letter."""
    forms: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")
    return {
        name,
        *(unicodedata.normalize(form, it) for form in forms for it in (name, name.replace("\xa0", " "))),
    }
