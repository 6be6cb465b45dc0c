"""Powers, indices and equations as one line of text, such as `x=(a+b)/2^n`."""

import re
from collections.abc import Callable
from xml.etree.ElementTree import Element

from bs4 import Tag

_ATOM = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]|[∞*′]|\([^()]*\)")
_ORDINAL_OR_MARK = re.compile(r"st|nd|rd|th|[®™©°†‡*]+")
_FACTOR = re.compile(r"[\w(√/]")
_WITH_INDEX = re.compile("[sm](sub|sup|subsup)", re.IGNORECASE)
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def raised(text: str) -> str:
    """`10^6`, but `1st`."""
    text = text.strip()
    return text if _ORDINAL_OR_MARK.fullmatch(text) else _power(text)


def lowered(text: str) -> str:
    """`H₂O` and `x_i`."""
    text = text.strip()
    return text.translate(_LOWERED) if text.isdecimal() else _index(text)


def _grouped(text: str) -> str:
    return text if _ATOM.fullmatch(text) else f"({text})"


def _power(text: str) -> str:
    return text and f"^{text if re.fullmatch(r'[-−][0-9]+', text) else _grouped(text)}"


def _index(text: str) -> str:
    return text and f"_{_grouped(text)}"


def _base(text: str) -> str:
    return text if len(text) < 2 or text.isalpha() else _grouped(text)


def _fraction(above: str, below: str) -> str:
    return f"{_grouped(above)}/{_grouped(below)}"


def _root(text: str, degree: str = "") -> str:
    return f"({text})^(1/{_grouped(degree)})" if degree else f"√({text})"


def _in_a_row(parts: list[tuple[str, str]]) -> str:
    """From each part's element and text. A factor must not run into a fraction or a power."""
    parts = [(kind, text) for kind, text in parts if text]
    texts = ["", *(text for _, text in parts), ""]
    row = []
    for (kind, text), before, after in zip(parts, texts, texts[2:], strict=False):
        is_followed = bool(_FACTOR.match(after))
        if kind in ("f", "mfrac") and (is_followed or _FACTOR.match(before[-1:])):
            text = f"({text})"
        row.append(f"{text} " if is_followed and _WITH_INDEX.fullmatch(kind) else text)
    return "".join(row)


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def from_office(element: Element) -> str:
    """Word and PowerPoint write Office Math Markup."""
    name = local_name(element)
    if name == "t":
        return element.text or ""
    if name.endswith("Pr") or name in ("del", "moveFrom"):
        return ""
    parts = [(local_name(child), from_office(child)) for child in element]
    part = dict(parts)
    body, operands = part.get("e", ""), [text for kind, text in parts if kind in ("e", "mr")]
    limits = _index(part.get("sub", "")) + _power(part.get("sup", ""))

    def option(key: str, default: str) -> str:
        found = element.find(f"{{*}}{name}Pr/{{*}}{key}")
        return default if found is None else next(iter(found.attrib.values()), "")

    match name:
        case "f" if option("type", "") == "noBar":
            return f"{part.get('num', '')} choose {part.get('den', '')}"
        case "f":
            return _fraction(part.get("num", ""), part.get("den", ""))
        case "sSup" | "sSub" | "sSubSup":
            return _base(body) + limits
        case "sPre":
            return f"{limits} {body}"
        case "rad":
            return _root(body, part.get("deg", ""))
        case "nary":
            return f"{option('chr', '∫')}{limits} {body}"
        case "d":
            return (
                option("begChr", "(") + option("sepChr", "|").join(operands) + option("endChr", ")")
            )
        case "func":
            return f" {part.get('fName', '')} {_grouped(body)}"
        case "limLow" | "limUpp":
            return _base(body) + (_index if name == "limLow" else _power)(part.get("lim", ""))
        case "acc" | "bar":
            return _base(body) + option("chr", "\u0302" if name == "acc" else "\u0305")
        case "m" | "eqArr" | "mr":
            return (", " if name == "mr" else "; ").join(operands)
        case "oMathPara":
            return "; ".join(text for _, text in parts if text)
    return _in_a_row(parts)


_MATHML: dict[tuple[str, int], Callable[..., str]] = {
    ("mfrac", 2): _fraction,
    ("mroot", 2): _root,
    ("msup", 2): lambda base, up: _base(base) + _power(up),
    ("mover", 2): lambda base, up: _base(base) + _power(up),
    ("msub", 2): lambda base, down: _base(base) + _index(down),
    ("munder", 2): lambda base, down: _base(base) + _index(down) + " ",
    ("msubsup", 3): lambda base, down, up: _base(base) + _index(down) + _power(up),
    ("munderover", 3): lambda base, down, up: _base(base) + _index(down) + _power(up) + " ",
}


def from_mathml(element: Tag) -> str:
    if element.name in ("annotation", "annotation-xml", "mphantom"):
        return ""
    named = [(child.name, from_mathml(child)) for child in element if isinstance(child, Tag)]
    parts = [text for _, text in named]
    if written := _MATHML.get((element.name, len(parts))):
        return written(*parts)
    if element.name == "mfenced":
        return f"{element.get('open', '(')}{', '.join(parts)}{element.get('close', ')')}"
    if element.name in ("mtable", "mtr"):
        return ("; " if element.name == "mtable" else ", ").join(parts)
    # MathML has invisible signs for "times" and "applied to".
    own = re.sub("[\u2061-\u2064]", " ", "" if parts else element.get_text().strip())
    text = _in_a_row(named) or own
    return _root(text) if element.name == "msqrt" else text
