"""Finds the same footage in several videos."""
