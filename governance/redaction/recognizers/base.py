"""The recognisers of personal data are Presidio's kind, and some build on its own."""

from presidio_analyzer import EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts

from fleetlore_common.redaction.recognizers.base import Recognizer


class PersonalDataRecognizer(Recognizer, EntityRecognizer):
    """Not a `PatternRecognizer`, which skips a pattern that times out and reports a clean text."""

    def __init__(self) -> None:
        super().__init__(supported_entities=[self.kind])

    def load(self) -> None:
        """Patterns are compiled as they are needed, which leaves nothing to load."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        found = self.analyze_field("", text)
        return [RecognizerResult(kind, start, end, self.MAX_SCORE) for start, end, kind in found]
