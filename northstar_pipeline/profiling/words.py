"""Reading a column's or a table's name for what it says."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.profiling import vocabulary

_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_PLURALS = {
    **{"people": "person", "children": "child", "smen": "sman", "coes": "cao", "ioes": "iao"},
    **{"women": "woman", "chairmen": "chairman", "fishermen": "fisherman", "perfis": "perfil", "funis": "funil"},
    **{"alumni": "alumnus", "syllabi": "syllabus", "curricula": "curriculum", "criteria": "criterion"},
    **{"travaux": "travail", "eaux": "eau", "aux": "al", "glieder": "glied", "laender": "land", "lander": "land"},
    **{"konten": "konto", "zentren": "zentrum", "ialien": "ial", "zuege": "zug"},
    # Here the singular gives way, since analyses and matrices are also the plurals of analyse and matrice.
    **{"sis": "ses", "trix": "trices", "ndix": "ndices"},
}
# As in category and categories, or item and itens.
_LAST_LETTERS = {"y": "i", "m": "n"}
_INFLECTION = re.compile(r"(?<=...)(?:en|e|s|x)+$")
# The regular ways in which one word's stem is spelled differently.
_RESPELLINGS = (
    ("k", "c"),  # kontakt
    ("z|c$", "s"),  # organization, licence
    ("ph", "f"),  # telephon
    ("y", "i"),  # tyre
    ("our", "or"),  # colour
    ("(?<=[aou])e", ""),  # staedte
    ("gu$", "g"),  # catalogue
    ("ement$", "ment"),  # judgement
    ("(?<=....)or$", "er"),  # advisor
    ("ter$", "tr"),  # center
    (r"([^aeiou])\1", r"\1"),  # cancellation
    ("mn$", "n"),  # programme
    ("(?<=[aeo])i$", "l"),  # animais
    ("ao$", "o"),  # versao and versoes
    ("(?<=.....)[ao]$", ""),  # producto
)
_AMOUNTS = frozenset(vocabulary.AMOUNTS)
_NO_MEASURES = vocabulary.CLASSIFIERS | vocabulary.ATTRIBUTES | vocabulary.STAFF_ROLES | vocabulary.NAMES
_SHORTEST_JOINED = 4
_LONGEST_ABBREVIATION = 4
_SHORTEST_RESPELLED = 5


@dataclass(frozen=True)
class ColumnName:
    """A name, parsed. `billing_customer_id` has the subject (billing, customer) and the marker `id`."""

    words: tuple[str, ...]
    subject: tuple[str, ...]
    marker: str | None = None
    marker_leads: bool = False

    def mentions(self, known: Collection[str]) -> bool:
        """Whether a word is among `known`, or ends in one, as `unitprice` does."""
        return any(
            word in known or any(word[start:] in known for start in range(3, len(word) - _SHORTEST_JOINED + 1))
            for word in self.words
        )

    @property
    def is_identifier(self) -> bool:
        return self.marker is not None or (bool(self.words) and self.words[-1] in vocabulary.IDENTIFIERS)

    @property
    def is_measure(self) -> bool:
        counts = len(self.words) > 1 and self.words[0] in ("n", "nb", "num", "number")
        if self.is_identifier or (len(self.words) > 1 and self.words[-1] in _NO_MEASURES and not counts):
            return False
        return counts or self.mentions(_AMOUNTS) or self.is_rate

    @property
    def is_rate(self) -> bool:
        return self.mentions(vocabulary.RATES)


def words_of(name: str) -> tuple[str, ...]:
    return tuple(word for word in normalize_name(_CAMEL_HUMP.sub("_", name)).split("_") if word)


@lru_cache(maxsize=16_384)
def read_name(name: str) -> ColumnName:
    words = words_of(name)
    kept = tuple(word for word in words if word not in vocabulary.LINKING) or words
    marked = [position for position, word in enumerate(kept) if word in vocabulary.MARKERS]
    if _counts_things(words) or not kept:
        return ColumnName(words, kept)
    if marked:
        subject = tuple(word for word in kept if word not in vocabulary.MARKERS)
        return ColumnName(words, subject, vocabulary.MARKERS[kept[marked[-1]]], marked[-1] < len(kept) - 1)
    return _read_joined(words, kept)


def _counts_things(words: Sequence[str]) -> bool:
    """Whether a name is a count, as `num_orders` and `number_of_seats` are and `num_cliente` is not."""
    leads = len(words) > 1 and vocabulary.MARKERS.get(words[0]) == "number"
    return leads and (words[1] == "of" or words[-1].endswith("s"))


def _read_joined(words: tuple[str, ...], kept: tuple[str, ...]) -> ColumnName:
    first, last = kept[0], kept[-1]
    if last not in vocabulary.NOT_MARKED:
        for ending in vocabulary.JOINED_ENDINGS:
            if last.endswith(ending) and _may_be_subject(last.removesuffix(ending), ending):
                return ColumnName(words, (*kept[:-1], last.removesuffix(ending)), vocabulary.MARKERS[ending])
    if first not in vocabulary.NOT_MARKED:
        for beginning in vocabulary.JOINED_BEGINNINGS:
            if first.startswith(beginning) and len(first) - len(beginning) >= 3:
                subject = (first.removeprefix(beginning), *kept[1:])
                return ColumnName(words, subject, vocabulary.MARKERS[beginning], marker_leads=True)
    return ColumnName(words, kept)


def _may_be_subject(opening: str, marker: str) -> bool:
    """Whether letters can be a key's subject. A lone consonant is an initial, as in `dno`; `uno` is a word."""
    is_initial = len(opening) == 1 and opening not in "aeiou"
    return is_initial or len(opening) >= (1 if marker == "id" else 3)


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    """A form that a word's singular and plural share. It need not be a word."""
    for plural, singular in _PLURALS.items():
        if word.endswith(plural) and len(word) > 4:
            word = word.removesuffix(plural) + singular
    word = _INFLECTION.sub("", word)
    return word[:-1] + _LAST_LETTERS.get(word[-1:], word[-1:])


def stems(words: Sequence[str]) -> set[str]:
    """The forms under which a phrase is looked up: `tipos_cliente` inflects its first word, not its last."""
    return {stem("".join(words)), "".join(map(stem, words))} - {""}


def initials(word: str) -> str:
    """The first letter and the next consonant, which abbreviations and other spellings keep."""
    return word[:1] + next((letter for letter in word[1:] if letter not in "aeiouy"), "")


def abbreviates(short: str, long: str) -> bool:
    """As `cust`, `dept` and `prdct` do."""
    if not 3 <= len(short) < len(long) or short[0] != long[0]:
        return False
    if long.startswith(short):
        return len(short) <= _LONGEST_ABBREVIATION
    letters = iter(long)
    clipped = len(short) <= _LONGEST_ABBREVIATION and long.startswith(short[:-1])
    return (clipped or not set(short[1:]) & set("aeiou")) and all(letter in letters for letter in short)


def resembles(one: str, other: str) -> bool:
    """Whether two stems are probably one word, abbreviated or spelled in two ways.

    Being a letter apart is not enough: so are contact and contract, or car and cart.
    """
    if any(map(str.isdigit, one + other)):
        return False
    short, long = sorted((one, other), key=len)
    if abbreviates(short, long) and (len(long) - len(short) > 1 or _is_shortened(short, long)):
        return not any(long.endswith(stem(word)) for word in vocabulary.CLASSIFIERS)
    return len(long) >= _SHORTEST_RESPELLED and _plainly(short) == _plainly(long)


def _is_shortened(short: str, long: str) -> bool:
    """By a vowel, as `usr` is, or by half of a doubled letter, as `adress` is."""
    return short in (long[0] + re.sub("[aeiou]", "", long[1:-1]) + long[-1], re.sub(r"(.)\1(?=.)", r"\1", long))


@lru_cache(maxsize=16_384)
def _plainly(word: str) -> str:
    """A form that a word's spellings share."""
    for pattern, plain in _RESPELLINGS:
        word = re.sub(pattern, plain, word)
    return word
