"""Turns a search request into a query, and routes it to the service that has its method."""
