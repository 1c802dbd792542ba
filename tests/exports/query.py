"""Prints the rows of a DuckDB query as the tests print PostgreSQL's."""

import sys

import duckdb

connection = duckdb.connect(config={"autoinstall_known_extensions": False})
connection.execute("set timezone = 'UTC'")
for row in connection.execute(f"select columns(*)::varchar from ({sys.argv[1]})").fetchall():
    print("|".join("NULL" if cell is None else cell for cell in row))
