"""What people found on site, the placards that they set, and repairs."""
