"""The one place that wires services together, for embedded use and for `vidence serve`."""
