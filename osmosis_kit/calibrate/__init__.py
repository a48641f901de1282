"""Measures how good a judge is, on answers whose labels are known."""

from osmosis_kit.calibrate.run import calibrate

__all__ = ["calibrate"]
