"""Turning files into a corpus. There is one module for each family of formats."""
