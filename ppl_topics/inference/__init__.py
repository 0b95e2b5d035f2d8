"""Methods, the one loop that drives them, their starts, and fold-in."""
