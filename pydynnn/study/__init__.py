"""Experiments: the papers' studies, your own scenarios, and comparisons of learners."""
