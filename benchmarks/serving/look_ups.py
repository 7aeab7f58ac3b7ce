"""The time to read a history from stores of two sizes, which hold generated events.

Each user has 100 events, spread over the whole log. Both stores are in the system's cache.
"""

import json
import tempfile
import time

import numpy as np
import sqlalchemy as sql

from rec_tag.store import Store

SIZES, EVENTS_PER_USER = (10**6, 10**7), 100
TURNS, LOOK_UPS = 20, 200
FILL = """
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :size)
    INSERT INTO rec_tag_events (user_id, item, microseconds, kind, clicked, impression)
    SELECT 'u' || (n % :users), 'i' || (n * 7919 % 4001), 1700000000000000 + n * 1000, '', 1, ''
    FROM numbers
"""


def filled(folder: str, size: int) -> Store:
    store = Store(f"{folder}/{size}.db", create=True)
    with store.database.writing() as connection:
        connection.exec_driver_sql("PRAGMA cache_size = -1000000")
        connection.execute(sql.text(FILL), {"size": size, "users": size // EVENTS_PER_USER})
    return store


def main() -> None:
    random, times = np.random.default_rng(0), {size: [] for size in SIZES}
    with tempfile.TemporaryDirectory() as scratch:
        stores = {size: filled(scratch, size) for size in SIZES}
        for size in SIZES * TURNS:
            for user in random.integers(size // EVENTS_PER_USER, size=LOOK_UPS):
                started = time.perf_counter()
                assert len(stores[size].history(f"u{user}")) == EVENTS_PER_USER
                times[size].append(1000 * (time.perf_counter() - started))
    print(json.dumps({"median_ms": {size: np.median(each) for size, each in times.items()}}))


if __name__ == "__main__":
    main()
