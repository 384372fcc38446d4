"""What the hybrid model reads of a timber hall, and how it scores there."""
