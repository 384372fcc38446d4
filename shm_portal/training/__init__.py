"""Training a model for one structure, and putting it in force or taking it out."""
