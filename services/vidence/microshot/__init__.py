"""The microshot service: nearest microshots, voting and quick rejection."""
