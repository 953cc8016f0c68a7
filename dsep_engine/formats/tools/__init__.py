"""Readers of the test results that other tools write. Each turns lines into `Entry` values."""
