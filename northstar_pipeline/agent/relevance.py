"""Choosing the tables that a request is probably about, from names alone."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

from northstar_pipeline.model.names import Layer, Ref
from northstar_pipeline.model.tables import Column

_TABLE_NAME_WEIGHT = 3
_FILLERS = {"a", "an", "and", "are", "by", "each", "for", "from", "how", "in", "is", "of", "per", "the", "to", "what"}
_SHORTEST_PREFIX = 4


def relevant(
    request: str, tables: Mapping[Ref, Sequence[Column]], joined: Sequence[tuple[Ref, Ref]], limit: int = 12
) -> list[Ref]:
    """Up to `limit` tables, best first: those that the request names or resembles, and those that join them."""
    scores = _name_scores(request, tables)
    neighbours: dict[Ref, set[Ref]] = {ref: set() for ref in tables}
    for one, other in joined:
        if one != other and one in tables and other in tables:
            neighbours[one].add(other)
            neighbours[other].add(one)
    named = {f"{schema}.{name}" for schema, name in re.findall(r"(\w+)\.(\w+)", request.lower())}

    def rank(ref: Ref) -> tuple[bool, float, bool, int, Ref]:
        # A table between two wanted ones is needed to join them, though the request never names it.
        nearby = sorted((scores[neighbour] for neighbour in neighbours[ref]), reverse=True)[:2]
        score = scores[ref] + sum(nearby) / 3
        return str(ref) not in named, -score, ref.schema == Layer.RAW, -len(neighbours[ref]), ref

    return sorted(tables, key=rank)[:limit]


def words_of(text: str) -> set[str]:
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return {_singular(word) for word in re.findall(r"[^\W_]+", plain.casefold()) if word not in _FILLERS}


def _name_scores(request: str, tables: Mapping[Ref, Sequence[Column]]) -> dict[Ref, float]:
    """Score the tables by the request's words. Rare words count for more, and so do those in a table's name."""
    asked = words_of(request)
    titles = {ref: words_of(ref.name) for ref in tables}
    columns = {ref: words_of(" ".join(column.name for column in tables[ref])) for ref in tables}
    spread = Counter(word for ref in tables for word in titles[ref] | columns[ref])
    weights = {word: math.log(1 + len(tables) / count) for word, count in spread.items() if _is_asked(word, asked)}

    def weight(words: set[str]) -> float:
        return math.fsum(weights.get(word, 0) for word in words)

    return {
        ref: _TABLE_NAME_WEIGHT * weight(titles[ref]) / max(len(titles[ref]), 1) + weight(columns[ref])
        for ref in tables
    }


def _is_asked(word: str, asked: set[str]) -> bool:
    """Whether a word was asked for, by itself, by a prefix, or within a longer text in a script without spaces."""
    return word in asked or any(
        (min(len(word), len(other)) >= _SHORTEST_PREFIX and (word.startswith(other) or other.startswith(word)))
        or (not word.isascii() and len(word) > 1 and word in other)
        for other in asked
    )


def _singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-1] if word.endswith("s") and not word.endswith("ss") and len(word) > 3 else word
