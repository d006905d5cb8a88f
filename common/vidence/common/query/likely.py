"""What a probability must reach."""

# From here a hit is a match, and below it a guess.
LIKELY = 0.5
# From here a standing event's match is kept, for followers who would rather be wrong than miss one.
POSSIBLE = 0.2
