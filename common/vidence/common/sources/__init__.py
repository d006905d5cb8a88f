"""Users' own files: folders, S3 prefixes, and the text files that people type."""
