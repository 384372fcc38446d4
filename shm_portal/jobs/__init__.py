"""Background work. The database row is the truth and the broker only a doorbell."""
