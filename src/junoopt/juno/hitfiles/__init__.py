"""Hit, truth and PMT position files: their layouts, reading and writing."""
