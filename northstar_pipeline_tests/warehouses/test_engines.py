"""What only one engine does."""

from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pytest

from northstar_pipeline.model.errors import SqlError, TargetError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.lake_settings import Limits
from northstar_pipeline.model.names import Target
from northstar_pipeline.warehouses.registry import open_warehouse
from northstar_pipeline_tests.support.bench import engines


@engines("postgres")
def test_postgres_keeps_an_older_snapshot_and_an_index_through_a_rebuild(remote):
    import psycopg

    dataset = remote.build(remote.dataset("results.total"), "SELECT 1 AS x").dataset
    remote.site.execute(f"CREATE INDEX ON {dataset.target} (x)")
    with psycopg.connect(remote.site.url) as reader:
        reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        remote.build(dataset, "SELECT 2 AS x")
        assert reader.execute(f"TABLE {dataset.target}").fetchall() == [(1,)]
    remote.build(dataset, "SELECT 0 AS first, 3 AS x")
    assert remote.site.execute(f"SELECT count(*) FROM pg_indexes WHERE tablename = '{dataset.target.table}'") == [(1,)]


@engines("postgres")
def test_postgres_publishes_nothing_when_a_trigger_would_keep_the_old_rows(remote):
    dataset, keep = remote.build(remote.dataset("results.total"), "SELECT 1 AS x").dataset, remote.target("keep")
    remote.site.execute(
        f"CREATE FUNCTION {keep}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'; "
        f"CREATE TRIGGER keep BEFORE DELETE ON {dataset.target} FOR EACH ROW EXECUTE FUNCTION {keep}()"
    )
    with pytest.raises(TargetError, match="2 rows in place of 1"):
        remote.build(dataset, "SELECT 2 AS x")
    assert remote.seen_by_others(dataset.target) == [(1,)]


@engines("postgres", "mysql")
def test_a_foreign_key_blocks_a_rebuild_and_is_named(remote):
    dataset, notes = remote.build(remote.dataset("results.total"), "SELECT 1 AS x").dataset, remote.target("notes")
    key = f"FOREIGN KEY (x) REFERENCES {dataset.target} (x) ON DELETE CASCADE"
    remote.site.execute(f"ALTER TABLE {dataset.target} ADD UNIQUE (x)")
    remote.site.execute(f"CREATE TABLE {notes} (x {dataset.columns[0].type}, {key})")
    remote.site.execute(f"INSERT INTO {notes} VALUES (1)")
    with pytest.raises(TargetError, match=notes.table):
        remote.build(dataset, "SELECT 1 AS x")
    assert remote.seen_by_others(notes) == [(1,)]


@engines("mysql")
def test_a_trigger_blocks_a_mysql_rebuild_and_is_named(remote):
    dataset, name = remote.build(remote.dataset("results.total"), "SELECT 1 AS x").dataset, remote.target("positive")
    remote.site.execute(f"CREATE TRIGGER {name} BEFORE INSERT ON {dataset.target} FOR EACH ROW SET NEW.x = abs(NEW.x)")
    remote.site.execute(f"GRANT TRIGGER ON {dataset.target} TO {remote.site.account}")
    with pytest.raises(TargetError, match=f"the trigger {name.table}"):
        remote.build(dataset, "SELECT 2 AS x")
    assert remote.seen_by_others(dataset.target) == [(1,)]


@engines("postgres")
def test_postgres_offers_a_schema_or_ownership_where_they_are_missing(remote):
    site, dataset = remote.site, remote.dataset("results.total", f"fresh_{remote.suffix}")
    site.execute(f"REVOKE CREATE ON DATABASE {site.account} FROM {site.account}")
    problems = remote.warehouse.check_rights(dataset, [])
    site.execute(f"GRANT CREATE ON DATABASE {site.account} TO {site.account}")
    assert [problem.statement.split()[:2] for problem in problems] == [["CREATE", "SCHEMA"]]
    site.execute(problems[0].statement)
    remote.build(dataset, "SELECT 1 AS x")
    site.execute(f"ALTER TABLE {dataset.target} OWNER TO CURRENT_USER")
    [problem] = remote.warehouse.check_rights(dataset, [])
    site.execute(problem.statement)
    assert remote.rows(remote.build(dataset, "SELECT 2 AS x")) == [(2,)]


@engines("postgres")
def test_postgres_values_that_python_would_round_come_as_text(remote):
    sql = """SELECT '{"a": 0.12345678901234567890}'::jsonb AS j, interval '1 month' AS i"""
    assert remote.fetch(sql).rows == [('{"a": 0.12345678901234567890}', "P1M")]
    moments = (
        "'infinity'::date, '-infinity'::timestamptz, '0044-03-15 BC'::date, '20000-01-01'::timestamp, time '24:00'"
    )
    assert remote.fetch(f"SELECT {moments}, timestamptz '2024-03-02 10:00+05:30'").rows == [
        (
            *("infinity", "-infinity", "0044-03-15 BC", "20000-01-01 00:00:00", "24:00:00"),
            datetime(2024, 3, 2, 4, 30, tzinfo=UTC),
        )
    ]


@engines("postgres")
def test_postgres_never_calls_a_users_function_for_a_query(remote):
    items, peek = remote.source(), f"peek_{remote.suffix}"
    remote.site.execute(
        f"CREATE FUNCTION public.{peek}(anyelement) RETURNS text LANGUAGE sql AS $$SELECT 'hidden'$$; "
        "CREATE FUNCTION public.upper(int) RETURNS text LANGUAGE sql AS $$SELECT 'hidden'$$; "
        "CREATE EXTENSION IF NOT EXISTS citext"
    )
    for call in (f"i.{peek}", f"i.{peek.upper()}", f'i.U&"\\0070{peek[1:]}"', "upper(id)"):
        sql = f"SELECT {call} AS found FROM processed.items AS i"
        with pytest.raises(SqlError, match="not built in"):
            remote.fetch(sql, items)
        for view in (False, True):
            with pytest.raises(SqlError, match="not built in"):
                remote.build(remote.dataset("results.found", view=view), sql, items)
    assert remote.fetch(f"SELECT upper('a') AS {peek}, strpos('aB'::citext, 'b'::citext)").rows == [("A", 2)]
    theirs = remote.dataset("processed.theirs", remote.site.shop)
    remote.foreign_view("theirs", "upper(id) AS upper", items.dataset.target)
    assert remote.fetch("SELECT min(upper) FROM processed.theirs", Input(theirs.name.ref, theirs)).rows == [("hidden",)]


@engines("postgres")
def test_postgres_refuses_its_own_schemas_in_the_plan(remote):
    [problem] = remote.warehouse.check_rights(remote.dataset("results.total", "pg_temp"), [])
    assert (problem.check, problem.statement) == ("target", None)


@engines("mysql")
def test_mysql_types_are_spelled_as_declared_and_survive_a_build(remote):
    declared = {
        "tinyint(1)": ("1", 1),
        "smallint": ("-3", -3),
        "bigint unsigned": ("18446744073709551615", 2**64 - 1),
        "decimal(65,30)": ("0.5", Decimal("0.5")),
        "decimal(5,0)": ("7", 7),
        "double": ("0.1", 0.1),
        "char(3)": ("'ü'", "ü"),
        "varchar(20)": ("'é'", "é"),
        "text": ("'t'", "t"),
        "longtext": ("'l'", "l"),
        "varbinary(4)": ("X'FF'", b"\xff"),
        "json": ("'[1]'", "[1]"),
        "bit(3)": ("5", 5),
        "year": ("2024", 2024),
        "time": ("'09:30'", time(9, 30)),
        "time(3)": ("'-30:00'", timedelta(hours=-30)),
        "timestamp(3)": ("'2024-03-02 10:00:00+05:30'", datetime(2024, 3, 2, 4, 30, tzinfo=UTC)),
    }
    source = remote.source("processed.typed", "SELECT 1 AS x")
    table = source.dataset.target
    remote.site.execute(f"DROP TABLE {table}")
    remote.site.execute(f"CREATE TABLE {table} ({', '.join(f'`{kind}` {kind}' for kind in declared)}) CHARSET latin1")
    remote.site.execute(f"INSERT INTO {table} VALUES ({', '.join(sql for sql, _ in declared.values())})")
    assert [column.type for column in remote.warehouse.inspect(table)] == list(declared)
    built = remote.build(remote.dataset("results.typed"), "SELECT * FROM processed.typed", source)
    assert [column.type for column in built.dataset.columns] == [kind.replace("year", "smallint") for kind in declared]
    assert remote.rows(built) == [tuple(value for _, value in declared.values())]


@engines("mysql")
@pytest.mark.parametrize("view", [False, True])
@pytest.mark.parametrize("grouping", ["", "GROUP BY 1"])
def test_mysql_keeps_every_year(remote, view, grouping):
    days = " UNION ALL ".join(f"SELECT DATE '{year}-01-01' AS day" for year in ("0050", "1900", "9999"))
    sql = f"SELECT year(day) AS year FROM processed.days {grouping}"
    built = remote.build(remote.dataset("results.years", view=view), sql, remote.source("processed.days", days))
    assert remote.rows(built) == [(50,), (1900,), (9999,)]


@engines("mysql")
def test_mysql_does_not_cut_a_long_concatenation(remote):
    sql = "SELECT group_concat(repeat('x', 1000) SEPARATOR '') AS joined FROM processed.items"
    assert remote.rows(remote.build(remote.dataset("results.long"), sql, remote.source())) == [("x" * 4000,)]


@engines("clickhouse")
def test_clickhouse_does_not_turn_an_early_date_into_1970(remote):
    early = remote.source("processed.early", "SELECT toDate32('1950-01-01') AS born")
    with pytest.raises(SqlError, match="out of bounds"):
        remote.build(remote.dataset("results.born"), "SELECT CAST(born AS Date) AS born FROM processed.early", early)


@engines("clickhouse")
def test_clickhouse_refuses_a_column_without_a_type(remote):
    with pytest.raises(SqlError, match="cannot store column nothing"):
        remote.build(remote.dataset("results.empty"), "SELECT NULL AS nothing")


@engines("snowflake")
def test_snowflake_stores_plain_names_in_upper_case(remote):
    assert remote.warehouse.default_target("mart", "größe") == Target("MART", "größe")


@engines("snowflake")
def test_snowflake_offers_a_virtual_warehouse_that_the_role_may_not_use(remote):
    if "emulated" not in remote.site.url:
        pytest.skip("It would need a second virtual warehouse.")
    warehouse, dataset = (
        open_warehouse("wh", f"{remote.site.url}&warehouse=small", Limits()),
        remote.dataset("results.x"),
    )
    [problem] = warehouse.check_rights(dataset, [])
    assert problem.statement == f'GRANT USAGE ON WAREHOUSE "SMALL" TO ROLE "{remote.site.account}";'
    remote.site.execute(problem.statement)
    assert warehouse.check_rights(dataset, []) == []


@engines("snowflake")
@pytest.mark.parametrize("view", [False, True])
def test_snowflake_stores_an_expression_without_an_alias(remote, view):
    dataset = remote.dataset("results.count", view=view)
    assert remote.rows(remote.build(dataset, "SELECT count(*) FROM processed.items", remote.source())) == [(4,)]


@engines("snowflake")
@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_snowflake_keeps_a_table_whose_policy_a_rebuild_would_remove(remote, kind):
    if "emulated" not in remote.site.url:
        pytest.skip("It would need a policy, which not every edition has.")
    built = remote.build(remote.dataset("results.guarded", view=kind == "VIEW"), "SELECT 1 AS x")
    remote.site.execute(f"ALTER {kind} {built.dataset.target} ADD ROW ACCESS POLICY own_rows ON (x)")
    with pytest.raises(TargetError, match="has a row access policy"):
        remote.build(built.dataset, "SELECT 2 AS x")
    assert remote.rows(built) == [(1,)]
    remote.site.execute(f"ALTER {kind} {built.dataset.target} DROP ROW ACCESS POLICY own_rows")
    assert remote.rows(remote.build(built.dataset, "SELECT 2 AS x")) == [(2,)]


@engines("snowflake")
@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_snowflake_keeps_tags_and_refuses_to_rename_a_tagged_column(remote, kind):
    if "emulated" not in remote.site.url:
        pytest.skip("It would need a tag.")
    built = remote.build(remote.dataset(f"results.tagged_{kind.lower()}", view=kind == "VIEW"), "SELECT 1 AS x, 1 AS y")
    remote.site.execute(f"ALTER {kind} {built.dataset.target} MODIFY COLUMN X SET TAG pii = 'yes'")
    built = remote.build(built.dataset, "SELECT 2 AS x")
    with pytest.raises(TargetError, match="would lose the column X and its tags"):
        remote.build(built.dataset, "SELECT 3 AS renamed")
    assert remote.rows(built) == [(2,)]


@engines("postgres")
def test_postgres_keeps_the_options_that_protect_a_view(remote):
    dataset = remote.build(remote.dataset("results.own_rights", view=True), "SELECT 1 AS x").dataset
    remote.site.execute(f"ALTER VIEW {dataset.target} SET (security_invoker = true)")
    for sql in ("SELECT 2 AS x", "SELECT 2 AS renamed"):
        remote.build(dataset, sql)
        options = remote.site.execute(f"SELECT reloptions FROM pg_class WHERE oid = '{dataset.target}'::regclass")
        assert options == [(["security_invoker=true"],)]


@engines("mysql")
def test_mysql_keeps_a_view_that_runs_with_its_readers_rights(remote):
    dataset = remote.build(remote.dataset("results.own_rights", view=True), "SELECT 1 AS x").dataset
    listed = f"FROM information_schema.views WHERE table_name = '{dataset.target.table}'"
    [(definition, definer)] = remote.site.execute(f"SELECT view_definition, definer {listed}")
    definer = "'" + definer.replace("@", "'@'") + "'"
    remote.site.execute(f"ALTER DEFINER = {definer} SQL SECURITY INVOKER VIEW {dataset.target} AS {definition}")
    remote.build(dataset, "SELECT 2 AS x")
    assert list(remote.site.execute(f"SELECT security_type {listed}")) == [("INVOKER",)]


ADDITIONS = {
    "postgres": ["CREATE INDEX by_x_{suffix} ON {table} (x, y)", "ALTER TABLE {table} ADD CHECK (x < 100)"],
    "mysql": [
        "ALTER TABLE {table} ADD PRIMARY KEY (y), ADD INDEX by_x (x DESC, y), ADD INDEX doubled ((x * 2))",
        "ALTER TABLE {table} ADD CONSTRAINT small_{suffix} CHECK (x < 100)",
        "ALTER TABLE {table} PARTITION BY HASH (y) PARTITIONS 2",
    ],
    "clickhouse": [
        "ALTER TABLE {table} ADD INDEX by_x (x, y) TYPE minmax GRANULARITY 2",
        "ALTER TABLE {table} ADD PROJECTION by_y (SELECT y, sum(x) GROUP BY y)",
        "ALTER TABLE {table} ADD CONSTRAINT small CHECK x < 100",
        "ALTER TABLE {table} MODIFY TTL toDate('2100-01-01') + y",
    ],
}


@engines(*ADDITIONS)
def test_indexes_and_constraints_outlast_rebuilds_or_stop_them(remote):
    dataset = remote.build(remote.dataset("results.total"), "SELECT 1 AS x, 1 AS y").dataset
    table = dataset.target
    for statement in ADDITIONS[remote.dialect]:
        remote.site.execute(statement.format(table=table, suffix=remote.suffix))
    for sql in ("SELECT 2 AS x, 2 AS y", "SELECT 3 AS x, 3 AS y, 3 AS z"):
        remote.build(dataset, sql)
    listing, expected = {
        "postgres": (f"SELECT indexdef FROM pg_indexes WHERE tablename = '{table.table}'", ["by_x"]),
        "mysql": (f"SHOW CREATE TABLE {table}", ["PRIMARY KEY", "`x` DESC", "doubled", "CHECK", "PARTITIONS 2"]),
        "clickhouse": (
            f"SELECT create_table_query FROM system.tables WHERE name = '{table.table}'",
            ["INDEX by_x", "PROJECTION by_y", "CONSTRAINT small", "TTL"],
        ),
    }[remote.dialect]
    assert [part for part in expected if part not in str(remote.site.execute(listing))] == []
    with pytest.raises(TargetError, match="someone added"):
        remote.build(dataset, "SELECT 4 AS renamed, 4 AS y")
    with pytest.raises(TargetError):
        remote.build(dataset, "SELECT 100 AS x, 4 AS y")
    assert list(remote.seen_by_others(table)) == [(3, 3, 3)]
    assert remote.leftovers() == []
