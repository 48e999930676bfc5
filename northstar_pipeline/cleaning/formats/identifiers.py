"""What a column's name and digits say about whether its values are labels or quantities."""

import re
from collections.abc import Sequence

from northstar_pipeline.cleaning.types import NARROW_PRECISION
from northstar_pipeline.cleaning.values.numerals import Numeral
from northstar_pipeline.model.cleaning import Convention


def _words(*lines: str) -> frozenset[str]:
    return frozenset(word for line in lines for word in line.split())


_ID = _words("id ids key pk fk uid identifier identificador identifiant kennung schlussel schluessel")
_CODE = _words("code codes cod codigo cd cve clave kode kennzahl kennziffer bbl")
_SERIAL = _words("no nr nro num number numero nummer ref reference referencia")
_POSTAL = _words("zip zipcode zip5 zcta zcta5 postal postale postcode postalcode plz postleitzahl cep cp npa")
_PHONE = _words(
    "phone telephone phonenumber tel fax cellphone msisdn whatsapp",
    "telefono telefone telefon telefonnummer rufnummer fone",
)
_MOBILE = _words("mobile cell celular movil portable handy")
_REGISTER = _words(
    "fips geoid insee ibge ags ubigeo naics sic nace cnae isbn isbn10 isbn13 issn ean ean13 upc gtin barcode sku",
    "ssn ein npi cusip iban imei iccid passport cpf cnpj dni nif cif cuit cuil rut ruc nit cedula siren siret",
    "duns cnes ncm",
)
_MEASURE = _words(
    "amount total sum count qty quantity price cost value balance revenue sales income population pop gdp budget",
    "rate ratio pct percent share avg mean median min max size bytes length area volume users subscriptions calls",
    "assets liabilities cap debt equity profit spending expenditure expenses exports imports usd eur employees workers",
    "importe monto cantidad precio valor saldo poblacion quantidade preco populacao montant prix valeur nombre",
    "betrag preis summe anzahl menge wert umsatz einwohner",
)
_TIME = _words("time timestamp ts epoch ms millis at created updated modified")
_DATE = _words("date dates dt day dob birthdate yyyymmdd fecha fec dia data jour datum tag")
_PLAIN_DATE = _words("date dob birthdate fecha datum")
_NOT_A_DATE = _words("to days sk num number serial diff offset julian mjd")
_WHOLE = _words(
    "clp cop idr vnd pyg huf isk pesos rupiah monto importe",
    "population poblacion populacao habitantes einwohner anzahl inwoners abitanti",
)
_DERIVED = _words("per por pro rate tasa taxa ratio pct percent share avg mean density growth million millions log")
_LIST = _words("list lists lista liste ids codes codigos tags diagnoses diagnosis icd icd9 cpt naics sic zips")
_BIRTH = re.compile("birth|born|(^|_)dob($|_)|nacim|nasc|naiss|geburt|geboren")
_FUTURE = re.compile("matur|expir|(^|_)due|valid|forecast|projected|vencim|caduc|echeance|fae?llig|ablauf|gue?ltig")
_VERSION = _words("version versao chapter seccion capitulo chapitre kapitel icd icd9")
_SURNAME = _words("name surname lastname apellido apellidos sobrenome nome nom nachname")
_COUNTRY = _words("country pais pays land iso iso2")

_FLAG = _words(
    "is has flag flg fl ind in indicador indicateur es tiene tem possui est ist hat activo ativo actif aktiv"
)
_ENDINGS = (
    *("postalcode", "postcode", "zipcode", "zip", "fips", "phonenumber", "phone", "barcode", "code"),
    *("number", "nummer", "schlussel", "schluessel", "kennziffer", "kennzahl", "id", "date", "datum", "name"),
)
_JOINED_CODE = re.compile(r"(codigo|code|cod)(?!ing|ed$|er$|ers$|ec$|ecs$|igo|e$|es$)([a-z]{3,})")
_NO_ENDINGS = ("paid", "valid", "grid", "bid", "acid", "solid", "liquid", "fluid", "covid", "geoid", "idate")

_LONGEST_QUANTITY = 15
_SHORTEST_SERIAL = 11
_SHORTEST_ACCOUNT = 9
_SHORTEST_PHONE = 7
_SHORTEST_CODE = 3


def _name_words(name: str) -> list[str]:
    """Names lose their capitals on loading, so that BillingPostalCode is one word. Known parts are split off."""
    return [part for word in name.lower().split("_") for part in _parts(word)]


def _parts(word: str) -> list[str]:
    if word not in _POSTAL | _REGISTER | _VERSION | _COUNTRY:
        word = re.sub(r"(?<=[a-z]{3})[0-9]+$|(?<=code)s$", "", word)
    ending = next((ending for ending in _ENDINGS if word.endswith(ending)), word)
    if word != ending and not word.endswith(_NO_ENDINGS):
        return [word.removesuffix(ending), ending]
    joined = _JOINED_CODE.fullmatch(word)
    return list(joined.groups()) if joined else [word]


def _has(name: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(_name_words(name))


def names_measure(name: str) -> bool:
    """The noun that counts comes last in English and German, as in area_code, and first in codigo_area."""
    words = _name_words(name)
    if words[-1] == "count" or "per" in words[1:-1] or words[-2:] == ["of", "code"]:
        return True
    return _has(name, _MEASURE) and words[-1] not in _ID | _CODE and words[0] not in _ID | _CODE


def names_identifier(name: str) -> bool:
    """Whether the name says that no value may be lost."""
    if names_measure(name) or names_date(name):
        return False
    return _has(name, _ID | _CODE | _POSTAL | _PHONE | _REGISTER) or _name_words(name)[-1] in _SERIAL


def names_date(name: str) -> bool:
    return _has(name, _DATE) and not _has(name, _ID | _MEASURE)


def names_only_dates(name: str) -> bool:
    """Whether even a plain number there is a date. Beside other words, a day may count something: steps_per_day."""
    words = _name_words(name)
    if len(words) == 1 and words[0] in _DATE - {"data", "tag"}:
        return True
    return not {words[0], words[-1]}.isdisjoint(_PLAIN_DATE) and not _has(name, _ID | _MEASURE | _NOT_A_DATE)


def names_whole_amount(name: str) -> bool:
    """Whether it counts, or names a currency without decimals, so that 12.990 is hardly a fraction."""
    return _has(name, _WHOLE) and not _has(name, _DERIVED)


def names_list(name: str) -> bool:
    return _has(name, _LIST) and _name_words(name)[-1] in _LIST | _CODE


def names_birth(name: str) -> bool:
    return _BIRTH.search(name.lower()) is not None


def names_future(name: str) -> bool:
    return _FUTURE.search(name.lower()) is not None


def names_flag(name: str) -> bool:
    return _has(name, _FLAG)


def names_surname(name: str) -> bool:
    return _has(name, _SURNAME)


def names_country(name: str) -> bool:
    return _has(name, _COUNTRY)


def holds_labels(name: str, numerals: Sequence[Numeral]) -> bool:
    """Whether these numerals are codes, whose form matters. Plain integer ids are not."""
    if any(numeral.leading_zero for numeral in numerals):
        return True
    if names_identifier(name) and any(numeral.footnote or numeral.ending for numeral in numerals):
        return True
    if names_measure(name) or any(numeral.unit for numeral in numerals):
        return False
    texts = [numeral.text for numeral in numerals]
    if names_list(name) and any("," in text for text in texts) and not any("." in text for text in texts):
        return True
    if all(re.fullmatch(r"\+?[0-9 ]+", text) for text in texts) and _digit_labels(name, texts):
        return True
    # An id that passed through a floating-point column ends in ".0".
    if all(re.fullmatch(r"-?[0-9]+(\.0)?", text) for text in texts):
        return _has(name, _POSTAL | _PHONE | _REGISTER | _VERSION) and any("." in text for text in texts)
    if any(Convention.POINT not in numeral.readings or " " in numeral.text for numeral in numerals):
        return _has(name, _PHONE | _REGISTER | _POSTAL) or _names_label(name)
    return _names_label(name)


def _names_label(name: str) -> bool:
    """Whether a name plainly marks a label. `pk`, `cd` and `lipid` do not, since they also name measurements."""
    words = name.lower().split("_")
    plain = (_ID | _CODE | _VERSION) - {"pk", "fk", "cd", "cod", "key"}
    return words[-1] in plain or words[0] in plain - _VERSION or words[-1].endswith("code")


def _digit_labels(name: str, texts: Sequence[str]) -> bool:
    lengths = {sum(map(str.isdigit, text)) for text in texts}
    shortest, longest = min(lengths), max(lengths)
    signed = [text.startswith("+") for text in texts]
    if (any(signed) and shortest >= _SHORTEST_PHONE) or (all(signed) and names_identifier(name)):
        return True
    if _has(name, _PHONE):
        return longest >= _SHORTEST_PHONE
    if _has(name, _MOBILE) and shortest >= _SHORTEST_PHONE and longest - shortest <= 3:
        return True
    if _has(name, _POSTAL):
        return 4 <= longest <= 9 and (shortest >= 3 or not _has(name, frozenset({"cp"})))
    if _has(name, _REGISTER) or longest > NARROW_PRECISION:
        return True
    if longest > _LONGEST_QUANTITY and (shortest >= _SHORTEST_SERIAL or names_identifier(name)):
        return True
    if _has(name, _CODE):
        # Codes of several widths may have lost their leading zeros, while those that start from 1 only count.
        return longest > 1 and (shortest == longest or shortest >= _SHORTEST_CODE)
    if shortest != longest:
        return False
    if _name_words(name)[-1] in _SERIAL:
        return longest >= _SHORTEST_ACCOUNT
    spaced = all(" " in text for text in texts)
    return longest >= (9 if spaced else _SHORTEST_SERIAL) and not _has(name, _TIME | _DATE)
