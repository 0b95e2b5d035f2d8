"""A whole fit under ``grad`` and ``vmap``: tune a prior by gradient, and map over restarts.

python examples/pure_functions.py [CORPUS | --quick]
"""

import sys

import jax
import jax.numpy as jnp

import ppl_topics as pt

TRUE_ALPHA = 0.3  # of the simulated corpus

source = sys.argv[1] if len(sys.argv) > 1 else "--quick"
if source == "--quick":
    num_topics, corpus = 3, pt.LDA(3, TRUE_ALPHA, 0.1).simulate(200, 30, 50).corpus
else:
    num_topics, corpus = 20, pt.read_corpus(source)
data = pt.lay_out(corpus, num_topics)


def bound(log_alpha, data, key):
    """The bound after 50 steps of variational EM from a random start."""
    model = pt.LDA(num_topics, alpha=jnp.exp(log_alpha), beta=0.1)
    return pt.run(model, data, key, num_steps=50).objective[-1]


# Restarts are a map over keys.
keys, log_alpha = jax.random.split(jax.random.key(0), 4), jnp.log(2.0)
bounds = jax.jit(jax.vmap(bound, (None, None, 0)))(log_alpha, data, keys)
print("Bounds of four restarts:", bounds)

# The gradient goes through every step. For each document, it is of the order of K.
climb, best_key = jax.jit(jax.value_and_grad(bound)), keys[bounds.argmax()]
for _ in range(12):
    value, slope = climb(log_alpha, data, best_key)
    print(f"alpha {jnp.exp(log_alpha):.3f}: bound {value:,.1f}")
    log_alpha += jnp.clip(2 * slope / (corpus.num_docs * num_topics), -1, 1)
