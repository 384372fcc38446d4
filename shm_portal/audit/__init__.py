"""Who changed what, and when. Entries are only ever added."""
