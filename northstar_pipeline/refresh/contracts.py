"""Checking a table's columns against its contract."""

from collections.abc import Mapping, Sequence

from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.tables import Column

CONTRACT = "contract"


def check_contract(contract: Mapping[str, str], columns: Sequence[Column], dialect: str) -> CheckResult:
    """Check that the table has exactly the contract's columns and types, in any order."""
    wanted = {name.lower(): type_ for name, type_ in contract.items()}
    found = {column.name.lower(): column.type for column in columns if not column.is_bookkeeping}
    faults = [
        *(f"{name} is missing" for name in wanted if name not in found),
        *(f"{name} ({found[name]}) is not in the contract" for name in found if name not in wanted),
        *(
            f"{name} is {found[name]}, not {wanted[name]}"
            for name in wanted
            if name in found and _spelled(found[name], dialect) != _spelled(wanted[name], dialect)
        ),
    ]
    message = f"The columns differ from the contract: {'; '.join(faults)}. Correct the query, or edit the contract."
    return CheckResult(CONTRACT, not faults, message if faults else "")


def _spelled(type_: str, dialect: str) -> str:
    """One spelling for a type and its aliases, such as INT and INTEGER."""
    from sqlglot import exp
    from sqlglot.errors import SqlglotError

    try:
        return exp.DataType.build(type_, dialect=dialect).sql(dialect)
    except SqlglotError:
        return type_.upper()
