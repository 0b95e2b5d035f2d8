"""The package's version. The build reads it here, so a tree that was not installed knows it too."""

VERSION = "0.2.0"
