"""The event quiz: Bhattacharya, Yu and Chang (2014), section 3.1."""
