"""Keys and tokens that grant access to an API."""

import re

from governance.redaction.recognizers.assignments import CredentialRecognizer
from governance.redaction.spans import Kind

_SHAPES = r"""
    (?<![A-Za-z0-9])
    (?:
        (?P<value>
              fl_[a-z]{1,16}_[0-9a-f]{32,}                            # Fleetlore
            | sk-(?=[\w-]{0,40}[A-Z\d])[\w-]{20,}                     # OpenAI, Anthropic and others
            | (?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{10,}          # Stripe
            | (?:AKIA|ASIA)[A-Z0-9]{16}\b                             # AWS
            | AIza[\w-]{30,} | ya29\.[\w.-]{20,}(?<!\.) | GOCSPX-[\w-]{20,}   # Google
            | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,}         # GitHub
            | gl(?:pat|rt|dt|ptt)-[\w-]{20,}                          # GitLab
            | (?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}                 # Slack
            | SG\.[\w-]{16,64}\.[\w-]{16,}                            # SendGrid
            | pypi-AgE[\w-]{30,} | dckr_pat_[\w-]{20,} | hvs\.[\w-]{24,}
            | (?:hf_|npm_|gsk_|r8_|xai-|pplx-|dop_v1_|shpat_|lin_api_|dapi)[A-Za-z0-9]{30,}
            | (?<![_-])eyJ[\w-]{8,}+(?:\.[\w-]*+){1,4}(?<!\.)         # JSON Web Token
        )
      | (?i:bearer)\ +(?=[\w.~+/-]{0,20}\d|[\w.~+/-]{20})
        (?P<value>[\w.~+/-]{8,}=*)(?<!\.)
      | (?i:authorization\\?["']?\ ?[:=]\ ?\\?["']?(?:bearer|token|apikey))\ +
        (?!tokens?\b|TOKEN\b)(?P<value>[\w.~+/-]+=*)(?<!\.)
    )
"""
_NAMES = r"""
      (?:api|(?<!secret[ _-]?)access|app|subscription)[ _-]?key
    | (?:api|access|auth|refresh|bearer|session|bot)[ _-]?token
"""
_DOUBTFUL_NAMES = r"""
      (?<!(?:page|next|sync)[ _-]?)token
    | (?-i:_KEY)(?<!(?:public|cache|idempotency|primary|secret|private|access|signing)_key)
"""


class ApiKeyRecognizer(CredentialRecognizer):
    kind = Kind.API_KEY
    trigger = re.compile(r"key|token|bearer|akia|asia|aiza|eyj|dapi|_|-(?:\w{9}|[\w-]{19})|\.\w{9}")

    def __init__(self) -> None:
        super().__init__(certain=_NAMES, doubtful=_DOUBTFUL_NAMES, shapes=_SHAPES)
