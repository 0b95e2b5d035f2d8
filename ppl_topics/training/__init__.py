"""From arguments to a result: ``fit`` and its loop, the pure ``run``, and streams."""
