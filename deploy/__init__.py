"""Ways to run Vidence that are not part of the wheel."""
