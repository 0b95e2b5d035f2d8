"""A model's program, run at a draw from the guide that a posterior states."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray
from numpyro import handlers
from numpyro.distributions import biject_to, constraints

from ppl_topics.errors import InputError
from ppl_topics.kernels.arrays import Scalar, normalise
from ppl_topics.models import Entries, Model
from ppl_topics.posteriors import Posterior
from ppl_topics.ppl import guides, sites
from ppl_topics.ppl.sites import Site
from ppl_topics.verification.expectations import fast_draw, mirrored_draw

Arrays = dict[str, Array]


class Moves(NamedTuple):
    """A move of q, in coordinates in which every point is allowed.

    Attributes:
        fields: for each of the posterior's arrays, which set the guide's factors.
        points: for each site of the program that has one value and no spread.
    """

    fields: Arrays
    points: Arrays


class Guided(NamedTuple):
    """A program and a q for it, which is a factor for some sites and a point for all others."""

    model: Model
    entries: Entries
    posterior: Posterior
    points: Arrays

    @classmethod
    def of(cls, model: Model, entries: Entries, posterior: Posterior) -> Self:
        """The arrays are widened to float64, whatever the precision of the method."""
        widened = jax.tree.map(lambda x: np.asarray(x, float) if _is_real(x) else x, posterior)
        widened = jax.device_put(widened)
        return cls(model, entries, widened, _points(model, entries, widened))

    def no_moves(self) -> Moves:
        shapes = jax.eval_shape(_coordinates, self)
        return jax.tree.map(lambda leaf: np.zeros(leaf.shape), shapes)

    def moved(self, moves: Moves) -> Self:
        def field(path: Any, values: Any) -> Any:
            return _moved_field(values, moves.fields[_name(path)]) if _is_real(values) else values

        declared = sites.trace_program(self.model, self.entries)
        points = {
            x: _moved_point(declared[x], at, moves.points[x]) for x, at in self.points.items()
        }
        return self._replace(posterior=jax.tree.map_with_path(field, self.posterior), points=points)

    def draw(self, key: PRNGKeyArray, mirror: tuple[PRNGKeyArray, Scalar] | None = None) -> Arrays:
        """A value of each site that has a factor. ``mirror`` is a key and a sign for Gaussians."""
        seeded = handlers.seed(self.posterior.guide, key)
        if mirror:
            seeded = handlers.substitute(seeded, substitute_fn=lambda x: mirrored_draw(x, *mirror))
        drawn = handlers.substitute(seeded, substitute_fn=fast_draw)
        return {name: site["value"] for name, site in self._factors(drawn).items()}

    def traces(self, drawn: Arrays) -> tuple[dict[str, Site], dict[str, Site]]:
        """The guide's factors and the program's sites, at a draw."""
        values = drawn | self.points
        factors = self._factors(handlers.seed(handlers.substitute(self.posterior.guide, values), 0))
        return factors, sites.trace_program(
            self.model, self.entries, lambda x: values.get(x["name"])
        )

    def _factors(self, guide: sites.Program) -> dict[str, Site]:
        trace = handlers.trace(guide).get_trace(self.entries)
        return {
            x: site for x, site in trace.items() if sites.is_latent(site) and x not in self.points
        }


@jax.jit
@sites.unvalidated()
def _points(model: Model, entries: Entries, posterior: Posterior) -> Arrays:
    """A parameter for which the posterior has no value stays at the program's first one."""
    stated, guide = sites.trace_with(posterior.guide, entries), f"{type(posterior).__name__}.guide"
    declared = sites.trace_program(model, entries)
    values = posterior.site_values() | guides.stated_points(stated)
    factors = {
        x: site for x, site in stated.items() if sites.is_latent(site) and not sites.is_delta(site)
    }
    for name, factor in factors.items():
        if name not in declared or not sites.is_latent(declared[name]):
            raise InputError(f"{guide} samples {name!r}, which is no latent site of the program")
        _check_shape(declared[name], factor["fn"].shape(), guide)
    points = {}
    for name, site in declared.items():
        if site["type"] == "param" or (sites.is_latent(site) and name not in factors):
            if name not in values and sites.is_latent(site):
                raise InputError(f"{guide} must sample the program's site {name!r}")
            point = jnp.asarray(values.get(name, site["value"]), float)
            # A symmetric prior is one number in the program, and a vector in a posterior.
            points[name] = point if jnp.ndim(site["value"]) else point.mean()
            _check_shape(site, points[name].shape, type(posterior).__name__)
    return points


def _check_shape(site: Site, shape: tuple[int, ...], owner: str) -> None:
    if shape != (declared := jnp.shape(site["value"])):
        raise InputError(
            f"the program's {site['name']!r} has shape {declared}, and {owner} gives it {shape}"
        )


@sites.unvalidated()
def _coordinates(guided: Guided) -> Moves:
    declared = sites.trace_program(guided.model, guided.entries)
    fields = {
        _name(path): x for path, x in jax.tree.leaves_with_path(guided.posterior) if _is_real(x)
    }
    points = {
        name: at if _is_scaled(declared[name]) else biject_to(_support(declared[name])).inv(at)
        for name, at in guided.points.items()
    }
    return Moves(fields, points)


def _moved_field(values: Array, move: Array) -> Array:
    """Positive numbers stay positive, and a triangular or diagonal matrix stays so."""
    is_square = values.ndim > 1 and values.shape[-1] == values.shape[-2]
    is_empty = (values == 0) & ~jnp.eye(values.shape[-1], dtype=bool) if is_square else False
    is_positive = ((values > 0) | is_empty).all()
    return jnp.where(is_positive, values * jnp.exp(move), jnp.where(is_empty, 0, values + move))


def _moved_point(site: Site, point: Array, move: Array) -> Array:
    if _is_scaled(site):
        moved = point * jnp.exp(move)
        return normalise(moved) if _support(site) is constraints.simplex else moved
    transform = biject_to(_support(site))
    return transform(transform.inv(point) + move)


def _is_scaled(site: Site) -> bool:
    """Whether it moves by a factor, which also suits an entry that is zero."""
    return _support(site) in (constraints.simplex, constraints.positive)


def _support(site: Site) -> Any:
    if site["type"] == "param":
        return site["kwargs"].get("constraint", constraints.real)
    return sites.bare_distribution(site).support


def _is_real(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and jnp.issubdtype(leaf.dtype, jnp.floating)


def _name(path: tuple[Any, ...]) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/")
