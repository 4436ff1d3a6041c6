"""A MathML formula on one line, as it would be typed: `10^6`, `1/2`, `√(x+1)`."""

import re

from selectolax.lexbor import LexborNode

# An annotation is the same formula again, in TeX or another notation.
_NOT_SHOWN = ("annotation", "annotation-xml", "mphantom", "script", "style")
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065))
_ONE_TERM = re.compile(r"[-−+]?[\w.]*|\(.*\)|.")
_MAX_DEPTH = 60


def formula(math: LexborNode) -> str:
    return _written(math, 0) or math.text()  # some have nothing but their annotation


def _written(node: LexborNode, depth: int) -> str:
    if node.tag in _NOT_SHOWN or node.is_comment_node:
        return ""
    if node.is_text_node or node.tag in ("mi", "mn", "mo") or depth > _MAX_DEPTH:
        return node.text().strip().translate(_INVISIBLE_OPERATORS)
    if node.tag in ("mtext", "mspace"):
        return node.text() or " "
    children = (
        child
        for child in node.iter(include_text=True)
        if child.is_element_node or (child.is_text_node and child.text().strip())
    )
    parts = [_written(child, depth + 1) for child in children]
    match node.tag, parts:
        case "msup", [base, power]:
            return base + _power(power)
        case "msub" | "munder", [base, index]:
            return base + _index(base, index)
        case "msubsup" | "munderover", [base, index, power]:
            return base + _index(base, index) + _power(power)
        case "mfrac", [top, bottom]:
            return f"{_term(top)}/{_term(bottom)}"
        case "msqrt", _:
            return f"√{_term(_row(parts))}"
        case "mroot", [base, degree]:
            return f"{_term(base)}^(1/{degree})"
        case "mfenced", _:
            return f"({','.join(parts)})"
        case "mtable" | "mtr" | "mlabeledtr", _:
            return f" {' '.join(parts)} "
    return _row(parts)


def _row(parts: list[str]) -> str:
    """Two numbers side by side stay two numbers."""
    row = [""]
    for part in filter(None, parts):
        row.append(f" {part}" if row[-1][-1:].isdigit() and part[0].isdigit() else part)
    return "".join(row)


def _term(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _power(text: str) -> str:
    return f"^{_term(text)}" if any(map(str.isalnum, text)) else text  # a prime, or a degree sign


def _index(base: str, text: str) -> str:
    return "_" * base[-1:].isdigit() + _term(text)  # H2O stays one word
