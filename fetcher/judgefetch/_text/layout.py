"""What a browser works out for lists and tables: each item's number, and each cell's column."""

import re

from selectolax.lexbor import LexborNode

from judgefetch._text.inline import LIST_NUMBER
from judgefetch._text.lines import CELL

_MAX_COLUMNS = 100  # that spans are followed for, so that a small table cannot make a huge text
_INTEGER = re.compile(r"\s*([-+]?[0-9]{1,9})")
# Menus are often ordered lists whose numbers a stylesheet hides.
_UNNUMBERED = re.compile(r"breadcrumb|pagination|unstyled|list-style(?:-type)?: ?none")
_ROMAN_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def number_items(ordered_list: LexborNode) -> None:
    attributes = ordered_list.attributes
    parent = ordered_list.parent
    styling = f"{attributes.get('class')} {attributes.get('style')}"
    if _UNNUMBERED.search(styling) or (parent and parent.tag == "nav"):
        return
    items = [child for child in ordered_list.iter() if child.tag == "li"]
    step = -1 if "reversed" in attributes else 1
    number = _integer(ordered_list, "start", 1 if step > 0 else len(items))
    for item in items:
        number = _integer(item, "value", number)
        first = item.first_child
        if first and item.text().strip():
            first.insert_before(_label(number, attributes.get("type")).join(LIST_NUMBER))
        number += step


def _label(number: int, style: str | None) -> str:
    if style in ("a", "A") and 1 <= number <= 26:
        return chr(ord(style) + number - 1)
    if style in ("i", "I") and 1 <= number < 40:
        roman = "x" * (number // 10) + _ROMAN_ONES[number % 10]
        return roman.upper() if style == "I" else roman
    return str(number)


def align_cells(root: LexborNode) -> None:
    """Put an empty cell wherever another cell spans, so that the rest stay in their columns."""
    groups = {}
    for cell in root.css("tr > [rowspan], tr > [colspan]"):
        group = cell.parent and cell.parent.parent
        if group:
            groups[group.mem_id] = group
    for group in groups.values():
        last_row: dict[int, int] = {}  # for each column, the last row that a cell above covers
        for index, row in enumerate(child for child in group.iter() if child.tag == "tr"):
            _align_row(row, index, last_row)


def _align_row(row: LexborNode, index: int, last_row: dict[int, int]) -> None:
    column = 0
    for cell in [child for child in row.iter() if child.tag in ("td", "th")]:
        start = column
        while last_row.get(column, -1) >= index:
            column += 1
        if column >= _MAX_COLUMNS:
            return
        width = min(max(_integer(cell, "colspan", 1), 1), _MAX_COLUMNS - column)
        height = _integer(cell, "rowspan", 1) or 65_534  # zero means all the rows that follow
        if column > start:
            cell.insert_before(CELL * (column - start))
        if width > 1:
            cell.insert_after(CELL * (width - 1))
        if height > 1:
            last_row |= dict.fromkeys(range(column, column + width), index + height - 1)
        column += width


def _integer(node: LexborNode, attribute: str, default: int) -> int:
    match = _INTEGER.match(node.attributes.get(attribute) or "")
    return int(match[1]) if match else default
