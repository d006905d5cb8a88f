"""The tags to which Vidence gives a meaning."""

# Each recording has its camera's name under this.
CAMERA = "camera"
# Retention spares a video that has this, with any value.
PINNED = "pinned"
