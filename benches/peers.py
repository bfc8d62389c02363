"""The data work of `reckon analyze`, `nightly` and `backfill`, as a team would script it instead.

Run by run.py, one process for each measurement. It prints the seconds that the work took, without
Python's start or the imports, which favours the peer.
"""

import importlib
import sys
import time
from collections.abc import Callable

KEYS = ("experiment", "variant", "unit")


def is_european(file: str) -> bool:
    return "semicolons" in file


def with_polars(file: str, store: str | None) -> None:
    import polars as pl

    if file.endswith(".parquet"):
        rows = pl.read_parquet(file)
    elif is_european(file):
        rows = pl.read_csv(file, separator=";", decimal_comma=True)
    else:
        rows = pl.read_csv(file)
    players = rows.select(pl.struct("experiment", "unit").hash().n_unique()).item()
    if players != rows.height:
        sys.exit("a player is repeated")
    if store:
        rows.write_parquet(store, compression="lz4")
    metrics = pl.exclude(KEYS)
    figures = [metrics.mean().name.prefix("mean "), metrics.var().name.prefix("var ")]
    by_arm = rows.lazy().group_by("experiment", "variant")
    by_arm.agg(*figures, pl.len(), pl.cov("rounds", "pre_rounds")).collect()


def with_duckdb(file: str, store: str | None) -> None:
    import duckdb

    db = duckdb.connect(config={"preserve_insertion_order": False})
    if file.endswith(".parquet"):
        rows = db.read_parquet(file)
    elif is_european(file):
        rows = db.read_csv(file, sep=";", decimal=",")
    else:
        rows = db.read_csv(file)
    if store:
        rows.write_parquet(store)
        db.read_parquet(store).create_view("players")
    elif file.endswith(".parquet"):
        rows.create_view("players")
    else:
        rows.create("players")
    if db.sql("from players select 1 group by experiment, unit having count(*) > 1 limit 1").fetchall():
        sys.exit("a player is repeated")
    figures = "".join(f", avg({name}), var_samp({name})" for name in rows.columns if name not in KEYS)
    db.sql(
        f"from players select experiment, variant, count(*), covar_samp(rounds, pre_rounds){figures} group by all"
    ).fetchall()


def with_tea_tasting(file: str, _store: str | None) -> None:
    """Only the statistics, on each experiment's last snapshot: no checks, forecasts or storage."""
    import polars as pl
    import tea_tasting
    from tea_tasting.aggr import Aggregates

    snapshots = pl.read_csv(file, schema_overrides={"experiment": pl.String})
    final = snapshots.filter(pl.col("date") == pl.max("date").over("experiment")).drop_nulls()
    arms = {
        (experiment, metric, variant): Aggregates(n, {"value": mean}, {"value": variance})
        for _, experiment, variant, metric, n, mean, variance in final.iter_rows()
    }
    test = tea_tasting.Mean("value")
    for (experiment, metric, variant), arm in arms.items():
        control = arms.get((experiment, metric, "control"))
        if control and variant != "control":
            test.analyze_aggregates(control, arm)


PEERS: dict[str, tuple[Callable[[str, str | None], None], list[str]]] = {
    "polars": (with_polars, ["polars"]),
    "duckdb": (with_duckdb, ["duckdb"]),
    "tea-tasting": (with_tea_tasting, ["polars", "tea_tasting"]),
}


def main(peer: str, file: str, store: str | None = None) -> None:
    work, modules = PEERS[peer]
    for module in modules:
        importlib.import_module(module)
    began = time.perf_counter()
    work(file, store)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
