"""What a table's rows are, going by its name and by the names of its keys."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from northstar_pipeline.profiling import vocabulary
from northstar_pipeline.profiling.words import ColumnName, abbreviates, read_name, stem, stems, words_of

_LONGEST_COLUMN_PREFIX = 4


class Ownership(IntEnum):
    """How surely a key's name is the table's own. Shown for `order_id`."""

    NONE = 0  # invoices
    PARTIAL = 1  # order_reviews
    LIKELY = 2  # shop_orders
    FULL = 3  # orders


@dataclass(frozen=True, eq=False)
class TableName:
    id: int
    name: str
    columns: Sequence[str]

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(word for word in words_of(self.name) if word not in vocabulary.LINKING)

    @cached_property
    def telling_words(self) -> tuple[str, ...]:
        """The words that say what the table holds, such as `customers` in `dim_customers_2024`."""
        kept = [_without_joined_noise(word) for word in self.words if word not in vocabulary.TABLE_NOISE]
        return tuple(word for word in kept if len(word) > 2) or tuple(filter(None, kept)) or self.words

    @cached_property
    def entities(self) -> dict[str, Ownership]:
        """The stems that name the table's rows. Leading words may be a source's prefix, so they may go."""
        words = self.telling_words
        endings = [phrase[start:] for phrase in (words, self.words) for start in range(1, len(phrase))]
        found = {form: Ownership.LIKELY for ending in endings if _is_telling(ending) for form in stems(ending)}
        if len(words) > 1 and words[-1] in vocabulary.SUPPLEMENTS:
            found |= dict.fromkeys(stems(words[:-1]), Ownership.PARTIAL)
        return found | dict.fromkeys(stems(words) | stems(self.words), Ownership.FULL)

    @property
    def clipped_names(self) -> list[str]:
        """Its likely short forms, such as `part_cat` and `pcat` for part_categories."""
        words = self.telling_words
        lengths = [length for length in (3, 4) if len(words) > 1 and len(words[-1]) > length + 2]
        openings = ("".join(map(stem, words[:-1])), "".join(word[:1] for word in words[:-1]))
        return [stem(opening + words[-1][:length]) for opening in openings for length in lengths]

    @cached_property
    def column_prefix(self) -> str:
        """The `o_` that starts every column of a table in some schemas."""
        starts = Counter(name.partition("_")[0] for name in self.columns if "_" in name)
        prefix, count = starts.most_common(1)[0] if starts else ("", 0)
        shared = count >= max(2, 0.8 * len(self.columns)) and len(prefix) <= _LONGEST_COLUMN_PREFIX
        return f"{prefix}_" if shared and prefix not in vocabulary.MARKERS else ""

    def read(self, column: str) -> ColumnName:
        name = read_name(column.removeprefix(self.column_prefix))
        return name if name.subject else read_name(column)

    def ownership(self, column: str) -> Ownership:
        name = self.read(column)
        if not name.subject or (name.marker and not read_name(column.removeprefix(self.column_prefix)).subject):
            return Ownership.FULL
        return max(self._ownership_of(form) for form in stems(name.subject))

    def _ownership_of(self, subject: str) -> Ownership:
        if subject in self.entities:
            return self.entities[subject]
        whole, last = stem("".join(self.telling_words)), stem("".join(self.telling_words[-1:]))
        is_initials = len(subject) > 1 and subject == "".join(word[0] for word in self.telling_words)
        starts_phrase = len(self.telling_words) > 1 and subject == stem(self.telling_words[0])
        if starts_phrase:
            return Ownership.PARTIAL
        if whole.endswith(subject) or abbreviates(subject, whole) or abbreviates(subject, last) or is_initials:
            return Ownership.LIKELY
        return Ownership.PARTIAL if subject in whole or (len(whole) > 2 and whole in subject) else Ownership.NONE


def _is_telling(words: Sequence[str]) -> bool:
    return any(len(word) > 2 and not word.isdigit() and word not in vocabulary.TABLE_NOISE for word in words)


def _without_joined_noise(word: str) -> str:
    """Strip the affixes of names that arrive as one word, such as `DimCustomer` and `SalesOrderHeader`."""
    word = word.rstrip("0123456789")
    for shorter in (word.removeprefix("dim"), word.removeprefix("tbl"), word.removesuffix("header")):
        if 4 <= len(shorter) < len(word):
            return shorter
    return word
