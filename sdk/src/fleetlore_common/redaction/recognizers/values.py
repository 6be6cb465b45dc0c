"""What a value's own characters say: that it stands in for a credential, or may well be one."""

from fleetlore_common.redaction.folding import MASKED
from fleetlore_common.redaction.recognizers.base import pattern

LONGER_THAN_ANY_WORD = 200

# What people write where a credential would go: a variable, a template slot, a path, a type.
_STAND_IN = pattern(rf"""(?i)
      [{MASKED}\s*\#•x._?…✓✔✗✘✅❌—-]* | (?:bearer|basic)\ {MASKED}+
    | \$(?-i:[A-Z_][A-Z\d_]*|[a-z_]+(?:[A-Z][a-z]+)*|\d) | \$[{{(].* | \$env:\w+
    | %\(?[a-z_]*[%)]?s?
    | \{{(?:[{{%].*|[\w.]*\}}?|["'].*) | <[a-z_|\ -]*>? | \[[a-z_\ -]*\]?
    | (?:your|insert)[_\ -].* | [~.]?/[.a-z]+/[\w./:-]* | (?:\./|@?path/to/).* | [|>][+-]?
    | (?:op|vault|ref\+\w+|secretref|env|file):[/\w][\w./\#-]* | arn:aws.* | projects/.*/secrets/.*
    | [\w./-]+\.(?:pem|key|crt|der|p12|pfx|jks|gpg|asc|txt|json|ya?ml|env)
    | !(?:vault|secret|ref|sub|env)
    | none|null|nil|undefined|true|false|yes|no|[01]|redacted|(?:secret)?str|string|bool(?:ean)?
    | required|optional|n/a|todo
    | (?-i:[A-Z][A-Z\d_]*_(?:PASSWORD|PASS|PWD|SECRET|TOKEN|KEY))
""")
WORDS = pattern(r"""
      (?:[A-Z]?[a-z\u00c0-\u024f']++|[A-Z]++)(?:[-/][a-z]++)?[!?:]*
    | \d{1,3}\+?(?:-\w+)? | [\w-]+-[a-z]+ed
""")
TECHNOLOGY = pattern(r"""(?i)
      (?:[a-z]+[_-])* (?:(?:sha|aes|rsa|utf|md|pkcs|tlsv?|[hre]s)[\#-]?\d[\d.]*|argon2\w*|pbkdf2
                        |ed25519|base64|oauth2|x\.?509|jwt|1password|lastpass|auth0|ipv[46])
      (?:[_-]\w+)*
    | v?\d+(?:\.\d+)+\w* | \d{4}-\d\d-\d\d\S* | (?-i:[A-Z]{2,8}-\d[\d-]*) | \w+\(\d\w?\)?
    | \d+-?(?:char(?:acter)?|digit|bit|byte|min(?:ute)?|hour|day|week|month)s?
""")
_GENERATED = pattern(r"(?!.*\s)(?:.*(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{6}|.*[A-Za-z]{20})")
_TURN = pattern(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")
_HEXADECIMAL = pattern(r"[0-9a-f]{24}")
_CHOSEN = pattern(r"""
    (?=.*[A-Za-z]{2}) (?!.*(?:[/\\=(<\[{]|::|\.[a-z]{1,5}\Z)|[-$@\#.*])
    (?: (?=.*\d) | (?=.*\w[!@\#$%^&*]+\w) ) \S{6,64}
""")
_STRONG = pattern(r"[A-Z][a-z]|[!#$%^&*]")
_SLUG = pattern(r"[a-z\d]+(?:[_.:-][a-z\d]+)+|[A-Z\d]+(?:_[A-Z\d]+)+")

# The words that the name of a stored secret ends with, as in `postgres-password`.
_NAME_OF_A_SECRET = pattern(r"""
    (?!(?:my|super|top|very|change)[_-]) (?:[a-z]{1,16}\d?[_./-]){0,6}
    (?:passwords?|pass|secrets?|keys?|tokens?|cred(?:ential)?s|auth|tls|certs?|crt|ur[il]|dsn
       |user(?:name)?|name|config|env) (?:[_-](?:v?\d{1,2}|prod|staging|dev))?
""")
_PLAIN_WORD = pattern(r"secret|key|token")


def is_stand_in(value: str) -> bool:
    return len(value) <= LONGER_THAN_ANY_WORD and bool(_STAND_IN.fullmatch(value))


def may_be_generated(value: str) -> bool:
    """Enough after a name such as `token`: six letters and digits in a row, or twenty letters."""
    return bool(_GENERATED.match(value[:LONGER_THAN_ANY_WORD]))


def is_random(value: str) -> bool:
    """Long, and changing between digits, capitals and small letters more often than a name does."""
    value = value[:LONGER_THAN_ANY_WORD]
    turns_often = len(value) >= 20 and len(_TURN.findall(value)) * 4 >= len(value)
    return turns_often or bool(_HEXADECIMAL.match(value))


def may_be_chosen(value: str) -> bool:
    """Like a password that a person made up, and unlike a word, a number or a path."""
    is_known = WORDS.fullmatch(value) or TECHNOLOGY.fullmatch(value) or is_stand_in(value)
    return bool(_CHOSEN.fullmatch(value)) and not is_known


def looks_chosen(value: str) -> bool:
    """Also unlike the name of a host or a project, such as `shop-db-2`."""
    return may_be_chosen(value) and not _SLUG.fullmatch(value)


def looks_strong(value: str) -> bool:
    """Chosen to pass a rule on capitals or symbols, which a project's name seldom is."""
    return looks_chosen(value) and bool(_STRONG.search(value))


def names_a_secret(value: str) -> bool:
    return bool(_NAME_OF_A_SECRET.fullmatch(value)) and not _PLAIN_WORD.fullmatch(value)
