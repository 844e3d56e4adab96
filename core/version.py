"""The release. Packaging reads it from here, so a clone knows it without being installed."""

__version__ = "0.3.0"
