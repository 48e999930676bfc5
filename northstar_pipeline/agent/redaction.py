"""Keeping cells' values out of prompts when `sample_rows` is 0. Engines quote values in their errors, in any form."""

import re

_HIDDEN = "…"
_QUOTED_OR_WORD = re.compile(r"""(?<!\w)'.*?'(?!\w)|(?<!\w)".*?"(?!\w)|\w+""", re.DOTALL)
_ERROR_WORDS = """
    a accepted active add added after against aggregate all allowed already ambiguous an and another any appear are
    argument arguments as at be because before bigint binder binding bindings bool boolean built but by call can
    candidate candidates cannot cast casting casts catalog change changed clause column columns compare compute
    contain conversion convert converted correct could cycle data dataset datasets date decimal deterministic did
    division do does double draft duplicate error exactly exist exists expected expecting explicit expression failed
    fails field find float for format formats found from function functions give given gives group has have here hold
    holds identifier illegal in input inputs instead int integer interval into invalid is it its join joins layer
    limit line list longer lose match matches may mean memory might misread missing more must name named names near
    need nested new no not now null number numeric of on one only operator or order out output outputs overflow parse
    parser part plain processed query range raw read reads reference referenced relation remove removed result results
    returned retyped row rows scalar select so source specifier store stored string subquery syntax t table text than
    that the this time timestamp to too twice type types unique unknown upstream use used value values varchar
    warehouse was were when where which window with without would write you zero zone
"""


def without_values(message: str, already_seen: str) -> str:
    """`message` with only the words that errors are made of, and the names in text that the model has already seen."""
    seen = {word for word in re.findall(r"\w+", already_seen) if not word[0].isdigit()}
    ordinary = set(_ERROR_WORDS.split())

    def shown(match: re.Match[str]) -> str:
        text = match[0]
        if text[0] in "'\"":
            return text if all(name in seen for name in text[1:-1].split(".")) else f"{text[0]}{_HIDDEN}{text[0]}"
        return text if text in seen or text.lower() in ordinary else _HIDDEN

    return _QUOTED_OR_WORD.sub(shown, message)
