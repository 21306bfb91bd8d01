"""Answers queries from one snapshot of the index and the overlay."""
