"""One file for each benchmark, and the store that downloads their files."""
