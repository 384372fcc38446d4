"""Email and webhooks."""
