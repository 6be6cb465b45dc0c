from core.errors import TooLarge
from fleetlore_common.sources import MAX_BYTES

MAX_CHARACTERS = 500_000
MAX_PAGES = 500
MAX_UNPACKED_BYTES = 10 * MAX_BYTES
MAX_PDF_STREAM_BYTES = 4 * 1024 * 1024
MAX_PDF_SECONDS = 20
# Parsers make an object of each of these, some hundred times the size of its text.
MAX_LINES = 20_000
MAX_HTML_TAGS = 50_000
MAX_XML_MARKS = 400_000
MAX_PDF_TOKENS = 200_000
MAX_CELLS = 2_000_000


def require_short(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise TooLarge(f"The document holds more than {MAX_CHARACTERS:,} characters. Split it.")
