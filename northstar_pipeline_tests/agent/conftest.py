import pytest

from northstar_pipeline.agent.briefs import TableBrief
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.tables import Column, Rows


@pytest.fixture
def sales():
    columns = (Column("id", "VARCHAR"), Column("buyer", "VARCHAR"), Column("amount", "VARCHAR"))
    sample = Rows(columns, [("1", "Quispe", "1,200.50"), ("2", "Okafor", "77.25"), ("3", None, "n/a")])
    return TableBrief(Ref("raw", "sales"), columns, 3, {"amount": "numbers with thousands separators"}, sample)
