def storable(text: str) -> str:
    """Text taken from a file, without the NULs and lone surrogates that PostgreSQL refuses."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}").encode(errors="replace").decode()
