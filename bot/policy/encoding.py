"""Text files as editors really save them."""

import json
import re


def decode_text(content: bytes) -> str:
    """Without a byte-order mark, and with `\\n` line endings."""
    encoding = json.detect_encoding(content)  # nothing in it is particular to JSON: it tells UTF-8, 16 and 32 apart
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        text = content.decode("cp1252" if encoding == "utf-8" else encoding, errors="replace")
    return re.sub(r"\r\n?", "\n", text.lstrip("\ufeff"))
