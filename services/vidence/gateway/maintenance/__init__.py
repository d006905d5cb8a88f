"""Care of the library as a whole: its model and concepts, backups and repairs."""
