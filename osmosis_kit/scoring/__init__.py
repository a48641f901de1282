"""Scores a dataset: several rewards in one pass, a summary in bounded memory, and output that can be resumed."""

from osmosis_kit.scoring.distribution import Bin, Distribution
from osmosis_kit.scoring.one_pass import score_rows
from osmosis_kit.scoring.summary import Summary

__all__ = ["Bin", "Distribution", "Summary", "score_rows"]
