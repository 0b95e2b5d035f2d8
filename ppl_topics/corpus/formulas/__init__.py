"""Reading a formula such as ``party + s(year)``.

A formula can come from a stranger's saved model. So it has a grammar of its own, and its text
never reaches Python's parser or any other library.
"""

from ppl_topics.corpus.formulas.columns import INTERCEPT
from ppl_topics.corpus.formulas.factors import Factor, evaluate
from ppl_topics.corpus.formulas.terms import Formula, formula_of_one, formula_of_some, read_formula

__all__ = [
    "INTERCEPT",
    "Factor",
    "Formula",
    "evaluate",
    "formula_of_one",
    "formula_of_some",
    "read_formula",
]
