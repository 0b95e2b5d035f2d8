"""The flags and the output that ``compare`` and ``select`` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

import ppl_topics as pt
from ppl_topics.cli.destinations import PAGE, PICTURE, TABLE, check_outputs
from ppl_topics.cli.options import AsJson, Seed
from ppl_topics.cli.output import note_saved, print_json, save_picture
from ppl_topics.cli.tables import TableFile, save_table

TestShare = Annotated[float, Option(help="The share of the documents to hold out.")]
FOLD_IN_HELP = (
    "The perplexity's fold-in: em, or sampled, which is neutral and the default with DMR."
)


@dataclass(frozen=True)
class RunOptions:
    """How every candidate is run."""

    seeds: Annotated[int, Option(min=1, help="Runs of each candidate.")] = 3
    seed: Seed = 0
    start: Annotated[str, Option(help="auto, sampled, annealed or random.")] = "auto"
    max_steps: Annotated[int | None, Option(min=1, help="The most steps of a run.")] = None
    passes: Annotated[float | None, Option(help="A budget of passes for each run.")] = None
    seconds: Annotated[float | None, Option(help="A budget of seconds for each run.")] = None
    tol: Annotated[float | None, Option(help="Stop at this relative change; 0 never.")] = None
    fold_in: Annotated[str | None, Option(help=FOLD_IN_HELP)] = None
    store: Annotated[
        Path | None, Option(help="A folder that keeps each run, and to go on from.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        return {
            "seeds": range(self.seed, self.seed + self.seeds),
            "split_seed": self.seed,
            "start": self.start.lower(),
            "max_steps": self.max_steps,
            "passes": self.passes,
            "seconds": self.seconds,
            "tol": self.tol,
            "fold_in": self.fold_in,
            "store": self.store,
            "progress": True,
        }


@dataclass(frozen=True)
class OutputOptions:
    """Where the result goes."""

    out: TableFile = None
    plot: Annotated[Path | None, Option(help="Write the picture: PNG, SVG or PDF.")] = None
    html: Annotated[Path | None, Option(help="Write a page with both.")] = None
    as_json: AsJson = False

    def check(self, *inputs: object) -> None:
        outputs = {"--out": (self.out, TABLE), "--plot": (self.plot, PICTURE)}
        check_outputs(outputs | {"--html": (self.html, PAGE)}, *inputs)

    def deliver(self, result: "pt.Comparison", corpus: "pt.Corpus") -> None:
        """Print and write the result. The status is 1 if no run finished."""
        if self.as_json:
            print_json(result.to_dict())
        else:
            print(result)
        if result.best is None:
            raise Exit(1)
        if self.out:
            save_table(self.out, list(result.summary[0]), (row.values() for row in result.summary))
        if self.plot:
            is_selection = isinstance(result, pt.Selection)
            plot: Any = pt.report.plot_selection if is_selection else pt.report.plot_comparison
            save_picture(plot(result), self.plot)
        if self.html:
            pt.report.write_page(result, self.html, corpus)
        note_saved(self.out, self.plot, self.html)
