"""Built-in methods with planted faults. The fault is traced, so each class compiles once."""

from typing import ClassVar
from unittest.mock import patch

import equinox
import jax
import jax.numpy as jnp

import ppl_topics as pt
from ppl_topics.kernels import doc_priors, draws, regression
from ppl_topics.kernels.arrays import choose
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.methods import cvb0, tempered_em
from ppl_topics.methods.parts import sampling
from tests.corpora import small


def altered(owner, name, wrongly):
    """While a step is traced, ``wrongly`` stands in for a function, and gets it as an argument."""
    right = getattr(owner, name)
    return patch.object(owner, name, lambda *given, **options: wrongly(right, *given, **options))


class Faulty:
    """``faults`` gives, for each, a part of the name of a check that must fail."""

    def has(self, name):
        return self.fault == list(self.faults).index(name)

    def having(self, name):
        return self.replace(fault=list(self.faults).index(name))


class EM(Faulty, pt.EM):
    fault: int = -1
    faults: ClassVar = {
        "a power of the counts": "A step's topics",
        "wrong in float32 alone": "A step's topics",
        "wrong on many documents alone": "A step's topics",
        "does nothing": "A step's",
    }

    def m_step(self, model, data, expected):
        is_wrong = self.has("a power of the counts")
        is_wrong |= self.has("wrong in float32 alone") & (expected.words.dtype == jnp.float32)
        is_wrong |= self.has("wrong on many documents alone") & (data.num_docs >= small().num_docs)
        words = jnp.where(is_wrong, expected.words**0.99, expected.words)
        return super().m_step(model, data, expected._replace(words=words))

    def step(self, model, data, state, key):
        moved, objective = super().step(model, data, state, key)
        return choose(self.has("does nothing"), state, moved), objective


class TemperedEM(Faulty, pt.TemperedEM):
    fault: int = -1
    faults: ClassVar = {
        "ignores tau": "A step's topics",
        "tempers the topics alone": "A step's topics",
    }

    def step(self, *arguments):
        def sweep(right, data, theta, phi, doc_tau, word_tau):
            doc_tau = jnp.where(self.fault >= 0, 1, doc_tau)
            return right(data, theta, phi, doc_tau, jnp.where(self.has("ignores tau"), 1, word_tau))

        with altered(tempered_em, "tempered_sweep", sweep):
            return super().step(*arguments)


class Misreported(pt.MeanField):
    widening: float = 1.0

    def _draw(self, count, rng):
        return self._widened().draw(count)

    def _intervals(self, low, high):
        return self._widened()._intervals(low, high)

    def _widened(self):
        return pt.MeanField(self.gamma / self.widening, self.rho, self.alpha, self.beta)


class VariationalEM(Faulty, pt.VariationalEM):
    """Its label and its tolerance are those that once switched checks off."""

    fault: int = -1
    faults: ClassVar = {
        "junk counts": "A step's gamma",
        "ignores the bounds of alpha": "The method's alpha",
        "never learns alpha": "gradient in alpha",
        "draws too widely": "Draws of the proportions",
        "intervals a little too wide": "Intervals of the proportions",
    }

    def step(self, model, data, state, key):
        def newton(right, alpha, mean_log, **limits):
            free = right(alpha, mean_log)
            bounded = jnp.where(
                self.has("never learns alpha"), alpha, right(alpha, mean_log, **limits)
            )
            return jnp.where(self.has("ignores the bounds of alpha"), free, bounded)

        docs = state.expected.docs
        docs = jnp.where(self.has("junk counts"), docs[:, ::-1], docs)
        state = state._replace(expected=state.expected._replace(docs=docs))
        with altered(doc_priors, "newton_prior", newton):
            return super().step(model, data, state, key)

    def posterior(self, model, data, state):
        widening = 1 + 3 * self.has("draws too widely")
        widening += 0.01 * self.has("intervals a little too wide")
        q = super().posterior(model, data, state)
        return Misreported(q.gamma, q.rho, q.alpha, q.beta, widening)

    def describe(self, model, corpus):
        return pt.Traits(objective="a score", tol=0)


class OnlineVB(Faulty, pt.OnlineVB):
    fault: int = -1
    faults: ClassVar = {
        "no scale": "A pass's rho",
        "another decay": "A pass's rho",
        "another delay": "A pass's rho",
        "one local step fewer": "A pass's gamma",
        "ignores its key": "The key chooses",
    }

    def step(self, model, data, state, key):
        settings = (
            self.decay + 0.02 * self.has("another decay"),
            self.delay - self.has("another delay"),
            self.local_steps - self.has("one local step fewer"),
        )
        wrong = equinox.tree_at(lambda own: (own.decay, own.delay, own.local_steps), self, settings)
        key = jax.lax.select(self.has("ignores its key"), jax.random.key(0), key)
        return pt.OnlineVB.step(wrong, model, data, state, key)

    def _scale(self, whole, part):
        return jnp.where(self.has("no scale"), 1, super()._scale(whole, part))


class CVB0(Faulty, pt.CVB0):
    fault: int = -1
    faults: ClassVar = {
        "keeps the token in": "A step's eta",
        "drops the denominator": "A step's eta",
        "ignores the word": "A step's eta",
        "takes expected counts for sure ones": "Minka's",
    }

    def step(self, *arguments):
        def update(doc, word, eta, totals, inverse_totals, floor, fault):
            has = self.replace(fault=fault).has
            own = jnp.where(has("keeps the token in"), 0, eta)
            weights = (doc - own) * jnp.where(has("ignores the word"), 1, word - own)
            weights /= jnp.where(has("drops the denominator"), 1, totals - own)
            return weights / weights.sum(), (doc * word * inverse_totals).sum()

        def revise(right, data, rule, *arrays, twin):
            return right(data, update, *arrays, self.fault)

        def minka(right, *given, expected, **options):
            either = (right(*given, expected=way, **options) for way in (False, True))
            return jnp.where(self.has("takes expected counts for sure ones"), *either)

        with altered(DeviceCounts, "revise", revise), altered(cvb0, "minka_prior", minka):
            return super().step(*arguments)


class Gibbs(Faulty, pt.Gibbs):
    fault: int = -1
    faults: ClassVar = {
        "keeps the token in n[k]": "Draws follow",
        "alpha 20% too large": "the weight of alpha",
        "alpha 5% too large": "the weight of alpha",
        "floors its priors": "Draws follow",
        "leaves the priors out of its means": "The returned topics",
        "log for digamma": "A step's alpha",
        "ignores its key": "independence of the pass before",
    }

    def step(self, model, data, state, key):
        key = jax.lax.select(self.has("ignores its key"), jax.random.key(0), key)
        with (
            altered(draws, "_conditional", self.conditional),
            altered(sampling, "_with_sample", self.with_sample),
            altered(sampling, "learn_priors", self.learn_priors),
        ):
            return super().step(model, data.replace(kernels="jax"), state, key)

    def conditional(self, right, own, doc, word, totals, priors):
        alpha, beta, beta_totals = (
            jnp.maximum(x, 0.05 * self.has("floors its priors")) for x in priors
        )
        alpha *= 1 + 0.2 * self.has("alpha 20% too large") + 0.05 * self.has("alpha 5% too large")
        totals += own * self.has("keeps the token in n[k]")
        return right(own, doc, word, totals, (alpha, beta, beta_totals))

    def with_sample(self, right, kept, data, drawn, beta):
        beta = jnp.where(self.has("leaves the priors out of its means"), 0, beta)
        return right(kept, data, drawn, beta)

    def learn_priors(self, right, data, drawn, prior, *rest):
        rising = jnp.log1p(drawn.docs / prior.alpha).sum(0)
        falling = jnp.log1p(drawn.docs.sum(1) / prior.alpha.sum()).sum()
        learned, beta = right(data, drawn, prior, *rest)
        alpha = jnp.where(
            self.has("log for digamma"), prior.alpha * rising / falling, learned.alpha
        )
        return learned.replace(alpha=alpha), beta


class OfCoefficients(Faulty):
    """Faults in DMR's update alone, which leave the reported objective true."""

    faults: ClassVar = {
        "sigma 5% too large": "coefficients",
        "half a step": "coefficients",
        "ignores a covariate": "coefficients",
    }

    def step(self, *arguments):
        def update(right, data, x, old, evidence, sigma):
            new = right(data, x, old, evidence, sigma * (1 + 0.05 * self.has("sigma 5% too large")))
            new = jnp.where(self.has("half a step"), (old + new) / 2, new)
            return jnp.where(self.has("ignores a covariate"), new.at[:, -1].set(0), new)

        with altered(regression, self.update_name, update):
            return super().step(*arguments)


class RegressedVariationalEM(OfCoefficients, pt.VariationalEM):
    fault: int = -1
    update_name = "newton_coefficients"


class RegressedGibbs(OfCoefficients, pt.Gibbs):
    fault: int = -1
    update_name = "minka_coefficients"
