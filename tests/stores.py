"""Empty stores for tests. Those in PostgreSQL need the server that `.ci/postgresql` starts."""

import os
import uuid

import pytest
import sqlalchemy as sql

POSTGRESQL = os.environ.get("REC_TAG_TEST_POSTGRESQL")
ON_POSTGRESQL = [
    pytest.mark.slow,
    pytest.mark.essential,
    pytest.mark.skipif(not POSTGRESQL, reason="run it under .ci/postgresql"),
]
DATABASES = ["sqlite", pytest.param("postgresql", marks=ON_POSTGRESQL)]


def administer(*statements):
    url = sql.make_url(POSTGRESQL).set(drivername="postgresql+psycopg")
    engine = sql.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sql.NullPool)
    with engine.connect() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def new_address(database, folder):
    if database == "sqlite":
        return str(folder / "site.db")
    name = f"test_{uuid.uuid4().hex}"
    administer(f"CREATE DATABASE {name}")
    return f"{POSTGRESQL.rpartition('/')[0]}/{name}"
