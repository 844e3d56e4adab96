"""Reading and writing the user's files."""
