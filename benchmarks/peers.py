"""Held-out perplexity, coherence, time and peak memory, beside other libraries at their best.

python benchmarks/peers.py FOLDER --corpora m10 ap --repeats 1 --plot curves.png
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
from common import COPIES, CORPORA, Split, in_fresh_process, machine, print_table, read_split
from libraries import LIBRARIES, installed, train

Run = dict[str, Any]
NEAR = 1.01  # of tomotopy's last perplexity


def measure(name: str, data: Split, topics: int, effort: float) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        clock = in_fresh_process(train, name, data.train, topics, effort, Path(folder))
        for mark in clock.marks:
            topic_word, alpha = np.load(mark.pop("path")).values()
            mark["perplexity"] = data.perplexity(topic_word, alpha)
    clock.marks[-1]["coherence"] = data.coherence(topic_word)
    return clock.facts | {"marks": clock.marks}


def final(runs: list[Run], field: str) -> float:
    return median(run["marks"][-1][field] for run in runs)


def seconds_to_reach(runs: list[Run], perplexity: float, clock: str) -> float:
    def first(marks: list[Run]) -> float:
        reached = (mark.get(clock, math.inf) for mark in marks if mark["perplexity"] <= perplexity)
        return next(reached, math.inf)

    return median(first(run["marks"]) for run in runs)


def report(results: dict[str, list[Run]]) -> None:
    header = ["Run", "Perplexity", "NPMI", "Seconds", "A pass, ms", "Peak GiB", "Warnings"]
    peer, rows = results.get("tomotopy"), []
    for name, runs in results.items():
        row = [name, f"{final(runs, 'perplexity'):.0f}", f"{final(runs, 'coherence'):.3f}"]
        row.append(f"{final(runs, 'seconds'):.1f}")
        row.append(f"{1000 * median(run['pass_seconds'] for run in runs):.1f}")
        row.append(f"{median(run['peak_gib'] for run in runs):.2f}".replace("nan", "–"))
        row.append(str(max(len(run.get("warnings", ())) for run in runs)))
        if peer:
            target = NEAR * final(peer, "perplexity")
            cold, warm = (seconds_to_reach(runs, target, c) for c in ("seconds", "warm_seconds"))
            whole = final(peer, "seconds")
            cell = f"{whole / cold:.1f}×" + f" (warm {whole / warm:.1f}×)" * bool(warm < cold)
            row.append("never" if math.isinf(cold) else cell)
        rows.append(row)
    print_table(header + ["Speed-up to within 1% of tomotopy"] * bool(peer), rows)


def plot(cases: dict[str, dict[str, list[Run]]], path: Path) -> None:
    from matplotlib import colormaps
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator

    columns = min(len(cases), 3)
    rows = math.ceil(len(cases) / columns)
    figure = Figure((4.4 * columns, 3.8 * rows + 0.4), layout="constrained")
    legend = {}
    for index, (title, results) in enumerate(cases.items(), 1):
        axes = figure.add_subplot(rows, columns, index, title=title, xscale="log")
        for name, runs in results.items():
            curve = [(mark["seconds"], mark["perplexity"]) for mark in runs[0]["marks"]]
            style = "o-" if "warm_seconds" in runs[0]["marks"][0] else "s--"
            colour = colormaps["tab20"](list(LIBRARIES).index(name))
            [legend[name]] = axes.plot(*zip(*curve, strict=True), style, color=colour, markersize=3)
        ends = [final(runs, "perplexity") for runs in results.values()]
        axes.set(xlabel="seconds, with compilation", ylabel="held-out perplexity")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(which="minor", labelbottom=False)
        axes.set_ylim(0.98 * min(ends), 1.25 * min(ends))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=2 * columns)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", help=f"holds {CORPORA}")
    uncopied = [name for name in CORPORA if name not in COPIES]
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=uncopied)
    parser.add_argument("--topics", nargs="+", type=int, help="by default each corpus's usual")
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=list(LIBRARIES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--effort", type=float, default=1, help="a share of the peers' iterations")
    parser.add_argument("--quick", action="store_true", help="one short run of the first case")
    parser.add_argument("--store", type=Path, help="a JSON file that the results are added to")
    parser.add_argument("--plot", type=Path, help="draw the curves of all stored results")
    options = parser.parse_args()
    if options.quick:
        options.corpora, options.repeats = options.corpora[:1], 1
    elif options.folder is None:
        parser.error("give the folder of corpora, or --quick for a simulated one")

    names = list(filter(installed, options.libraries))
    print(f"{machine()}. Not installed: {sorted(set(options.libraries) - set(names))}\n")
    stored = options.store and options.store.exists()
    cases = json.loads(options.store.read_text()) if stored else {}
    for corpus in options.corpora:
        data = read_split(options.folder, corpus)
        for topics in options.topics or [CORPORA[corpus][1]]:
            title = f"{corpus if options.folder else 'simulated'}, K = {topics}"
            results = cases.setdefault(title, {})
            for _, name in itertools.product(range(options.repeats), names):
                run = measure(name, data, topics, 0.1 if options.quick else options.effort)
                results.setdefault(name, []).append(run)
                print(f"{title}: {name} is done", file=sys.stderr)
                if options.store:
                    options.store.write_text(json.dumps(cases))
            print(f"{title}\n")
            report(results)
    if options.plot:
        plot(cases, options.plot)


if __name__ == "__main__":
    main()
