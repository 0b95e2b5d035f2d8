"""The numerical hot paths: the sweep, its device layout, and Dirichlet arithmetic."""
