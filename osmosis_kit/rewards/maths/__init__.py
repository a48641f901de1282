"""Reads mathematical answers and compares them. Nothing here runs a model's text as code."""
