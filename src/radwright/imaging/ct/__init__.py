"""The parts of `imaging.volume`: a reader for each format, the check of units, and resampling."""
