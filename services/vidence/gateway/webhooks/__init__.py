"""Posts alerts and changes to the addresses that the operator names."""
