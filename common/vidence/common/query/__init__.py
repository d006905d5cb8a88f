"""What the gateway and the ranking services both know of a query."""
