"""``ppl-topics effects``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ppl_topics as pt
from ppl_topics.cli.destinations import PICTURE, TABLE
from ppl_topics.cli.model_files import corpus_of, load_model
from ppl_topics.cli.options import AsJson, FileOptions, ModelFile, Seed, TableFile
from ppl_topics.cli.output import note_saved, print_json, save_picture
from ppl_topics.errors import InputError

CORPUS_HELP = "The documents and their metadata; by default the corpus that was fitted."
Formula = Annotated[
    str | None, Option(help="Metadata, such as 'party + s(year)'; by default the model's own.")
]
Cluster = Annotated[
    str | None, Option(help="A column whose documents go together, as one speech's paragraphs do.")
]


def effects(
    model_file: ModelFile,
    file_options: FileOptions,
    source: Annotated[str | None, Argument(metavar="[CORPUS]", help=CORPUS_HELP)] = None,
    formula: Formula = None,
    cluster: Cluster = None,
    level: Annotated[float, Option(help="Of the intervals.")] = 0.95,
    out: TableFile = None,
    contrasts: Annotated[Path | None, Option(help="Plot differences between categories.")] = None,
    trends: Annotated[Path | None, Option(help="Plot prevalence over a number or a date.")] = None,
    column: Annotated[str | None, Option(help="The column to plot, if not the first.")] = None,
    by: Annotated[str | None, Option(help="A column whose categories get a trend each.")] = None,
    between: Annotated[
        tuple[str, str] | None, Option(help="The two values whose difference --contrasts plots.")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Estimate how topics' prevalence changes with metadata, with intervals."""
    from ppl_topics.corpus.exports import records_of

    pictures = {"--contrasts": (contrasts, PICTURE), "--trends": (trends, PICTURE)}
    fit = load_model(model_file, {"--out": (out, TABLE), **pictures}, source, file_options)
    if column is not None and not (contrasts or trends):
        raise InputError("--column would do nothing without --contrasts or --trends")
    if between is not None and not contrasts:
        raise InputError("--between would do nothing without --contrasts")
    if by is not None and not trends:
        raise InputError("--by would do nothing without --trends")
    formula = chosen_formula(fit, formula)
    is_given = source is not None or file_options.given()
    corpus = corpus_of(fit, source, file_options) if is_given else None

    found = pt.effects(fit, formula, corpus, cluster=cluster, level=level, seed=seed)
    figures = {trends: pt.report.plot_trends(found, column, by=by)} if trends else {}
    if contrasts:
        figures[contrasts] = pt.report.plot_contrasts(found, column, *between or ())
    if out:
        pt.export_table(found.to_frame(), out)
    for path, figure in figures.items():
        save_picture(figure, path)
    note_saved(out, *figures)
    if as_json:
        records = records_of(found.to_frame())
        return print_json({"formula": formula, "notes": found.notes, "effects": records})
    return print(found)


def chosen_formula(fit: "pt.Fit", formula: str | None) -> str:
    from ppl_topics.results.documents import documents_of

    if formula is None and fit.model.parts.proportions.columns:
        formula = getattr(fit.model, "formula", None)
    if formula is None:
        known = documents_of(fit, None)[0].metadata
        has = "" if known is None else f": {', '.join(known)}"
        raise InputError(f"give a --formula of the metadata's columns{has}")
    return formula
