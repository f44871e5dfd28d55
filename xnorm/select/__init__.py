"""Scores that rank genes by how well they separate classes."""
