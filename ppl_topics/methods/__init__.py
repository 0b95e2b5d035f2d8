"""One file for each method. None imports another, or the loop."""
