"""The files of models, checkpoints and experiments. docs/saved-format.md describes them."""
