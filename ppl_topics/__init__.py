"""Topic models in JAX and NumPyro."""
