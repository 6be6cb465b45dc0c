"""The Presidio recognisers. Importing this package imports Presidio and spaCy."""

from governance.redaction.recognizers.api_keys import ApiKeyRecognizer
from governance.redaction.recognizers.cards import CardRecognizer
from governance.redaction.recognizers.commands import CommandRecognizer
from governance.redaction.recognizers.emails import EmailRecognizer
from governance.redaction.recognizers.ibans import IbanRecognizer
from governance.redaction.recognizers.ip_addresses import IpAddressRecognizer
from governance.redaction.recognizers.national_ids import NationalIdRecognizer
from governance.redaction.recognizers.phones import PhoneRecognizer
from governance.redaction.recognizers.secrets import SecretRecognizer
from governance.redaction.recognizers.sentences import SentenceRecognizer
from governance.redaction.recognizers.urls import UrlRecognizer

RECOGNIZERS = (
    ApiKeyRecognizer(),
    CardRecognizer(),
    CommandRecognizer(),
    EmailRecognizer(),
    IbanRecognizer(),
    IpAddressRecognizer(),
    NationalIdRecognizer(),
    PhoneRecognizer(),
    SecretRecognizer(),
    SentenceRecognizer(),
    UrlRecognizer(),
)
