"""The relations that hold a method to its claim, in a file for each kind."""
