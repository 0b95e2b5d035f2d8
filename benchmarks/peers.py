"""Time to a held-out perplexity, time per sweep and peak memory, beside other libraries.

python benchmarks/peers.py FOLDER --corpora ap kos --topics 50 --repeats 1 --plot curves.png
python benchmarks/peers.py --quick
"""

import argparse
import itertools
import json
import math
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from common import CORPUS_PATHS, Split, in_fresh_process, machine, print_table, read_counts, split
from libraries import LIBRARIES, installed, train

Run = dict[str, Any]


def measure(name: str, data: Split, topics: int, effort: float) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        clock = in_fresh_process(train, name, data.train, topics, effort, Path(folder))
        for mark in clock.marks:
            mark["perplexity"] = data.perplexity(np.load(mark.pop("path")))
            if "bound" in mark:
                mark["bound"] /= float(data.train.sum())
    return clock.facts | {"marks": clock.marks}


def final(runs: list[Run], field: str) -> float:
    return median(run["marks"][-1].get(field, math.nan) for run in runs)


def seconds_to_match(runs: list[Run], peer: list[Run], clock: str = "seconds") -> float:
    """When a run is first as good as the peer's end, in its bound too where both have one."""
    perplexity, bound = final(peer, "perplexity"), final(peer, "bound")

    def matches(mark: Run) -> bool:
        return mark["perplexity"] <= perplexity and not mark.get("bound", math.inf) < bound

    return median(
        next((mark.get(clock, math.inf) for mark in run["marks"] if matches(mark)), math.inf)
        for run in runs
    )


def shown(value: float, style: str) -> str:
    return format(value, style) if math.isfinite(value) else "–"


def report(results: dict[str, list[Run]]) -> None:
    targets = [peer for peer in ("tomotopy", "sklearn-lda") if peer in results]
    header = ["Run", "Perplexity", "Bound per token", "Seconds", "Sweep, ms", "Peak GiB"]
    rows = []
    for name, runs in results.items():
        row = [name, f"{final(runs, 'perplexity'):.0f}", shown(final(runs, "bound"), ".3f")]
        row.append(f"{final(runs, 'seconds'):.1f}")
        row.append(f"{1000 * median(run['sweep_seconds'] for run in runs):.0f}")
        row.append(f"{median(run['peak_gib'] for run in runs):.2f}")
        for peer in targets:
            cold = seconds_to_match(runs, results[peer])
            warm = seconds_to_match(runs, results[peer], "warm_seconds")
            cell = f"{cold:.1f} s, {final(results[peer], 'seconds') / cold:.1f}×"
            cell += f" (warm {warm:.1f} s)" if warm < cold else ""
            row.append("never" if math.isinf(cold) else cell)
        rows.append(row)
    print_table(header + [f"Matches {peer}" for peer in targets], rows)


def plot(cases: dict[str, dict[str, list[Run]]], path: Path) -> None:
    from matplotlib.figure import Figure

    columns = min(len(cases), 3)
    rows = math.ceil(len(cases) / columns)
    figure = Figure((4.4 * columns, 3.8 * rows + 0.4), layout="constrained")
    legend = {}
    for index, (title, results) in enumerate(cases.items(), 1):
        axes = figure.add_subplot(rows, columns, index, title=title, xscale="log")
        for name, runs in results.items():
            curve = [(mark["seconds"], mark["perplexity"]) for mark in runs[0]["marks"]]
            style = "o-" if "warm_seconds" in runs[0]["marks"][0] else "s--"
            colour = f"C{list(LIBRARIES).index(name)}"
            [legend[name]] = axes.plot(*zip(*curve, strict=True), style, color=colour, markersize=3)
        ends = [final(runs, "perplexity") for runs in results.values()]
        axes.set(xlabel="seconds, with compilation", ylabel="held-out perplexity")
        axes.tick_params(which="minor", labelbottom=False)
        axes.set_ylim(0.98 * min(ends), 1.04 * max(ends))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=min(5 * columns, 10))
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", help=f"holds {CORPUS_PATHS}")
    parser.add_argument("--corpora", nargs="+", default=list(CORPUS_PATHS))
    parser.add_argument("--topics", nargs="+", type=int, default=[20, 50, 200])
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=list(LIBRARIES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="one short run of the first case")
    parser.add_argument("--store", type=Path, help="a JSON file that the results are added to")
    parser.add_argument("--plot", type=Path, help="draw the curves of all stored results")
    options = parser.parse_args()
    if options.quick:
        options.corpora, options.topics, options.repeats = (
            options.corpora[:1],
            options.topics[:1],
            1,
        )
    elif options.folder is None:
        parser.error("give the folder of corpora, or --quick for a simulated one")

    names = list(filter(installed, options.libraries))
    print(f"{machine()}. Not installed: {sorted(set(options.libraries) - set(names))}\n")
    stored = options.store and options.store.exists()
    cases = json.loads(options.store.read_text()) if stored else {}
    for corpus, topics in itertools.product(options.corpora, options.topics):
        data = split(read_counts(options.folder, corpus))
        title = f"{corpus if options.folder else 'simulated'}, K = {topics}"
        cases[title] = results = {name: [] for name in names}
        for _, name in itertools.product(range(options.repeats), names):
            results[name].append(measure(name, data, topics, 0.1 if options.quick else 1))
            print(f"{title}: {name} is done", file=sys.stderr)
            if options.store:
                options.store.write_text(json.dumps(cases))
        print(f"{title}\n")
        report(results)
    if options.plot:
        plot(cases, options.plot)


if __name__ == "__main__":
    main()
