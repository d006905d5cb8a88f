"""The decoder: video to microshots."""
