"""A structure's short name, made from its full one."""

import re
import unicodedata

LONGEST_SLUG = 80


def slug_of(name: str) -> str:
    """Empty when the name has no Latin letter or digit."""
    latin = unicodedata.normalize("NFKD", name.casefold().replace("'", "").replace("’", ""))
    unaccented = "".join(letter for letter in latin if not unicodedata.combining(letter))
    return "-".join(re.findall(r"[a-z0-9_]+", unaccented)).strip("-_")[:LONGEST_SLUG]
