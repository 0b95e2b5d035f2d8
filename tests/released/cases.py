"""The fits whose files are kept, made with only what the first release offered."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpy.testing import assert_array_equal
from numpyro.distributions import Dirichlet, Normal

import ppl_topics as pt

WORDS = [f"w{word}" for word in range(30)]
CHECKPOINT_STEPS, RESUMED_STEPS = 3, 6


def corpus():
    """Made by arithmetic, so that no change to a random generator can alter it."""
    docs, words = np.ogrid[:24, :30]
    counts = (docs * 30 + words) ** 2 % 7 // 4 + 3 * (docs % 3 == words // 10) * (words % 4 > 0)
    return pt.Corpus.from_counts(counts, WORDS, labels=[f"label {doc % 3}" for doc in range(24)])


def new_documents():
    return np.arange(90).reshape(3, 30) % 5 // 3


def text_corpus():
    texts = ["The cat sat with a dog.", "Dogs and cats; a dog!", "Tax and bank rates", "bank TAX"]
    return pt.Corpus.from_texts(texts, ids=list("abcd"), labels=["pets", "pets", "tax", "tax"])


class LogisticTopics(pt.Model):
    scale: float = 2.0

    def program(self, entries):
        with numpyro.plate("topics", self.num_topics):
            topic_word = numpyro.sample("topic_word", Dirichlet(jnp.full(entries.num_words, 0.5)))
        with entries.documents() as docs:
            prior = Normal(jnp.zeros(self.num_topics), self.scale).to_event(1)
            logits = numpyro.sample("logits", prior)
            doc_topic = numpyro.deterministic("doc_topic", jax.nn.softmax(logits))
        pt.observe_words(entries, docs, doc_topic, topic_word)


class DampedEM(pt.EM):
    damping: float = 0.5

    def m_step(self, model, data, expected):
        return super().m_step(model, data, expected._replace(docs=expected.docs + self.damping))


FITS = {
    "em": (pt.PLSA(3), pt.EM()),
    "em-cooccurrence": (pt.PLSA(3, "cooccurrence"), pt.EM(0.1, 0.1, accelerate=True)),
    "tempered-em": (pt.LDA(3), pt.TemperedEM()),
    "variational-em": (pt.LDA(3), pt.VariationalEM()),
    "online-vb": (pt.LDA(3), pt.OnlineVB(batch_size=7)),
    "cvb0": (pt.LDA(3), pt.CVB0()),
    "gibbs": (pt.LDA(3), pt.Gibbs(burn_in=1, thin=1, num_draws=4)),
    "svi": (pt.LDA(3), pt.SVI()),
    "nuts": (pt.LDA(3, 0.5, 0.5), pt.NUTS(warmup=2, draws=4, chains=2, max_tree_depth=3)),
    "own-method": (pt.PLSA(3), DampedEM()),
    "own-model": (LogisticTopics(3), pt.NUTS(warmup=2, draws=4, chains=2, max_tree_depth=3)),
}
COMPARISON = {"methods": ["em", "variational-em"], "seeds": 2, "max_steps": 4, "tol": 0}
SELECTION = {"num_topics": [2, 3], "seeds": 1, "max_steps": 4, "tol": 0}


def fit(name, steps, **options):
    model, method = FITS[name]
    return pt.fit(model, corpus(), method, max_steps=steps, tol=0, **options)


def open_whole(path, scratch, **code):
    """Open a model, and check that saving it again loses none of the file's arrays."""
    fit = pt.load(path, **code)
    fit.save(scratch / "again.npz")
    with np.load(path) as before, np.load(scratch / "again.npz") as after:
        for member in set(before) - {"ppl_topics_header"}:
            assert_array_equal(after[member], before[member], strict=True)
    return fit


def earlier_split():
    """The corpus has copies, which earlier releases let fall on both sides of the split."""
    is_test = np.isin(np.arange(24), np.random.default_rng(0).permutation(24)[:2])
    return corpus().subset(~is_test), corpus().subset(is_test)


def compare_as_earlier(store, seeds):
    """The stored comparison, with the changelog's step for the earlier defaults."""
    train, test = earlier_split()
    options = COMPARISON | {"seeds": seeds, "start": "auto", "fold_in": "em"}
    return pt.compare(pt.LDA(3), train, test=test, store=store, **options)
