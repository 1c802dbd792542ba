"""The five large tables of the Drill4J workload in DuckDB, with no checkpoints: a peer to measure against.

It reads narrow rows once, joins and groups on small integer keys, and writes sorted rows on two connections.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pyarrow
from adbc_driver_postgresql import dbapi

URL = os.environ["DATABASE_URL"].replace("postgres://", "postgresql://")

# The workload's methods have at most 40 probes, so one integer holds them.
COVERAGE = """select group_id, app_id, build_id, method_id, instance_id, test_id, test_session_id, created_at,
    probes::bit(64)::bigint as probes from raw_data.method_coverage"""
METHODS = """select row_number() over () as method, group_id, app_id, method_id, signature, probes_count
    from raw_data.methods m where not exists (
        select from raw_data.method_ignore_rules r where (r.group_id, r.app_id) = (m.group_id, m.app_id)
        and (m.class_name ~ r.classname_pattern or m.method_name ~ r.name_pattern))"""
PARENTS = {
    "methods": METHODS,
    "builds": "select row_number() over () as build, group_id, app_id, id, branch from raw_data.builds",
    "instances": "select group_id, app_id, id, env_id from raw_data.instances",
    "sessions": "select row_number() over () as session, group_id, id, test_task_id from raw_data.test_sessions",
    "launches": """select l.group_id, l.id, l.result, l.test_session_id, d.id as definition, d.tags::text[]
        from raw_data.test_launches l
        join raw_data.test_definitions d on (d.group_id, d.id) = (l.group_id, l.test_definition_id)""",
    "raw_build_methods": "select group_id, app_id, build_id, method_id, created_at from raw_data.build_methods",
}

AGGREGATE = """
create table hit as
select m.method, b.build, i.env_id, s.session, l.result, l.definition, l.tags,
       date_trunc('day', c.created_at)::timestamp as day, c.probes
from coverage c join methods m using (group_id, app_id, method_id)
join builds b on (b.group_id, b.app_id, b.id) = (c.group_id, c.app_id, c.build_id)
join instances i on (i.group_id, i.app_id, i.id) = (c.group_id, c.app_id, c.instance_id)
left join launches l on (l.group_id, l.id) = (c.group_id, c.test_id)
left join sessions s on s.group_id = c.group_id and s.id = coalesce(l.test_session_id, c.test_session_id)
where c.test_id is null or l.id is not null and s.id is not null;

create view merged as
select m.group_id, m.app_id, b.id as build_id, m.method_id, b.branch, env_id as app_env_id, s.id as test_session_id,
       s.test_task_id, result as test_result, test_tag, day, probes, m.probes_count
from fine join methods m using (method) join builds b using (build) left join sessions s using (session)
"""
FINE = """create table fine as
select * exclude (tags), unnest(case when len(tags) > 0 then tags else [null] end) as test_tag
from (select method, build, env_id, session, result, tags, day, bit_or(probes) as probes from hit group by all)"""

# A varbit in PostgreSQL's binary form: its length, then its bits.
PROBES = """unhex(lpad(hex(any_value(probes_count)), 8, '0')
    || left(lpad(hex(bit_or(probes)), 16, '0'), (any_value(probes_count) + 7) // 8 * 2)) as probes"""
DAYS = "min(day) as created_at_day, max(day) as updated_at_day"
TABLES = {
    "build_method_coverage": f"""select group_id, app_id, build_id, method_id, app_env_id, test_result, test_tag,
        test_task_id, {DAYS}, {PROBES} from merged group by all""",
    "build_method_test_session_coverage": f"""select group_id, app_id, build_id, method_id, test_session_id, app_env_id,
        test_result, test_tag, {DAYS}, {PROBES} from merged where test_session_id is not null group by all""",
    "method_daily_coverage": f"""select group_id, app_id, method_id, day as created_at_day, branch, app_env_id,
        test_result, test_tag, test_task_id, {PROBES} from merged group by all""",
    "test_to_code_mapping": f"""select m.group_id, m.app_id, signature, definition as test_definition_id, branch,
        env_id as app_env_id, test_task_id, {DAYS} from hit join methods m using (method) join builds using (build)
        join sessions using (session) where result = 'PASSED' group by all""",
    "build_methods": """select group_id, app_id, build_id, method_id,
        date_trunc('day', created_at)::timestamp as created_at_day
        from raw_build_methods join methods using (group_id, app_id, method_id) where probes_count > 0""",
}


def write(engine: duckdb.DuckDBPyConnection, table: str) -> None:
    rows: pyarrow.RecordBatchReader = engine.cursor().sql(f"{TABLES[table]} order by 1, 2, 3, 4").to_arrow_reader(65536)
    with dbapi.connect(URL) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest(table, rows, mode="append", db_schema_name="metrics")
        connection.commit()


def main() -> None:
    engine = duckdb.connect(config={"preserve_insertion_order": False})
    with dbapi.connect(URL) as connection, connection.cursor() as cursor:
        for name, query in PARENTS.items():
            cursor.execute(query)
            engine.from_arrow(cursor.fetch_arrow_table()).create(name)
        cursor.execute(COVERAGE)
        engine.register("coverage", cursor.fetch_record_batch())
        hit, merged = AGGREGATE.split(";")
        for statement in (hit, FINE, merged):
            engine.execute(statement)
    with ThreadPoolExecutor(2) as connections:
        list(connections.map(lambda table: write(engine, table), TABLES))


if __name__ == "__main__":
    main()
