"""The page on which anyone asks a question in SQL. The question is in the address, so it can be shared."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends
from starlette.responses import JSONResponse, Response

from northstar_pipeline.model.errors import NorthstarError
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.service.admin import tags, warehouses
from northstar_pipeline.service.reading import browsing, querying
from northstar_pipeline.web.request import Visiting
from northstar_pipeline.web.sign_ins import is_from_another_site
from northstar_pipeline.web.views.charts import chart_answer

router = APIRouter(prefix="/query")

_MOST_ROWS = 1_000


@dataclass(frozen=True)
class Asked:
    sql: str = ""
    warehouse: str = LAKE
    as_of: str = ""


@router.get("")
def query(visit: Visiting, asked: Annotated[Asked, Depends()], x: str = "", y: str = "", chart: str = "") -> Response:
    """A warehouse may bill for a query, so a link on another site only fills it in."""
    caller, answer, problem = visit.caller, None, ""
    caller.workspace.warehouse(asked.warehouse)
    if asked.sql.strip() and (asked.warehouse == LAKE or not is_from_another_site(visit.request)):
        try:
            as_of = asked.as_of.strip() or None
            answer = querying.run_query(caller, asked.sql, warehouse=asked.warehouse, limit=_MOST_ROWS, as_of=as_of)
        except NorthstarError as error:
            problem = redact(str(error))
    return visit.page(
        "query.html",
        asked=vars(asked),
        answer=answer,
        problem=problem,
        chart=chart_answer(answer, x, y, chart) if answer else None,
        tables=browsing.readable_tables(caller, asked.warehouse),
        warehouses=list(warehouses.list_warehouses(caller)),
        tags=tags.list_tags(caller),
    )


@router.get("/names")
def names(visit: Visiting, warehouse: str = LAKE) -> Response:
    """The tables and columns that an editor completes."""
    tables = browsing.readable_tables(visit.caller, warehouse)
    return JSONResponse({table: {column.name: column.type for column in columns} for table, columns in tables.items()})
