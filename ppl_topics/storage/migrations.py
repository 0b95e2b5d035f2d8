"""Every step from the files of earlier releases to the present formats.

No other module knows what an earlier version held.
"""

import ast
from collections.abc import Callable
from itertools import islice
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ppl_topics.expressions import Code
from ppl_topics.identity import settings_of
from ppl_topics.kernels.collapsed import Sums
from ppl_topics.kernels.draws import Assignments
from ppl_topics.kernels.layouts import DeviceCounts
from ppl_topics.kernels.sparse_counts import SparseCounts, with_values
from ppl_topics.methods.cvb0 import CVB0State
from ppl_topics.methods.parts.sampling import GibbsState, Kept
from ppl_topics.methods.variational_em import VariationalState
from ppl_topics.models import Learned
from ppl_topics.results.scored_run import ScoredRun
from ppl_topics.storage.packing import Arrays, pack

Header = dict[str, Any]


# Models.


def model_header(version: int, header: Header, arrays: Arrays) -> Header:
    if version <= 1:
        header = _model_from_1(header, arrays)
    if version <= 2:
        header = _model_from_2(header)
    if version <= 3:
        header = _prediction_from_3(_model_from_3(header))
    return header


def _model_from_1(header: Header, arrays: Arrays) -> Header:
    """Version 1 left arrays out of the header, and did not say whether a model is a mixture."""
    newer: Header = {"doc_metadata": None}
    newer["prediction"] = {"is_mixture": None if header["model"]["kind"] == "user" else True}
    for part in "model", "posterior", "history":
        fields: Header = {
            name: {"dict": {}} if held == {} else held for name, held in header[part].items()
        }
        for member in arrays:
            match member.split(".", 2):
                case [owner, field] if owner == part:
                    fields[field] = {"array": member}
                case [owner, field, key] if owner == part:
                    fields[field]["dict"][key] = {"array": member}
        newer[part] = {"kind": fields.pop("kind"), "fields": fields}
    return header | newer


def _model_from_2(header: Header) -> Header:
    """Version 2 held every column, and its command put an absolute path among the settings."""
    settings = dict(header["settings"])
    source = settings.pop("source", None)
    newer = {"settings": settings, "source": source, "counts_digest": None, "left_out": []}
    return {"given_names": []} | header | newer


def _model_from_3(header: Header) -> Header:
    """Version 3 kept only how the model, method and start print, which is often their code."""
    settings, code = header["settings"], {}
    for name in settings.keys() & {"model", "method", "start"}:
        try:
            ast.parse(settings[name], mode="eval")
            code[name] = Code(settings[name])
        except (SyntaxError, ValueError):
            code[name] = Code.gap(settings[name])
    return header | {"code": code, "unlearned": [], "method_learns_priors": True}


def _prediction_from_3(header: Header) -> Header:
    """Version 3 folded in every mixture by its topics, and kept a program's α in its posterior."""
    found, model = header["prediction"], header["model"]
    needs_program = False
    if model["kind"] == "user":
        fields = model["fields"]
        alpha = fields.get("saved_doc_prior") or header["posterior"]["fields"].get("alpha")
        reads_metadata = any((fields.get("metadata_columns") or {}).values())
        has_plain_prior = alpha or header["posterior"]["kind"].startswith("plsa")
        needs_program = not (found["is_mixture"] and has_plain_prior) or reads_metadata
        model = model | {"fields": fields | {"saved_doc_prior": None if needs_program else alpha}}
    # Version 1 did not say what a user's model is, so only its program can tell.
    newer = {"is_mixture": bool(found["is_mixture"]), "needs_program": needs_program}
    return header | {"model": model, "prediction": found | newer}


# Checkpoints.


def checkpoint_header(version: int, header: Header, arrays: Arrays) -> Header:
    """The header of a checkpoint. Its ``arrays`` are changed in place."""
    if version >= 4:
        return header
    # The first release annealed every start, and learned a free vector for each prior.
    has_first_defaults = version == 1 or header.get("first_defaults")
    defaults: Header = {"start": "annealed", "prior": Learned()} if has_first_defaults else {}
    # Variational EM learned the priors that were left out, and a sampler annealed any K.
    defaults["chooses_priors"] = False
    if _class_of(header["identity"].get("method")) in ("Gibbs", "ParallelGibbs"):
        defaults["start"] = "annealed"
    # Version 1 did not record code, and the digests of bytecode in 2 and 3 match no present one.
    newer: Header = {
        "defaults": pack(defaults, "", arrays),
        "fingerprints": {},
        "traced_under": None,
    }
    identity = header["identity"] | {"first_defaults": has_first_defaults}
    if version <= 2 and "checkpoint.stream" in arrays:
        # A stream was not mixed, so none of its parts counts as done. Only its topics are kept.
        arrays["checkpoint.stream"] = arrays["checkpoint.stream"][:0]
        newer |= {"seen": "", "ends": []}
        del identity["method"]  # The default method has changed since.
    if used_start := identity.get("start (its code or parameters differ)"):
        identity["start"] = used_start[1]
    return header | newer | {"identity": identity}


def identity(version: int, stored: Header, wanted: Header) -> Header:
    """A stored identity, in which whatever its version did not record is taken to be as wanted."""
    if version >= 4:
        return stored
    stored = wanted | stored
    if wanted["start"] is None:  # The start is not read, and the method shows whether it was.
        stored["start"] = None
    if _class_of(stored["start"]) == _class_of(wanted["start"]) == "SampledStart":
        # These were the defaults, which now follow the corpus.
        for name, was in ("passes", 400), ("sweeps", 50):
            if stored["start"][name] == was and wanted["start"][name] is None:
                stored["start"] = stored["start"] | {name: None}
    model, alpha = stored["model"], wanted["model"].get("alpha")
    if (
        model.get("num_topics", 0) >= 100
        and not model.get("alpha")
        and _class_of(alpha) == "Learned"
    ):
        stored["model"] = model | {"alpha": alpha}  # A left-out α had no limits for many topics.
    if stored["first_defaults"]:
        # The model was recorded as it was declared, before its open priors were filled in.
        open_priors = {
            name: settings_of(Learned()) | {"initial": now["initial"]}
            for name, now in wanted["model"].items()
            if _class_of(now) == "Learned" and stored["model"].get(name) is None
        }
        stored["model"] = stored["model"] | open_priors
    if version == 1 and _class_of(wanted["start"]) == "ContinuedStart":
        stored["start"] = {"start": stored["start"]}
    return _filled_in(stored, wanted) if version == 1 else stored


def _class_of(settings: Any) -> str | None:
    return settings.get("class") if isinstance(settings, dict) else None


def _filled_in(stored: Any, wanted: Any) -> Any:
    if isinstance(stored, dict) and isinstance(wanted, dict):
        return wanted | {name: _filled_in(held, wanted.get(name)) for name, held in stored.items()}
    return stored


def leaves(version: int, stored: list[Any], example: Any) -> list[Any]:
    """The stored arrays of a position, in the order and the form that an example of today's has."""
    if version >= 4:
        return stored
    found, left = [], iter(stored)
    changed = VariationalState, GibbsState
    for node in jax.tree.leaves(example, is_leaf=lambda node: isinstance(node, changed)):
        size = len(jax.tree.leaves(node))
        if isinstance(node, GibbsState):
            size = 11 + len(jax.tree.leaves(node.parameters))
        own = list(islice(left, size))
        if isinstance(node, VariationalState) and len(own) == size:
            # It held one mean field, where it now holds a factor for each half.
            gamma, rho, alpha, beta, *coefficients = own[:-3]
            own = [gamma, alpha, *coefficients, rho, beta, *own[-3:]]
        elif isinstance(node, GibbsState) and len(own) == size:
            own = jax.tree.leaves(_sampler_from_3(own, node))
        found += own
    return [*found, *left]


def _sampler_from_3(stored: list[Any], example: GibbsState) -> GibbsState:
    """It held running means and dense tables. Any array may have an axis of chains or devices."""
    topic, docs, words, theta, phi, alpha, beta, *rings, kept = stored[:10]
    *parameters, steps = stored[10:]
    weight = kept.reshape(kept.shape + (1,) * (theta.ndim - kept.ndim)).astype(theta.dtype)
    prior = alpha if alpha.ndim == theta.ndim else alpha[..., None, :]
    mean_counts = theta * (docs + prior).sum(-1, keepdims=True, dtype=theta.dtype) - prior
    totals = words.sum(-2, dtype=np.int32)
    # With scales of zero, the sum for words is that of φ itself.
    sums = (
        weight * mean_counts.clip(0),
        weight * phi.swapaxes(-1, -2),
        np.zeros_like(totals, phi.dtype),
    )
    now, ring = example.assignments, example.kept
    drawn = Assignments(topic, _in_form_of(now.docs, docs), _in_form_of(now.words, words), totals)
    samples = _in_form_of(ring.docs, rings[0]), _in_form_of(ring.words, rings[1])
    named = dict(zip(example.parameters or (), parameters, strict=True))
    return GibbsState(drawn, alpha, beta, named, Kept(Sums(*sums, kept), *samples), steps)


def _in_form_of(example: Any, tables: Any) -> Any:
    if not isinstance(example, SparseCounts):
        return tables
    first, row = (x.reshape(-1, x.shape[-1])[0] for x in (example.first, example.row))
    slots = example.replace(first=first, row=row)
    each = [slots.holding(table) for table in tables.reshape(-1, *tables.shape[-2:])]
    return with_values(
        example, lambda like, *rows: np.array(rows, like.dtype).reshape(like.shape), *each
    )


def state(version: int, stored: Any, call: Callable[..., Any]) -> Any:
    """A method's state. ``call`` runs a function of the laid-out corpus and of that state."""
    return call(_cvb0_from_1, stored) if version == 1 and isinstance(stored, CVB0State) else stored


def _cvb0_from_1(data: DeviceCounts, stored: CVB0State) -> CVB0State:
    """On a CPU, version 1 kept η by tiles of documents, and by word within a tile."""
    doc, word, count = data.layout.entries()
    if count.ndim > 1:  # An accelerator's layout has not changed.
        return stored
    eta = stored.revised.responsibilities
    tile = doc // max(2**17 // stored.revised.docs.shape[1], 1)
    in_order = eta.at[jnp.lexsort((doc, word, tile, count == 0))].set(eta)
    return stored._replace(revised=stored.revised._replace(responsibilities=in_order))


# Stores of experiments.


def store_index(version: int, index: Header) -> Header:
    """Version 1 did not record its call, and its keys cannot be computed any more."""
    if version == 1:
        return index | {"code": {}, "outdated_keys": [key for _, key in index["plan"]]}
    return index | {"outdated_keys": []}


def is_wanted_run(index_setup: Header, run: ScoredRun, wanted: Header) -> bool:
    """Whether a run of version 1 has the wanted settings, among which are its seed and fold-in."""
    # That version recorded neither the first fold-in, nor a budget that a run did not have.
    stored = run.settings | {"seed": run.seed, "fold_in": index_setup.get("fold_in", "em")}
    wanted = {"passes": None, "seconds": None} | wanted
    return all(stored.get(name) == wanted[name] for name in wanted.keys() - {"kernels"})
