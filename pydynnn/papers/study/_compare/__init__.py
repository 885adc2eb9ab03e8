"""Learners against streams against seeds, with rank tests."""
