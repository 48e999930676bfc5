"""Serves fakesnow on a loopback port, with the gaps filled that Northstar would meet. It runs in fakesnow's own Python.

Grants, tags and policies are remembered and shown, but not enforced. Nothing here says how Snowflake itself behaves.
"""

import gzip
import json
import logging
import shutil
import signal
import socket
import sys
from importlib import import_module
from string import Template

import pyarrow as pa
import sqlglot
import uvicorn
from fakesnow import arrow, info_schema, transforms
from fakesnow.transforms import show, stage
from sqlglot import exp
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

# A function of the same name hides the module.
server = import_module("fakesnow.server")
COMMENTS = "_fs_global._fs_information_schema._fs_tables_ext"
COMMENT_OF = (
    f"(SELECT nullif(comment, '') FROM {COMMENTS} WHERE "
    "(ext_table_catalog, ext_table_schema, ext_table_name) = (database_name, schema_name, view_name))"
)
roles = {}
grants = set()
policies = set()
tags = {}


async def login(request):
    reply = json.loads((await server.login_request(request)).body)
    token = reply["data"]["token"]
    roles[token] = request.query_params.get("roleName", "ACCOUNTADMIN")
    reply["data"] |= {"masterToken": token, "sessionId": len(roles)}
    return JSONResponse(reply)


async def query(request):
    packed = request.headers.get("Content-Encoding") == "gzip"
    body = json.loads(gzip.decompress(await request.body()) if packed else await request.body())
    body["sqlText"] = with_grants(body["sqlText"], roles.get(server.to_token(request)))
    request._body = gzip.compress(json.dumps(body).encode()) if packed else json.dumps(body).encode()
    reply = await server.query_request(request)
    if "OVERWRITE = TRUE" not in body["sqlText"]:
        return reply
    upload = json.loads(reply.body)
    upload["data"]["overwrite"] = True
    return JSONResponse(upload)


def with_grants(sql, role):
    words = sql.removesuffix(";").replace('"', "").split()
    if words[0] == "GRANT" or words[1:2] == ["ROLE"] or words[:2] == ["DROP", "DATABASE"]:
        if "ON" in words:
            on, to = words.index("ON"), words.index("TO")
            for privilege in " ".join(words[1:on]).split(", "):
                grants.add((privilege, words[on + 1], last_part(words[to - 1]), words[to + 2]))
        return "SELECT 'done'"
    if words[:3] == ["SHOW", "GRANTS", "ON"]:
        found = [grant for grant in grants if grant[1:3] == (words[3], last_part(" ".join(words[4:])))]
        rows = [f"SELECT 0, '{right}', '{kind}', '{name}', 'ROLE', '{to}'" for right, kind, name, to in found]
        return " UNION ALL ".join(rows) or "SELECT 0 WHERE FALSE"
    if words[0] == "ALTER" and "POLICY" in words:
        (policies.add if "ADD" in words else policies.discard)(last_part(words[2]))
        return "SELECT 'done'"
    if words[0] == "ALTER" and "TAG" in words:
        tags[last_part(words[2])] = words[5]
        return "SELECT 'done'"
    if "tag_references_all_columns(" in sql:
        column = tags.get(last_part(" ".join(words).split("'")[1]))
        return f"SELECT '{column}' WHERE {column is not None}"
    if sql.startswith("SELECT GET_DDL("):
        name = last_part(" ".join(words)).removesuffix("')")
        tag, policy = " WITH TAG (PII=1)" * (name in tags), " WITH ROW ACCESS POLICY #unknown" * (name in policies)
        return f"SELECT 'create or replace TABLE T (X NUMBER{tag}){policy};'"
    if words[0] == "CREATE":
        return creating(sql, role)
    for name in {grant[3] for grant in grants}:
        sql = sql.replace(f"is_role_in_session('{name}')", str(name == role))
    usable = [name for right, kind, name, to in grants if (right, kind, to) == ("USAGE", "WAREHOUSE", role)]
    sql = sql.replace("current_warehouse()", f"'{usable[0]}'" if usable else "NULL")
    return sql.replace("current_role()", f"'{role}'")


def creating(sql, role):
    """Records the owner. A new table has no comment, where fakesnow would show its predecessor's."""
    copies_tags, sql = " COPY TAGS " in sql, sql.replace(" COPY TAGS ", " ")
    tree = sqlglot.parse_one(sql, read="snowflake")
    made = tree.find(exp.Table)
    if not copies_tags:
        tags.pop(made.name, None)
    grants.add(("OWNERSHIP", tree.kind, made.name or made.db, role))
    if tree.kind in ("TABLE", "VIEW") and not tree.find(exp.SchemaCommentProperty):
        properties = tree.args.get("properties") or exp.Properties()
        properties.append("expressions", exp.SchemaCommentProperty(this=exp.Literal.string("")))
        tree.set("properties", properties)
        return tree.sql("snowflake")
    return sql


def last_part(name):
    return name.rpartition(".")[2]


def fill_gaps():
    # It would sum decimals as floats.
    transforms.numeric_agg_implicit_cast = lambda expression: expression
    # DuckDB takes a list of names without types, on which fakesnow's own rewriting fails.
    transforms.create_table_as = lambda expression, _: expression
    comment = COMMENT_OF.replace("database_name, schema_name, view_name", "table_catalog, table_schema, table_name")
    show.SQL_CREATE_VIEW_SHOW_VIEWS = show.SQL_CREATE_VIEW_SHOW_VIEWS.replace("'' as comment", f"{comment} as comment")
    server.shared_fs = server.FakeSnow()
    info_schema.SQL_CREATE_INFORMATION_SCHEMA_TABLES_VIEW = Template(
        info_schema.SQL_CREATE_INFORMATION_SCHEMA_TABLES_VIEW.template
        + "UNION ALL BY NAME SELECT schema_name AS TABLE_SCHEMA, view_name AS TABLE_NAME, 'VIEW' AS TABLE_TYPE, "
        + f"{COMMENT_OF} AS COMMENT FROM duckdb_views WHERE database_name = '${{catalog}}'"
    )
    comment_sql, to_struct, stage_info = (
        info_schema.insert_table_comment_sql,
        arrow.timestamp_to_sf_struct,
        server.gcs_stage_info,
    )
    info_schema.insert_table_comment_sql = lambda *parts: comment_sql(*((p or "").replace("'", "''") for p in parts))

    def with_nulls(column):
        filled = to_struct(column.fill_null(pa.scalar(0, column.type)))
        return pa.StructArray.from_arrays(filled.flatten(), fields=filled.type, mask=pa.array(column.is_null()))

    arrow.timestamp_to_sf_struct = with_nulls
    # Whichever of the two addresses the connector prefers, an upload stays on loopback.
    server.gcs_stage_info = lambda request, *rest: (
        stage_info(request, *rest) | {"endPoint": str(request.base_url), "region": "local"}
    )


if __name__ == "__main__":
    fill_gaps()
    logging.disable(logging.WARNING)
    routes = [
        Route("/session/v1/login-request", login, methods=["POST"]),
        Route("/queries/v1/query-request", query, methods=["POST"]),
    ]
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    print("listening", flush=True)
    try:
        uvicorn.Server(uvicorn.Config(Starlette(routes=routes + server.routes), log_level="error")).run([listener])
    finally:
        shutil.rmtree(stage.LOCAL_BUCKET_PATH)
