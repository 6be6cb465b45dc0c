"""Whether a newer statement makes an older one stale. Text in, finding out."""

from knowledge.facts.comparison.findings import Finding, Verdict
from knowledge.facts.comparison.sameness import says_the_same
from knowledge.facts.comparison.verdict import compare, is_personal

__all__ = ["Finding", "Verdict", "compare", "is_personal", "says_the_same"]
