"""``ppl-topics topics``."""

import ppl_topics as pt
from ppl_topics.cli.options import AsJson, ModelFile, NumWords
from ppl_topics.cli.output import print_json, print_topics, topic_records


def topics(model_file: ModelFile, words: NumWords = 10, as_json: AsJson = False) -> None:
    """Print a saved model's topics: number, share of the tokens, and top words."""
    fit = pt.load(model_file)
    records = topic_records(fit, fit.top_words(words))
    if as_json:
        print_json(records)
    else:
        print_topics(records)
