"""Turns the plain data of a validation or a diff into other programs' formats."""
