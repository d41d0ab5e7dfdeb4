"""Assemble rule text from cells, and map the parser's errors back to those cells."""

from collections.abc import Callable

from rulewright.core.errors import RuleFileError, quote_value
from rulewright.ruleset.ast import RuleSet
from rulewright.ruleset.formats.workbook.cell_text import decode_comments
from rulewright.ruleset.formats.workbook.sheet import Cell
from rulewright.ruleset.syntax.parser import parse

type Fragment = tuple[str, Cell | None]  # Rule text, and the cell that it came from.
type Line = list[Fragment]


def convert_cell[Result](cell: Cell, convert: Callable[[str], Result]) -> Result:
    """Call `convert` on the text of `cell`, and add the cell's location to its error."""
    try:
        return convert(cell.text)
    except RuleFileError as error:
        raise cell.create_error(error.message, error.hint, error.code) from None


def build_fragment(cell: Cell, convert: Callable[[str], str]) -> Fragment:
    return convert_cell(cell, convert), cell


def join_fragments(fragments: Line, separator: str) -> Line:
    line: Line = [(separator, None)] * (2 * len(fragments) - 1)
    line[::2] = fragments
    return line


def attach_comments(line: Line, above: str, beside: str) -> list[Line]:
    if not (above or beside):
        return [line]
    inline, comments = decode_comments(beside), decode_comments(above)
    lines: list[Line] = [[(comment, None)] for comment in comments + inline[1:]]
    return [*lines, [*line, *((comment, None) for comment in inline[:1])]]


def parse_lines(lines: list[Line], file: str) -> RuleSet:
    try:
        return parse("\n".join([" ".join([text for text, _ in line]) for line in lines]), file)
    except RuleFileError as error:
        cell = error.place and _find_cell(lines, error.place.line - 1, error.place.column - 1)
        if not cell:
            raise RuleFileError(f"{file}: {error.message}", error.hint, code=error.code) from None
        message, hint = error.message, error.hint
        if error.code == "syntax-error":  # The parser's tokens may not be those of the cell.
            message = f"invalid syntax in {quote_value(cell.text)}: {message}"
        raise cell.create_error(message, hint, error.code) from None


def _find_cell(lines: list[Line], line_index: int, offset: int) -> Cell | None:
    """An error at a keyword belongs to the cell before it, which ended too soon."""
    found = None
    for text, cell in lines[line_index]:
        if offset < 0 and found:
            break
        found, offset = cell or found, offset - len(text) - 1
    return found
