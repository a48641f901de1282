"""Builds inputs for a reward, from its own source and its examples, and runs them."""
