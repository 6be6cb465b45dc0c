"""The recognisers of credentials. They need nothing but `regex`, so a laptop has them too."""

from fleetlore_common.redaction.recognizers.api_keys import ApiKeyRecognizer
from fleetlore_common.redaction.recognizers.commands import CommandRecognizer
from fleetlore_common.redaction.recognizers.secrets import SecretRecognizer
from fleetlore_common.redaction.recognizers.sentences import SentenceRecognizer
from fleetlore_common.redaction.recognizers.urls import UrlRecognizer

CREDENTIALS = (
    ApiKeyRecognizer(),
    CommandRecognizer(),
    SecretRecognizer(),
    SentenceRecognizer(),
    UrlRecognizer(),
)
