"""The macros and variables that a workspace's queries may use."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated

from pydantic import FiniteFloat, Strict, StrictBool, StrictInt, StrictStr

from northstar_pipeline.model.expansions import used_in
from northstar_pipeline.model.hashing import hash_of

_Scalar = StrictBool | StrictInt | StrictStr | FiniteFloat | Annotated[datetime, Strict()] | date
Variable = _Scalar | tuple[_Scalar, ...]


@dataclass(frozen=True)
class MacroLibrary:
    """Each macro's text and each variable's value, by its name in lower case."""

    macros: Mapping[str, str]
    variables: Mapping[str, Variable]

    def digest(self, name: str) -> str:
        """Of a macro, or of a variable written as `$name`."""
        content = self.variables.get(name[1:]) if name.startswith("$") else self.macros.get(name)
        return hash_of(content)[:12]

    def changed_in(self, sql: str) -> list[str]:
        """Those that a stored query was expanded with, and that are different now."""
        return [name for name, digest in used_in(sql).items() if digest != self.digest(name)]
