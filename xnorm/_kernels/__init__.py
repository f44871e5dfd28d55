"""Compiled loops, and the threads and processes that run them. Nothing here knows about genes' names or cohorts."""
