"""Saved events, and the alerts that they raise on new videos."""
