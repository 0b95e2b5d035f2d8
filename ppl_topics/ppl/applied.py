"""A fitted program as new documents meet it: shared sites are fixed, and responses are hidden."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro import handlers
from numpyro.distributions import biject_to

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import Scalar
from ppl_topics.kernels.metadata import GROUP_TOPICS
from ppl_topics.ppl import parameters, sites
from ppl_topics.ppl.entries import Entries
from ppl_topics.ppl.sites import Declared, Program, Site
from ppl_topics.pytree import Value, static

Free = dict[str, Array]  # the documents' own sites, in unconstrained space


class Applied(Value):
    """A model with the values of a fit.

    Attributes:
        hidden: the observed sites that are left out, since they are not the words.
        encoder: an amortised guide, which finds a document's own sites without a search.
    """

    model: Declared
    fitted: Mapping[str, Any]
    hidden: tuple[str, ...] = static(default=())
    encoder: Program | None = static(default=None)

    def program(self, entries: Entries) -> None:
        # A hidden site that is given no value draws one, for which it needs a key.
        program = handlers.seed(self.model.program, 0)
        if GROUP_TOPICS in self.fitted:  # Their mean is not the softmax of their logits' mean.
            program = handlers.substitute(program, {GROUP_TOPICS: self.fitted[GROUP_TOPICS]})
        handlers.block(program, hide=self.hidden)(entries)

    def origin(self, entries: Entries) -> Free:
        own = filter(sites.is_of_a_document, sites.trace_with(self.program, entries).values())
        return {site["name"]: jnp.zeros(sites.free_shape(site)) for site in own}

    def trace_at(
        self, entries: Entries, free: Free, given: Mapping[str, Array] | None = None
    ) -> dict[str, Site]:
        """The sites at these values of the documents' own, which are ``free`` or else ``given``."""
        values = self._shared(entries) | dict(given or {})

        def value_of(site: Site) -> Any:
            name = site["name"]
            return sites.constrain(site, free[name]) if name in free else values.get(name)

        return sites.trace_with(self.program, entries, value_of)

    def log_density(self, entries: Entries, free: Free) -> Scalar:
        """The log posterior of the documents' own sites, up to a constant."""
        trace = self.trace_at(entries, free)
        terms = [sites.log_density(site) for site in sites.observed(trace)]
        for name in free:
            site, value = trace[name], trace[name]["value"]
            terms.append(sites.log_density(site))
            if sites.is_simplex(site):
                terms.append(jnp.log(value))
            else:
                terms.append(biject_to(site["fn"].support).log_abs_det_jacobian(free[name], value))
        return jnp.asarray(sum(term.sum() for term in terms))

    def encoded(self, entries: Entries, key: PRNGKeyArray) -> dict[str, Site]:
        """The encoder's factors for the documents' own sites, each with a draw."""
        assert self.encoder is not None
        untrained = handlers.trace(handlers.seed(self.encoder, 0)).get_trace(entries)
        trained = handlers.substitute(
            self.encoder, self._filled(parameters.parameters_of(untrained))
        )
        trace = handlers.trace(handlers.seed(trained, key)).get_trace(entries)
        return {name: site for name, site in trace.items() if sites.is_of_a_document(site)}

    def word_probabilities(self, entries: Entries, trace: dict[str, Site]) -> Float[Array, "D V"]:
        values = sites.reported_values(trace) | parameters.parameters_of(trace)
        return self.model.word_probabilities(entries, values)

    def _shared(self, entries: Entries) -> dict[str, Any]:
        trace = sites.trace_with(self.program, entries)
        latent = {
            name: site["value"]
            for name, site in trace.items()
            if sites.is_latent(site) and not sites.is_of_a_document(site)
        }
        return self._filled(latent | parameters.parameters_of(trace))

    def _filled(self, examples: dict[str, Any]) -> dict[str, Any]:
        found = {}
        for name, example in parameters.flattened(examples).items():
            value, shape = self.fitted.get(name), jnp.shape(example)
            # A symmetric prior is one number in the program, and a vector in a posterior.
            found[name] = value = value if value is None or shape else jnp.mean(value)
            if value is None or jnp.shape(value) != shape:
                raise InputError(
                    f"new documents need the site {name!r}, of shape {shape}, and the fit has no "
                    "such value: the code must be that which was fitted, a posterior of your own "
                    "must state it (pt.load takes posterior=), and a site with a row for each "
                    "document must be drawn inside `with entries.documents()`"
                )
        return parameters.filled(examples, found)


@jax.jit
@sites.unvalidated()
def shared_alpha(applied: Applied, entries: Entries) -> Float[Array, " K"]:
    """The concentration of the one Dirichlet from which the program draws all proportions."""
    return sites.bare_distribution(applied.trace_at(entries, {})["doc_topic"]).concentration
