"""The ranking methods: the default one, and those of Can (2015)."""
