"""The allowed functions of numbers."""

from functools import partial

from northstar_pipeline.warehouses.spark.refusals import UntranslatableError
from northstar_pipeline.warehouses.spark.translation.casts import half_away
from northstar_pipeline.warehouses.spark.translation.forms import Signature
from northstar_pipeline.warehouses.spark.translation.terms import Term, let

_MOST_PLACES = 22
_SPLITTER = 2**27 + 1


def _divide(top: Term, bottom: Term) -> str:
    """Divide as DuckDB does: by zero it gives an infinity or NaN, where Spark would raise."""
    if bottom.value:
        return f"{top} / {bottom}"
    return let(top, lambda a: let(bottom, lambda b: f"if({b} = 0D, {a} * pow({b}, -1D), {a} / {b})"))


def _divide_whole(top: Term, bottom: Term) -> str:
    if top.type != "HUGEINT":
        return f"{top} div {bottom}"
    return let(top, lambda a: let(bottom, lambda b: f"({a} - {a} % {b}) / {b}"))


def _places(term: Term) -> int:
    places: int = term.constant("a number of decimal places")
    if abs(places) > _MOST_PLACES:
        raise UntranslatableError(f"rounding to {places} places")
    return places


def _nearest(value: str, factor: float, product: str) -> str:
    """DuckDB settles a tie by the exact product. Spark has no fused multiply-add, so Dekker's method finds it."""
    factor_high = factor * _SPLITTER - (factor * _SPLITTER - factor)
    high = f"({value} * {_SPLITTER}D - ({value} * {_SPLITTER}D - {value}))"
    parts = [f"{a} * {b:.17e}" for a in (high, f"({value} - {high})") for b in (factor_high, factor - factor_high)]
    error = f"{parts[0]} - {product} + {' + '.join(parts[1:])}"
    step = f"if(({error}) * {product} < 0D, -0.5D, 0.5D) * signum({product})"
    return f"if(abs({product} - rint({product})) = 0.5D, {product} + {step}, rint({product}))"


def _round_double(number: Term, places: Term) -> str:
    power = _places(places)

    def rounded(value: str) -> str:
        if power >= 0:
            result = f"({let(f'({value} * 1e{power})', partial(_nearest, value, 10.0**power))} / 1e{power})"
        else:
            result = f"({let(f'({value} / 1e{-power})', half_away)} * 1e{-power})"
        return let(result, lambda near: f"if(abs({near}) >= double('inf'), {value if power >= 0 else '0D'}, {near})")

    return let(number, rounded)


def _whole_double(number: Term, beyond: str, step: str) -> str:
    """Write floor or ceil for a double. Spark's own give a BIGINT, which holds fewer numbers."""
    return let(number, lambda x: f"if(rint({x}) {beyond} {x}, rint({x}) {step} 1D, rint({x}))")


FORMS = (
    Signature("+", "number number", "{0} + {1}"),
    Signature("-", "number number", "{0} - {1}"),
    Signature("*", "number number", "{0} * {1}"),
    Signature("+", "number", "{0}"),
    Signature("-", "number", "- {0}"),
    Signature("/ //", "double double", _divide),
    Signature("//", "int int", _divide_whole),
    Signature("% mod", "exact exact", "{0} % {1}"),
    Signature("abs", "number", "abs({0})"),
    Signature("sign", "number", "nanvl(signum({0}), 0D)"),
    Signature("round", "exact", "round({0}, 0)"),
    Signature("round", "exact int", lambda number, places: f"round({number}, {_places(places)})"),
    Signature("round", "double", lambda number: let(number, half_away)),
    Signature("round", "double int", _round_double),
    Signature("floor", "decimal", "floor({0})"),
    Signature("ceil ceiling", "decimal", "ceil({0})"),
    Signature("floor", "double", lambda number: _whole_double(number, ">", "-")),
    Signature("ceil ceiling", "double", lambda number: _whole_double(number, "<", "+")),
    Signature("sqrt", "double", "sqrt({0})"),
    Signature("isnan", "double", lambda number: let(number, lambda x: f"if({x} IS NULL, NULL, isnan({x}))")),
    Signature("isfinite", "double", "abs({0}) < double('inf')"),
)
