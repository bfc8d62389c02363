"""Times the release binary beside its peers, and prints Markdown tables.

    pip install -r benches/requirements.txt
    python3 benches/run.py [SECTION ...] [--asos FOLDER] [--huge]

reckon is timed as a whole process; a peer without Python's start and imports. Each figure is the
median of the runs, which take turns so that a busy machine slows both sides.
"""

import argparse
import datetime as dt
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
DAY = dt.date(2026, 3, 1)
ENVIRONMENT = {**os.environ, "RECKON_NOW": "2026-03-02T03:00:00Z", "RECKON_LOG": "error"}
UNTUNED = ["text-ids", "quoted", "semicolons", "40-metrics", "parquet", "gzip"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.megabytes:,.0f} MB"


def measure(command: Iterable[object], *, times_itself: bool = False) -> Cost:
    with tempfile.TemporaryFile() as out:
        began = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=out, env=ENVIRONMENT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status != 0:
            sys.exit(f"failed: {process.args!r}")
        out.seek(0)
        return Cost(float(out.read()) if times_itself else seconds, usage.ru_maxrss / 1024)


def table(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


@dataclass(frozen=True)
class Bench:
    binary: Path
    work: Path
    runs: int
    asos: Path | None
    huge: bool

    def medians(self, *contenders: Callable[[], Cost]) -> list[Cost]:
        rounds = [[contender() for contender in contenders] for _ in range(self.runs)]
        return [
            Cost(statistics.median(c.seconds for c in costs), statistics.median(c.megabytes for c in costs))
            for costs in zip(*rounds, strict=True)
        ]

    def made(self, kind: str, *arguments: object) -> Path:
        """A folder of inputs, kept for the next run."""
        folder = self.work / "-".join(map(str, [kind, *arguments]))
        if not folder.exists():
            draft = Path(tempfile.mkdtemp(dir=self.work))
            measure([sys.executable, HERE / "inputs.py", kind, draft, *arguments])
            draft.rename(folder)
        return folder

    def workspace(self, name: str, links: dict[str, Path]) -> Path:
        root = self.work / name
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir()
        (root / "reckon.toml").touch()
        for link, target in links.items():
            (root / link).parent.mkdir(exist_ok=True)
            (root / link).symlink_to(target.resolve())
        return root

    def reckon(self, root: Path, *arguments: object) -> Cost:
        return measure([self.binary, "-C", root, *arguments])

    def peer(self, name: str, *arguments: object) -> Callable[[], Cost]:
        return lambda: measure([sys.executable, HERE / "peers.py", name, *arguments], times_itself=True)

    def race(self, total: int, shape: str, *, alone: bool = False) -> None:
        folder = self.made("players", total, shape)
        file = next(folder.glob("ab_units.*"))
        commands: dict[str, tuple[Callable[[], Cost], list[Path]]] = {
            "analyze": (lambda: self.reckon(self.work, "analyze", file), [file]),
            "nightly": (
                lambda: self.reckon(self.workspace("night", {f"inbox/{DAY}": folder}), "nightly"),
                [file, self.work / "stored.parquet"],
            ),
        }
        for name, (own, arguments) in commands.items():
            label = [f"{total:,} {shape}", f"`{name}`"]
            if alone:
                row(*label, *self.medians(own), *["not run"] * 4)
                continue
            ours, *peers = self.medians(own, self.peer("polars", *arguments), self.peer("duckdb", *arguments))
            speed = min(peer.seconds for peer in peers) / ours.seconds
            memory = ours.megabytes / min(peer.megabytes for peer in peers)
            row(*label, ours, *peers, f"{speed:.1f}×", f"{memory:.2f}")

    def players(self) -> None:
        table("Players", "Command", "reckon", "Polars", "DuckDB", "Speed", "Memory")
        for total in (100_000, 1_000_000, 10_000_000):
            self.race(total, "plain")
        if self.huge:
            self.race(100_000_000, "plain", alone=True)

    def untuned(self) -> None:
        table("Players", "Command", "reckon", "Polars", "DuckDB", "Speed", "Memory")
        for shape in UNTUNED:
            self.race(1_000_000 if shape == "40-metrics" else 3_000_000, shape)

    def backfill(self) -> None:
        if (asos := self.asos) is None:
            return
        table("Data", "`backfill`", "tea-tasting", "Speed")
        span = ["--from", "2016-01-01", "--to", "2026-01-02"]
        ours, peer = self.medians(
            lambda: self.reckon(self.workspace("asos", {"inbox": asos}), "backfill", *span),
            self.peer("tea-tasting", next(asos.glob("*/ab_snapshots.csv"))),
        )
        row("ASOS", ours, peer, f"{peer.seconds / ours.seconds:.1f}×")

    def history(self) -> None:
        table("History", "`backfill`", "`nightly`", "`sql`, a week", "`sql`, all", "`review list`", "Slowest page")
        for days, games in ((61, 2), (61, 12), (61, 120), (1096, 12)):
            self.history_row(days, games)

    def history_row(self, days: int, games: int) -> None:
        inbox = self.made("reports", days, games)
        past = self.workspace("past", {"inbox": inbox})
        filled = self.reckon(past, "backfill", "--from", "2020-01-01", "--to", DAY - dt.timedelta(days=1))
        root = self.work / "tonight"

        def night() -> Cost:
            shutil.copytree(past / ".reckon", self.workspace(root.name, {"inbox": inbox}) / ".reckon")
            os.sync()
            return self.reckon(root, "nightly")

        query = "select game, sum(cleared) * 1.0 / sum(players) from levels {} group by game"
        costs = self.medians(
            night,
            lambda: self.reckon(root, "sql", query.format("where date > '2026-02-22'")),
            lambda: self.reckon(root, "sql", query.format("")),
            lambda: self.reckon(root, "review", "list"),
        )
        row(f"{days:,} days, {games} games", filled, *costs, self.slowest_page(root))

    def slowest_page(self, root: Path) -> str:
        """Of the pages that the first one links to."""
        command = [str(self.binary), "-C", str(root), "serve", "--listen", "127.0.0.1:0", "--no-schedule"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT) as server:
            try:
                origin = next(found[0] for line in server.stdout or [] if (found := re.search(r"http://[\d.:]+", line)))
                fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open

                def seconds(path: str) -> float:
                    began = time.perf_counter()
                    fetch(origin + path).read()
                    return time.perf_counter() - began

                paths = {"/", *re.findall(r'href="(/[a-z]+)"', fetch(origin).read().decode())}
                slowest, path = max((statistics.median(seconds(path) for _ in range(9)), path) for path in paths)
                return f"{slowest:.3f} s (`{path}`)"
            finally:
                server.terminate()

    def search(self) -> None:
        table("Records", "`kb import`", "`kb search`, common words", "`kb search`, rare words")
        for total in (1_000, 10_000, 100_000):
            self.search_row(total)

    def search_row(self, total: int) -> None:
        root = self.workspace("knowledge", {})
        imported = self.reckon(root, "kb", "import", self.made("documents", total) / "documents.jsonl")
        costs = self.medians(
            lambda: self.reckon(root, "kb", "search", "w1 w2 w3 w20 w50"),
            lambda: self.reckon(root, "kb", "search", "w900 w4000"),
        )
        row(f"{total:,}", imported, *costs)


SECTIONS = ["players", "untuned", "backfill", "history", "search"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--binary", type=Path, help="default: build the release binary")
    parser.add_argument("--work", type=Path, default=HERE.parent / "target/bench", help="where inputs are kept")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--asos", type=Path, help="an inbox that holds the ASOS experiments as one batch")
    parser.add_argument("--huge", action="store_true", help="also 100 million players, a 5 GB file")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    if options.binary is None:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=HERE.parent, check=True)
        options.binary = HERE.parent / os.environ.get("CARGO_TARGET_DIR", "target") / "release/reckon"
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.binary.resolve(), options.work.resolve(), options.runs, options.asos, options.huge)
    for section in options.sections or SECTIONS:
        getattr(bench, section)()


if __name__ == "__main__":
    main()
