"""Scores of a model and its baselines, gathered chunk by chunk in memory that does not grow."""
