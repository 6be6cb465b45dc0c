"""What a reader could not keep, so that a preview can say so."""

from enum import Enum


class Loss(Enum):
    """Its name is the code of a warning, and its value the message."""

    TITLE_ROWS_SKIPPED = "The rows above the header were taken for a title, and left out."
    PICTURES_SKIPPED = "Pictures, charts, diagrams or embedded objects were left out."
    HIDDEN_PARTS_SKIPPED = "Hidden sheets or slides were left out."
    FORM_FIELDS_SKIPPED = "What is typed or ticked in form fields was left out. Print it to PDF."
    FORMULAS_WITHOUT_VALUES = "Some formulas have no value yet. Open it in Excel, and save it."
    EQUATIONS_FLATTENED = "Equations may have lost their fractions, roots and indices."
    TABLES_FLATTENED = "Tables may have been read as lines of text, without their column names."
    HYPHENS_GUESSED = "Words broken at a line's end were joined, and some may have had a hyphen."


Losses = dict[Loss, list[int]]
"""Each with its pages, if the format has any."""
