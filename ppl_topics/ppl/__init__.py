"""What NumPyro lacks: sparse likelihoods, fast Dirichlets, and reading programs."""
