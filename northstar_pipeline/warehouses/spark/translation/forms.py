"""How an allowed function is declared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from northstar_pipeline.warehouses.spark.translation.terms import Term
from northstar_pipeline.warehouses.spark.translation.types import family

_SETS = {
    "exact": ("int", "decimal"),
    "number": ("int", "decimal", "double"),
    "moment": ("date", "time", "zoned"),
    "any": ("int", "decimal", "double", "float", "text", "boolean", "date", "time", "zoned", "blob", "null"),
}


@dataclass(frozen=True)
class Signature:
    """An allowed call. `names` and `arguments` are lists of words. An argument is a family of types; `*` repeats it.

    `spark` is a template or a function of the arguments. Its result is cast to the type that DuckDB's would have.
    """

    names: str
    arguments: str
    spark: str | Callable[..., str]

    def accepts(self, terms: Sequence[Term]) -> bool:
        wanted = self.arguments.removesuffix("*").split()
        if self.arguments.endswith("*"):
            wanted += wanted[-1:] * (len(terms) - len(wanted))
        return len(wanted) == len(terms) and all(
            family(term.type) in _SETS.get(kind, (kind,)) for term, kind in zip(terms, wanted, strict=True)
        )

    def write(self, terms: Sequence[Term]) -> str:
        if isinstance(self.spark, str):
            return self.spark.format(*terms, all=", ".join(map(str, terms)))
        return self.spark(*terms)


def by_name(forms: Sequence[Signature]) -> dict[str, list[Signature]]:
    found: dict[str, list[Signature]] = {}
    for form in forms:
        for name in form.names.split():
            found.setdefault(name, []).append(form)
    return found
