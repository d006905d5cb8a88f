"""A video's record, as tracks of evidence along its time."""
