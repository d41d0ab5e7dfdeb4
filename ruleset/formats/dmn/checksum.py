"""A checksum in the last line of an exported model, which detects any later edit."""

from hashlib import sha256


def append_checksum(text: str) -> str:
    return f"{text}<!-- checksum {sha256(text.encode()).hexdigest()[:16]} -->\n"


def has_valid_checksum(text: str) -> bool:
    return text == append_checksum(text.rpartition("<!-- checksum ")[0])
