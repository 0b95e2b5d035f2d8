"""Cross-checks, comparisons of methods, and the choice of K."""
