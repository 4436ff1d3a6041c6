"""The sentences of a page that bear most on a claim or a query, word for word."""

import math
import re
from bisect import bisect_right
from collections import defaultdict

from judgefetch._text.terms import lowered, places, terms

_MAX_SENTENCE = 400  # characters; a longer one is taken in pieces
_NEIGHBOUR = 0.25
_END = re.compile(r"[\n.!?。！？](?:(?<=\n)|(?<=[。！？])[」』”）]?|[\"'”’)]?\s)\s*+")


def best_passages(text: str, query: str, limit: int = 2000) -> list[str]:
    """Substrings of `text` in its order, of at most `limit` characters in all."""
    if len(text) <= limit:
        return [text] if text.strip() else []
    edges = _edges(text, max(min(_MAX_SENTENCE, limit), 1))
    count = len(edges) - 1
    lower = lowered(text)
    own: dict[int, float] = defaultdict(float)
    for term in terms(query):
        holders = {bisect_right(edges, at) - 1 for at in places(lower, term)}
        for index in holders:
            own[index] += math.log(1 + count / len(holders))
    near = {i + step for i in own or [0] for step in (-1, 0, 1) if 0 <= i + step < count}
    scores = {
        i: own.get(i, 0) + _NEIGHBOUR * max(own.get(i - 1, 0), own.get(i + 1, 0)) for i in near
    }
    chosen = []
    for index in [*sorted(scores, key=lambda i: (-scores[i], i)), *range(min(count, 100))]:
        size = edges[index + 1] - edges[index]
        if size <= limit and index not in chosen:
            chosen.append(index)
            limit -= size
    spans: list[list[int]] = []
    for index in sorted(chosen):
        if spans and spans[-1][1] == edges[index]:
            spans[-1][1] = edges[index + 1]
        else:
            spans.append([edges[index], edges[index + 1]])
    return [passage for start, end in spans if (passage := text[start:end].strip())]


def _edges(text: str, longest: int) -> list[int]:
    edges = [len(text) - len(text.lstrip())]
    for end in [*map(re.Match.end, _END.finditer(text, edges[0])), len(text)]:
        while end - edges[-1] > longest:
            space = text.rfind(" ", edges[-1] + longest // 2, edges[-1] + longest)
            edges.append(space + 1 if space >= 0 else edges[-1] + longest)
        if end > edges[-1]:
            edges.append(end)
    return edges
