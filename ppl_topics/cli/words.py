"""``ppl-topics words`` and ``ppl-topics correlations``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import ppl_topics as pt
from ppl_topics.cli.destinations import PICTURE, TABLE
from ppl_topics.cli.model_files import load_model
from ppl_topics.cli.options import AsJson, ModelFile, TableFile
from ppl_topics.cli.output import deliver_table, note_saved, save_picture
from ppl_topics.errors import InputError

PlotFile = Annotated[Path | None, Option(help="Also draw it, in this picture.")]


def words(
    model_file: ModelFile,
    topic: Annotated[str | None, Option(help="Its number or name; by default all.")] = None,
    count: Annotated[int, Option(min=1, help="Words in each list.")] = 10,
    changes: Annotated[
        bool, Option("--changes", help="Give the words that rose and fell, or divide two groups.")
    ] = False,
    between: Annotated[
        tuple[str, str] | None, Option(help="The two times or groups that --changes compares.")
    ] = None,
    path: Annotated[
        list[str] | None, Option(help="Give this word's path, with a band. Repeatable.")
    ] = None,
    level: Annotated[float, Option(help="Of the bands of --path.")] = 0.9,
    plot: PlotFile = None,
    out: TableFile = None,
    as_json: AsJson = False,
) -> None:
    """Give topics' top words in each period or group, or how those changed, as CSV."""
    if path and (changes or between):
        raise InputError("give either --path, or --changes and --between")
    if plot and topic is None:
        raise InputError("--plot draws one topic, so give --topic")
    fit = load_model(model_file, {"--out": (out, TABLE), "--plot": (plot, PICTURE)})
    if path:
        table = fit.word_paths(topic, path, level)
    elif changes or between:
        table = fit.word_changes(topic, count, between=between)
    else:
        table = fit.top_words_by_group(count, topic)
    if plot and topic is not None:
        if path:
            figure = pt.report.plot_word_paths(fit, topic, path, level)
        elif changes or between:
            figure = pt.report.plot_word_changes(fit, topic, count, between=between)
        else:
            figure = pt.report.plot_top_words_by_group(fit, topic, count)
        save_picture(figure, plot)
        note_saved(plot)
    deliver_table(table, out, as_json)


def correlations(
    model_file: ModelFile, plot: PlotFile = None, out: TableFile = None, as_json: AsJson = False
) -> None:
    """Give the correlations between topics' proportions across documents, as CSV."""
    fit = load_model(model_file, {"--out": (out, TABLE), "--plot": (plot, PICTURE)})
    if plot:
        save_picture(pt.report.plot_topic_correlations(fit), plot)
        note_saved(plot)
    table = fit.topic_correlations().set_axis([f"topic_{x}" for x in fit.topic_names], axis=1)
    deliver_table(table.set_axis(fit.topic_names).reset_index(names="topic"), out, as_json)
