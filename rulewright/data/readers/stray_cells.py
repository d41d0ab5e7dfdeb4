"""Remove cells far to the right of the table from an XLSX file.

calamine allocates the whole rectangle around a worksheet's cells: 3 GB for one cell at ALL99000.
"""

import io
import re
from collections import Counter
from itertools import pairwise
from typing import IO
from zipfile import ZipFile, is_zipfile

from rulewright.core.cell_formats import parse_column

_MIN_COLUMN_GAP = 50
_MAX_STRAY_CELLS = 100
_DIMENSION = re.compile(rb'dimension ref="[^":]*:([A-Z]+)(\d+)"')
_CELL = re.compile(rb'(?s)<((?:\w+:)?c)\b[^>]*?\br="([A-Z]+)(\d+)"[^>]*?(?:/>|>.*?</\1>)')


def remove_stray_cells(file: IO[bytes]) -> tuple[IO[bytes], dict[str, tuple[int, int]]]:
    """The workbook, and for each changed worksheet's path the position of a removed cell."""
    replacements, positions = {}, {}
    if is_zipfile(file):
        with ZipFile(file) as archive:
            for path in archive.namelist():
                if _is_sparse_worksheet(archive, path) and (
                    pruned := _prune_cells(archive.read(path))
                ):
                    replacements[path], positions[path] = pruned
            if replacements:
                with ZipFile(file := io.BytesIO(), "w") as copy:
                    for path in archive.namelist():
                        copy.writestr(path, replacements.get(path) or archive.read(path))
    file.seek(0)
    return file, positions


def _is_sparse_worksheet(archive: ZipFile, path: str) -> bool:
    """Whether its declared rectangle has more cells than its XML has bytes."""
    if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", path):
        return False
    with archive.open(path) as worksheet:
        match = _DIMENSION.search(worksheet.read(4096))
    if match is None:
        return True
    return parse_column(match[1].decode()) * int(match[2]) > archive.getinfo(path).file_size


def _prune_cells(xml: bytes) -> tuple[bytes, tuple[int, int]] | None:
    def get_column(cell: re.Match[bytes]) -> int:
        return parse_column(cell[2].decode())

    counts = Counter(get_column(cell) for cell in _CELL.finditer(xml) if cell[0][-2:] != b"/>")
    gaps = (right for left, right in pairwise(sorted(counts)) if right - left > _MIN_COLUMN_GAP)
    first_stray_column = next(gaps, None)
    if (
        first_stray_column is None
        or sum(counts[i] for i in counts if i >= first_stray_column) > _MAX_STRAY_CELLS
    ):
        return None
    first = next(cell for cell in _CELL.finditer(xml) if get_column(cell) == first_stray_column)
    pruned = _CELL.sub(lambda cell: cell[0] if get_column(cell) < first_stray_column else b"", xml)
    return pruned, (int(first[3]) - 1, first_stray_column)
