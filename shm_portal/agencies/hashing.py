import hashlib


def digest_of(secret: str) -> str:
    """A quick hash will do for 256 random bits, and it lets the database find the row."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
