"""From arguments to a result: a plan, the loop that runs it, the pure ``run``, and streams."""
