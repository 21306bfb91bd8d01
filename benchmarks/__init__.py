"""Measures the installed product from outside, through stdio and the command line."""
