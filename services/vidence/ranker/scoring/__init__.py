"""The one scorer: a video's probability, moments and reasons, from that video and the query alone."""
