"""Ids as users write them (numbers of any size, names, UUIDs) turned into 64-bit integers."""

import hashlib
import re
from functools import lru_cache

_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]{1,19})(?:[.,]0*)?")
_FIRST_NAMED_ID = 2**62


@lru_cache(maxsize=65536)
def id_number(text: str) -> int:
    """A whole number stands for itself. Any other text gets a fixed number from its hash."""
    whole = _WHOLE_NUMBER.fullmatch(text.strip())
    if whole and abs(int(whole[1])) < 2**63:
        return int(whole[1])
    digest = hashlib.blake2b(text.strip().encode(errors="replace"), digest_size=8).digest()
    return _FIRST_NAMED_ID + int.from_bytes(digest, "little") % _FIRST_NAMED_ID
