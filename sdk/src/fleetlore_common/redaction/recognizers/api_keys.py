"""Keys and tokens that grant access to an API."""

import re

from fleetlore_common.redaction.recognizers.assignments import CredentialRecognizer
from fleetlore_common.redaction.spans import Kind

_SHAPES = r"""
    (?<![A-Za-z0-9])
    (?:
        (?P<value>
              fl_[a-z]{1,16}_[0-9a-f]{32,}                            # Fleetlore
            | sk-(?=[\w-]{0,40}[A-Z\d])[\w-]{20,}                     # OpenAI, Anthropic and others
            | (?:[sr]k_(?:live|test|prod)|whsec)_[A-Za-z0-9]{10,}          # Stripe
            | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b                   # AWS
            | AIza[\w-]{30,} | ya29\.[\w.-]{20,}(?<!\.) | GOCSPX-[\w-]{20,}   # Google
            | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,}         # GitHub
            | gl(?:pat|rt|dt|ptt|cbt|ft|ffct|imt|agent|oas|soat)-[\w-]{20,}(?:\.\w{2,9})*  # GitLab
            | (?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}                 # Slack
            | SG\.[\w-]{16,64}\.[\w-]{16,}                            # SendGrid
            | \d{8,10}:AA[\w-]{30,}                                   # Telegram
            | [MNO][\w-]{23,27}\.[\w-]{6}\.(?=[\w-]{0,26}\d)[\w-]{27,40}   # Discord
            | [\w~.]{3}\dQ~[\w~.-]{31,34}                             # Microsoft Entra
            | (?:SK|key-)[0-9a-f]{32}\b | [0-9a-f]{32}-us\d\d?\b      # Twilio, Mailgun, Mailchimp
            | pat[A-Za-z0-9]{14}\.[0-9a-f]{64}                        # Airtable
            | [A-Za-z0-9]{14}\.atlasv1\.[\w=-]{40,}                   # Terraform
            | A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}                  # 1Password
            | (?:ops_eyJ|glc_|sntrys_|fm[12][ar]?_|ABSK)[A-Za-z0-9+/][\w+/]{40,}=*
            | (?:pypi-AgE|dckr_pat_|hv[sbr]\.|sha256~|sq0(?:atp|csp)-|GR1348941|HRKU-|PMAK-|sgp_
                |NR[AI][KI]-|xkeysib-|pscale_[a-z]+_|glsa_|lsv2_|tskey-|nvapi-|pcsk_|tvly-|figd_
                |fio-u-|dp\.(?:pt|ct|sa|st(?:\.\w{1,32})?)\.|dt0c01\.\w{24}\.|ATATT3|CCIPAT_
                |sb_secret_|pat-(?:na|eu)\d-)(?=[\w-]{0,40}[A-Z\d])[\w-]{20,}=*
            | (?:hf_|npm_|gsk_|r8_|xai-|pplx-|do[opr]_v1_|shp(?:at|ca|pa|ss)_|lin_api_|dapi|ntn_
                |secret_|pul-|pnu_|rubygems_|rdme_|sntryu_|sbp_|sq[uap]_|nfp_|phx_|api_org_|p8e-
                |CLOJARS_|AKCp|cmVmd|EZ[AT]K|EAA[ACM]|sk_)[A-Za-z0-9]{30,}
              # The custom that most providers follow, which covers some that are not named here
            | [a-z]{2,12}_(?:live|pat|sk|api|key|token|secret)_(?=[A-Za-z]{0,40}\d)[A-Za-z0-9]{24,}
            | (?<![_-])eyJ[\w-]{8,}+(?:\.[\w-]*+){1,4}(?<!\.)         # JSON Web Token
        )
      | (?i:cookie):\ (?:[^\s;]{1,256};\ ?){0,16}?(?i:[\w.-]{0,32}(?:sess|sid|auth)[\w.-]{0,16})=
        (?P<value>[^\s;"']{12,})
      | (?i:bearer)\ +(?=[\w.~+/-]{0,20}\d|[\w.~+/-]{20})
        (?P<value>[\w.~+/-]{8,}=*)(?<!\.)
      | (?i:authorization\\?["']?\ ?[:=]\ ?\\?["']?(?:bearer|token|apikey))\ +
        (?!tokens?\b|TOKEN\b)(?P<value>[\w.~+/-]+=*)(?<!\.)
    )
"""
_NAMES = r"""
      (?:api|access(?<!(?:secret|shared)[ _-]?access)(?!key=".")
       |app|subscription)[ _-]?key
    | (?:api|access|auth|refresh|bearer|session|bot)[ _-]?token
"""
_DOUBTFUL_NAMES = r"""
      token(?<!(?:page|next|sync)[ _-]?token)
    | (?-i:_KEY)(?<!(?:public|cache|idempotency|primary|secret|private|access|signing)_key)
    | (?:auth|client|service|licen[cs]e|consumer|application)[_-]?key | (?-i:_PAT)
"""


class ApiKeyRecognizer(CredentialRecognizer):
    kind = Kind.API_KEY
    trigger = re.compile(r"key|token|bearer|cookie|_|-\w{9}|\.\w{9}|(?<![\w-])[\w-]{20}|q~")

    def __init__(self) -> None:
        super().__init__(certain=_NAMES, doubtful=_DOUBTFUL_NAMES, shapes=_SHAPES)
