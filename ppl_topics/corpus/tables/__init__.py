"""Finding documents in a table, by the same rules for a DataFrame and for a file."""
