import itertools
import json
import re
from pathlib import Path

MANUAL = Path(__file__).parents[3] / "docs/export.md"


def follow_recipe(words, **names):
    """Runs the manual's one sample that has these words."""
    samples = re.findall(r"```py\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (sample,) = (sample for sample in samples if words in sample)
    exec(compile(sample, MANUAL, "exec"), {"json": json, "itertools": itertools} | names)
