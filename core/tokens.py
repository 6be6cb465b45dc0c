import math


def estimate_tokens(text: str) -> int:
    """Roughly what an LLM would count: four ASCII characters, or one of any other, to a token."""
    plain = len(text.encode("ascii", "ignore"))
    return math.ceil(plain / 4) + len(text) - plain
