from core.errors import TooLarge

MAX_BYTES = 3 * 1024 * 1024
MAX_CHARACTERS = 500_000
MAX_PAGES = 500


def require_short(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise TooLarge(f"The document holds more than {MAX_CHARACTERS:,} characters. Split it.")
