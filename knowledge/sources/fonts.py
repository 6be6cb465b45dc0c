"""Where a file marks neither code nor equations, the name of a font gives them away."""

import re

_MONOSPACED = re.compile(
    r"(?i)mono(?!type)|courier|consol|menlo|monaco|(source|fira|cascadia) ?code|cmtt|sftt|nimbusmon"
)
_FOR_EQUATIONS = re.compile(
    r"(?i)cmex|cmmi|math-?(italic|extension)|(cambria|stix\w*|modern) ?math"
)


def is_monospaced(font: str) -> bool:
    return bool(_MONOSPACED.search(font[:100]))


def is_for_equations(font: str) -> bool:
    return bool(_FOR_EQUATIONS.search(font[:100]))
