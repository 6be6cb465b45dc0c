"""All recognisers. Importing this package imports Presidio and spaCy."""

from fleetlore_common.redaction.recognizers import CREDENTIALS
from governance.redaction.recognizers.cards import CardRecognizer
from governance.redaction.recognizers.emails import EmailRecognizer
from governance.redaction.recognizers.ibans import IbanRecognizer
from governance.redaction.recognizers.ip_addresses import IpAddressRecognizer
from governance.redaction.recognizers.national_ids import NationalIdRecognizer
from governance.redaction.recognizers.phones import PhoneRecognizer

RECOGNIZERS = (
    *CREDENTIALS,
    CardRecognizer(),
    EmailRecognizer(),
    IbanRecognizer(),
    IpAddressRecognizer(),
    NationalIdRecognizer(),
    PhoneRecognizer(),
)
