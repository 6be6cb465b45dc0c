"""Reading the words around a number, which often say more than its digits."""

import re

# A number that is neither the tail nor the head of a hash, a decimal or a longer identifier.
NUMBER_START = r"(?<![A-Za-z0-9]|\d[._-])"
NUMBER_END = r"(?![A-Za-z0-9]|[._-]\d)"

# What may stand between a label and its value: "phone number is: ", "护照号码是".
LINK = r"""(?:
    [\s:=\#?"'`*(\[._-] | [号码是为はの番]
    | (?<![a-z])(?:numbers?|num|no|nr|n[uú]mero|nummer|is|was|are|es|est|ist|now|changed\ to)
      (?![a-z])
){0,12}"""

_REACH = 64


def cue(source: str) -> re.Pattern[str]:
    """A pattern for the short, lower-case text that `before` and `after` return."""
    return re.compile(source, re.VERBOSE | re.ASCII)


def before(text: str, start: int) -> str:
    return text[max(start - _REACH, 0) : start].lower()


def after(text: str, end: int) -> str:
    return text[end : end + _REACH].lower()


def digits_of(value: str) -> str:
    return "".join(filter(str.isdigit, value))


_REFERENCE = cue(r"""
    (?:
        (?<![a-z])(?:
            order|ticket|build|invoice|issue|case|job|run|trace|span|request|transaction|txn
            |tracking|shipment|serial|part|sku|isbn|ean|gtin|upc|imei|po|pr|ref|reference|id
            |version|release|commit|hash|checksum|seed|nonce|offset|port|pid|size|shape
            |timestamp|epoch|ts|total|amount|balance|pedido|factura
            |订单号?|单号
        )s? (?:[ :=\#"'`*(\[_-]|numbers?|num|no\.?|nr\.?|is|was){0,8}
        | [a-z][_-] | [\#$€£¥]
    )\Z
""")


def is_reference(lead: str) -> bool:
    """Whether the text before a number calls it something harmless: "order 12", "INV-12", "$12"."""
    return _REFERENCE.search(lead) is not None
