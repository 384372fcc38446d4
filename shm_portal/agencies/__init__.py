"""Who may see what: agencies, their users and API tokens."""
