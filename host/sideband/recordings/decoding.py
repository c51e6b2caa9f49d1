"""Bytes to text."""


def decode(data: bytes) -> tuple[str, str]:
    """The text, and the encoding that it was in."""
    if data.isascii():  # spares a slow import
        return data.decode(), "utf-8"
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"])
    return decoded.unicode_markup or "", decoded.original_encoding or "utf-8"


def is_ascii_based(encoding: str) -> bool:
    return "0".encode(encoding) == b"0"
