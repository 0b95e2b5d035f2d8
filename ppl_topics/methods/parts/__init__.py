"""What several methods share, or what would crowd one method's file."""
