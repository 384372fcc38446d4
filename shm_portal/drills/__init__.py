"""A simulated earthquake over an agency's own structures, for practice."""
