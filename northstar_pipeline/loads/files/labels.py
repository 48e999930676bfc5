"""Words that give a header, a total or a note away where the kinds of its cells do not."""

import calendar
import re
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from zoneinfo import available_timezones

from northstar_pipeline.loads.files.cells import filled
from northstar_pipeline.loads.files.fields import Row

_COLUMN_NAME = re.compile(
    r"(?:[a-z]+[ _])?(?:id|name|code|number|date|type)|(?:first|last|full|user|sur|vor|nach)name"
    r"|e-?mail|phone|address|city|town|state|country|region|zip|category|description|status|title|product|item|sku"
    r"|customer|department|store|branch|size|age|gender|year|month|key|value|label|amount|price|quantity"
    r"|nom|nombre|nome|naam|ville|ciudad|cidade|stadt|ort|pays|país|land|datum|fecha|kunde|cliente?|produkt|producto",
    re.IGNORECASE,
)
_MEASURE = re.compile(
    r"\b(?:units?|einheit|unité|unidad|number|total|rate|count|share|estimate|index|population|per ?cent)\b|%",
    re.IGNORECASE,
)
_DETAIL = re.compile(
    r"(?:account|acct|konto|compte|cuenta)\w*(?: \w+)?|iban|bic|currency|währung|period|zeitraum|from|to|von|bis"
    r"|.*\b(?:balance|saldo|solde|kontostand)\b.*|total (?:credits|debits|deposits|withdrawals)",
    re.IGNORECASE,
)
# An e-mail address, a link or a UUID.
_ADDRESS = re.compile(r"[\w.+'-]+@[\w-]+(?:\.[\w-]+)+|https?://\S+|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){4}[0-9a-fA-F]{8}")
_TAG = re.compile(r"#[a-z][a-z0-9_]*(?: ?\+[a-z][a-z0-9_]*)*")
_UNIT = re.compile(
    r"\[[^\]]{1,20}\]|\([^\d)]{1,20}\)|(?:in )?(?:[$€£¥%‰]|usd|eur|gbp|chf|jpy|[kcmµ]?(?:m[23²³]?|g|l|s|wh?|pa|hz|v)"
    r"|°[cf]?|deg ?[cf]|m/s|km/h|mph|mg/l|lbs?|ft|min|h|pcs|ppm|hpa|bar|units?|years?|days?|hours?|percent"
    r"|number|no\.|anzahl|prozent|personen|persons|thousands?|millions?|milliers|miles|tonnes)",
    re.IGNORECASE,
)
FOOTNOTE_MARK = re.compile(r"(?:\(?\w{1,2}\)|\[[\w ]{1,8}\]|[¹²³⁴-⁹])\s+")
NOTE = re.compile(
    r"(?:(?:data )?sources?|notes?|footnotes?|quellen?|fuentes?|font[ei]s?|remarques?|notas?|hinweise?|stand|champ"
    r"|lecture|bron|källa|kilde|źródło|zdroj|anmerkung(?:en)?|fu(?:ß|ss)noten?|(?:symbol )?legend|источник"
    r"|примечани[ея]|[数資资]?[据料]?[来來]源|注|註|出典|出所|資料|자료|주)\s*\d?\s*[:：)）]|(?:foot)?notes?$|※"
    rf"|©|copyright\b|[*#†]+\s|{FOOTNOTE_MARK.pattern}(?:\S+ ){{2,}}\S+\.$"
    r"|(?:report |data )?(?:generated|exported|printed|created|downloaded|extracted|prepared|last updated?|released?)"
    r"\s*(?::|on\b|at\b|by\b|from\b|date\b|\d)|(?:special values?|last updated?):?$"
    r"|(?:available|observation) flags"
    r"|[-=*\s]*end of (?:report|file|data)|\(?\d[\d,.]* (?:rows?|records?)\b|page \d+ of \d+|[-=_`]{3,}$"
    r"|(?:total|number of) (?:rows|records)\b|(?:row|record) count\b|confidential\b|(?:for )?internal use only",
    re.IGNORECASE,
)
# Both Python and DuckDB read this one.
TOTAL_WORDS = (
    "(?:sub|sous|sotto)?-?tota(?:le?s?|ux|al|lt|is|li)|sum|summe|summa|suma|somme|soma|gesamt(?:summe|ergebnis|betrag)?"
    "|insgesamt|zusammen|zwischensumme|ergebnis|ensemble|razem|ogółem|celkem|spolu|összesen|yhteensä|i alt|ukupno"
    "|skupaj|kokku|toplam|jumlah|σύνολο|итого|всего|усього|разом|المجموع|รวม|tổng(?: cộng| số)?"
    "|[合总總総小][計计]|[总總総][数數]|計|합계|소계|총계|계"
)
TOTAL_INSIDE = rf"(?:^|[\s(:.*_-])(?:{TOTAL_WORDS})(?:$|[\s):,*(\[-])"
_TOTAL_INSIDE = re.compile(rf"{TOTAL_INSIDE}|^(?:all|alle|both|tous|toutes|tod[oa]s|ambos) ", re.IGNORECASE)
_TOTAL_ALONE = re.compile(
    rf"\W*(?:{TOTAL_WORDS}|(?-i:[Aa]ll)|overall)(?: ?[(\[]\w{{1,6}}[)\]]|[\d¹²³])?\W*", re.IGNORECASE
)
# No firm or product has such a name.
_TOTAL_ONLY = re.compile(
    r"\W*(?:(?:grand|overall|net) totals?|sub[- ]?totals?|sous-total|totals\b|total ?:\W*$|total: (?-i:[a-z])"
    r"|totals? (?:for|général|general|geral|nacional)\b|insgesamt|zusammen\b|zwischensumme|summe\b|итого\b|всего"
    r"|gesamt(?:summe|ergebnis)?\b|ogółem|celkem|összesen|yhteensä|[合总總総小][計计]|[总總総][数數]|합계|소계|총계)",
    re.IGNORECASE,
)
SUMMARY = re.compile(
    r"(?:average|avg|mean|median|count|min(?:imum)?|max(?:imum)?|end|turnover|umsatz):?", re.IGNORECASE
)
AVERAGE = re.compile(
    r"\b(?:average|avg|mean)\b(?: (?:of|for|all) .*| \(.*|\W*)$"
    r"|durchschnitt$|\b(?:mittelwert|moyenne|promedio|média|gemiddeld)\b|平均|평균",
    re.IGNORECASE,
)
CHANGE = re.compile(
    r"\b(?:change|growth|veränderung|variation|variación|variação|évolution)\b|前年|増減", re.IGNORECASE
)
# The number of people who were asked, under the results of a survey.
SAMPLE = re.compile(r"(?:sample sizes?|(?:un)?weighted (?:bases?|sample|counts?))(?: ?[(\[].*|\W*)$", re.IGNORECASE)
OF_WHICH = re.compile(
    r"\W*(?:(?:of which|of whom|thereof|darunter|(?-i:dont)(?! know)|waarvan|varav|di cui|w tym|из них)\b|うち|其中)",
    re.IGNORECASE,
)
BALANCE = re.compile(
    r"(?:(?:opening|closing|beginning|starting|ending|final|new|previous|alter|neuer|ancien|nouveau) )?"
    r"(?:balance|(?:anfangs|end|schluss|begin|eind)?saldo|solde|kontostand)"
    r"(?: (?:brought|carried) forward| [bc]/[fd]| (?:as of|am|au|per) .*| ini[ctz]iale?| finale?| anterior)?:?",
    re.IGNORECASE,
)


class TotalWord(IntEnum):
    """How plainly a label says "total"."""

    NONE = 0
    INSIDE = 1
    ALONE = 2
    CERTAIN = 3


def total_word(label: str) -> TotalWord:
    if len(label) > 120:
        return TotalWord.NONE
    if _TOTAL_ONLY.match(label):
        return TotalWord.CERTAIN
    if _TOTAL_ALONE.fullmatch(label.replace("\u3000", "")):
        return TotalWord.ALONE
    return TotalWord.INSIDE if _TOTAL_INSIDE.search(label) else TotalWord.NONE


def count_names(row: Row) -> int:
    """How many of its cells are common names of columns."""
    return sum(_COLUMN_NAME.fullmatch(cell.strip()) is not None for cell in row.cells)


def count_measures(row: Row) -> int:
    """How many of its cells say what is measured, or in which unit."""
    return sum(_MEASURE.search(cell) is not None for cell in row.cells)


def is_detail(row: Row) -> bool:
    """A fact about a statement, such as its account or its opening balance."""
    label = row.cells[0].strip()
    return len(label) < 80 and _DETAIL.fullmatch(label) is not None


def is_address(cell: str) -> bool:
    return _ADDRESS.fullmatch(cell.strip()) is not None


def are_proper_names(cell: str, below: Sequence[str]) -> bool:
    """Whether a cell and a third of those below it are large cities, or are months or days of the week."""
    return any(cell in names and sum(other in names for other in below) * 3 >= len(below) for names in _proper_names())


@cache
def _proper_names() -> tuple[set[str], set[str]]:
    zones = (re.fullmatch(r"(?:Africa|America|Asia|Australia|Europe)/(\w+)", zone) for zone in available_timezones())
    cities = {zone[1].replace("_", " ") for zone in zones if zone} - {"North", "South", "West"}
    return cities, {*calendar.month_name[1:], *calendar.day_name}


def is_import_ids(row: Row) -> bool:
    """The row that Qualtrics writes under its header and the texts of its questions."""
    return all(cell.startswith('{"ImportId":') for cell in filled(row))


def is_rule(row: Row) -> bool:
    """The dashes that database clients draw under a header."""
    cells = [cell.strip() for cell in row.cells]
    if len(cells) > 3 and not cells[0] and not cells[-1]:
        cells = cells[1:-1]
    # psql joins its columns' dashes with "+", which is no delimiter.
    dashes = r"-+(?:\+-+)*|=+" if len(cells) == 1 else r":?-+:?|=+"
    return all(re.fullmatch(dashes, cell) for cell in cells) and any(len(cell) > 2 for cell in cells)


def is_tags(row: Row) -> bool:
    """The hashtags that humanitarian data has under its header, such as `#affected+f`."""
    cells = filled(row)
    return len(cells) > 1 and all(_TAG.fullmatch(cell.strip()) for cell in cells)


def unit_columns(row: Row) -> list[int]:
    """The columns that it gives a unit to. None unless that is all it does."""
    columns = [column for column, cell in enumerate(row.cells) if _UNIT.fullmatch(cell.strip())]
    return columns if len(columns) == sum(cell.strip() != "-" for cell in filled(row)) else []
