"""Seeded inputs for the benchmark. They are made in a process of their own, whose memory is not measured."""

import datetime as dt
import gzip
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

DAY = dt.date(2026, 3, 1)
EXPERIMENTS = pl.Series([f"test-{index:02}" for index in range(20)])
ROWS_AT_ONCE = 5_000_000


def player_rows(total: int, shape: str) -> Iterator[pl.DataFrame]:
    chance = np.random.default_rng(total)
    for first in range(0, total, ROWS_AT_ONCE):
        count = min(ROWS_AT_ONCE, total - first)
        treated, keenness = chance.integers(0, 2, count), chance.exponential(1.2, count)
        rows = pl.DataFrame(
            {
                "experiment": EXPERIMENTS.gather(chance.integers(0, len(EXPERIMENTS), count)),
                "variant": pl.Series(["control", "treatment"]).gather(treated),
                "unit": 2_000_000_000 + first + chance.permutation(count),
                "retained": chance.binomial(1, 0.4 + 0.003 * treated),
                "rounds": chance.poisson(keenness * (7 + 0.1 * treated)),
                "play_seconds": (keenness * chance.gamma(3, 80, count)).round(1),
                "ad_views": chance.poisson(keenness * 2),
                "revenue": (chance.binomial(1, 0.04, count) * chance.lognormal(0.5, 1, count)).round(2),
                "pre_rounds": chance.poisson(keenness * 7),
            }
        )
        if shape == "text-ids":
            rows = rows.with_columns(unit=pl.format("player-{}-{}", pl.col("unit").hash(), "unit"))
        if shape == "40-metrics":
            rows = rows.with_columns(**{f"score_{n}": chance.gamma(2, 10, count).round(2) for n in range(34)})
        yield rows


def players(folder: Path, total: int, shape: str) -> None:
    """One night's `ab_units` and `experiments`."""
    file = folder / "ab_units.csv"
    if shape == "parquet":
        pl.concat(player_rows(total, shape)).write_parquet(folder / "ab_units.parquet")
    else:
        with file.open("wb") as out:
            for index, rows in enumerate(player_rows(total, shape)):
                rows.write_csv(
                    out,
                    include_header=index == 0,
                    separator=";" if shape == "semicolons" else ",",
                    decimal_comma=shape == "semicolons",
                    quote_style="always" if shape == "quoted" else "necessary",
                )
    if shape == "gzip":
        with file.open("rb") as plain, gzip.open(folder / "ab_units.csv.gz", "wb", compresslevel=4) as packed:
            shutil.copyfileobj(plain, packed)
        file.unlink()
    lines = [f"{name},game-{name},2026-02-23,{DAY},control,rounds\n" for name in EXPERIMENTS]
    header = "experiment,game,start_date,end_date,control,primary_metric\n"
    (folder / "experiments.csv").write_text(header + "".join(lines))


def reports(inbox: Path, days: int, games: int) -> None:
    """A batch for each of `days` days, with the three report tiers and 30 levels a game."""
    sizes, placements = np.geomspace(200_000, 8_000, games), {"home": 0.6, "feed": 0.3, "search": 0.1}
    before = [dict.fromkeys(placements, int(size / 3)) for size in sizes]
    for back in reversed(range(days)):
        day = DAY - dt.timedelta(days=back)
        chance = np.random.default_rng([games, back])
        files = {
            "placements": ["date,game,placement,players,impressions,prior_players,retained"],
            "games": ["date,game,players,prior_players,retained,play_seconds,ad_views,revenue"],
            "levels": ["date,game,level,players,cleared,attempts,wins,quit"],
        }
        for index, size in enumerate(sizes):
            lead, total, prior, retained = f"{day},game-{index}", 0, 0, 0
            for name, share in placements.items():
                entered = int(chance.poisson(size * share * (1.1 if day.weekday() > 4 else 1)))
                earlier = before[index][name]
                came_back = min(int(chance.binomial(earlier, 0.25)), entered)
                files["placements"].append(f"{lead},{name},{entered},{entered * 9},{earlier},{came_back}")
                total, prior, retained = total + entered, prior + earlier, retained + came_back
                before[index][name] = entered
            files["games"].append(f"{lead},{total},{prior},{retained},{total * 400},{total * 3},{total / 50}")
            for level in range(1, 31):
                tried = int(total * 0.3 * 0.93**level)
                cleared = chance.binomial(tried, 0.9 - level / 200)
                files["levels"].append(
                    f"{lead},{level},{tried},{cleared},{tried * 2},{cleared},{(tried - cleared) // 3}"
                )
        folder = inbox / str(day)
        folder.mkdir(exist_ok=True)
        for name, lines in files.items():
            (folder / f"{name}.csv").write_text("\n".join(lines) + "\n")


def documents(folder: Path, total: int) -> None:
    """Documents of 80 words, drawn from 50,000 by Zipf's law, so that `w1` is in nearly all of them."""
    chance = np.random.default_rng(total)
    weights = 1 / np.arange(1, 50_001)
    words = chance.choice(len(weights), (total, 80), p=weights / weights.sum()) + 1
    with (folder / "documents.jsonl").open("w") as out:
        for index, row in enumerate(words.tolist()):
            text = " ".join(f"w{word}" for word in row)
            print(json.dumps({"id": f"note-{index}", "title": text[:30], "text": text}), file=out)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["players", folder, total, shape]:
            players(Path(folder), int(total), shape)
        case ["reports", folder, days, games]:
            reports(Path(folder), int(days), int(games))
        case ["documents", folder, total]:
            documents(Path(folder), int(total))
