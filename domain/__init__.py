"""The portal's vocabulary and safety rules. Depends on pydantic and numpy alone."""
