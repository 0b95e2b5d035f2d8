"""A paper's table and figure, for a method of your own: python examples/paper.py CORPUS CORPUS"""

import sys

import ppl_topics as pt


class SmoothedEM(pt.Method):
    def init(self, model, data, start, key):
        return start.doc_topic, start.topic_word

    def step(self, model, data, state, key):
        counts = pt.sweep(data, state[0], state[1].T)
        tables = counts.docs + model.alpha, counts.words.T + model.beta
        return tuple(x / x.sum(1, keepdims=True) for x in tables), counts.log_likelihood

    def posterior(self, model, data, state):
        return pt.PointEstimate(*state)


corpora = {path: pt.read_corpus(path) for path in sys.argv[1:]}
result = pt.compare(pt.LDA(20, 0.1, 0.1), corpora, [SmoothedEM(), "online-vb", "cvb0", "gibbs"])
pt.export_table(result.to_frame("paper"), "table.tex")
pt.report.plot_comparison(result).savefig("curves.pdf")
