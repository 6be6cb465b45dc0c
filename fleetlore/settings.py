"""Everything that can be set is an environment variable; docs/reference/settings.md lists them."""

from importlib.metadata import version
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.conf import global_settings

from core.watchdog import STUCK_SECONDS
from fleetlore import api_groups
from fleetlore.embedded.folder import DataFolder
from fleetlore.errors import StartError
from fleetlore.mail_settings import sender, smtp_options
from fleetlore.production import require_safe

env = environ.Env()
PRODUCTION = env.bool("FLEETLORE_PRODUCTION", False)
if PRODUCTION:
    require_safe(env.ENVIRON)
folder = DataFolder.from_environment()

VERSION = version("fleetlore")
SECRET_KEY = folder.secret_key()
ADMIN_API_KEY = env.str("ADMIN_API_KEY", "").strip()
GATEWAY_SHARED_SECRET = env.str("GATEWAY_SHARED_SECRET", "").strip()
CHECKPOINT_DIR = folder.subfolder("checkpoints")
ERASURES_DIR = folder.subfolder("erasures")
VAULT_DIR = folder.subfolder("vault")
PUBLIC_URL = env.str("FLEETLORE_PUBLIC_URL", "").strip().rstrip("/")
ADDRESS_FILE = folder.address_file
ALLOWED_HOSTS = [host.strip() for host in env.list("FLEETLORE_ALLOWED_HOSTS", default=[])] or [
    urlsplit(PUBLIC_URL).hostname if PRODUCTION else "*"
]
NAME_MODEL_DIR = env.str("FLEETLORE_NAME_MODEL_DIR", "") or str(folder.path / "models" / "names")
WEB_THREADS = env.int("FLEETLORE_WEB_THREADS", 8)
RESIDENT_MB = env.int("FLEETLORE_RESIDENT_MB", 1024)
REQUEST_SECONDS = env.float("FLEETLORE_REQUEST_SECONDS", 120)
JOB_SECONDS = env.float("FLEETLORE_JOB_SECONDS", 900)
if min(REQUEST_SECONDS, JOB_SECONDS, STUCK_SECONDS) < 1:
    raise StartError(
        "FLEETLORE_REQUEST_SECONDS, _JOB_SECONDS and _STUCK_SECONDS must be 1 or more."
    )

# Models

# inference/configured.py reads these.
MODELS = {
    name: value
    for name, value in env.ENVIRON.items()
    if name.startswith(("EMBEDDING_", "OPENAI_", "RERANK_", "LLM_"))
}
EMBEDDING_TIMEOUT = env.float("EMBEDDING_TIMEOUT", 2)
RERANK_TIMEOUT = env.float("RERANK_TIMEOUT", 1)
ENTAILMENT_MODEL = env.str("ENTAILMENT_MODEL", "")
LLM_TIMEOUT = env.float("LLM_TIMEOUT", 60)
LLM_BRIEF_TIMEOUT = env.float("LLM_BRIEF_TIMEOUT", 5)
LLM_TOKENS_PER_MONTH = env.int("LLM_TOKENS_PER_MONTH", 10_000_000)
CONVERTED_MODELS_DIR = folder.path / "models" / "converted"
ALLOWED_PRIVATE_NETWORKS = [
    ip_network(network.strip(), strict=False)
    for network in env.list("FLEETLORE_ALLOWED_PRIVATE_NETWORKS", default=[])
]

# Apps

SHARED_APPS = [
    "fleetlore",
    "console",
    "briefings",
    "knowledge",
    "lifecycle",
    "tenants.people",
    "tenants",
    "core",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "oauth2_provider",
    "unfold.apps.BasicAppConfig",
    "django_tenants",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
TENANT_APPS = ["webhooks", "skills", "memory", "governance", "audit"]
INSTALLED_APPS = SHARED_APPS + TENANT_APPS

# Database

TENANT_MODEL = "tenants.Tenant"
DATABASE_ROUTERS = ["django_tenants.routers.TenantSyncRouter"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

database = env.db_url_config(
    env.str("DATABASE_URL", "") or folder.database_url, engine="core.postgres"
)
database.setdefault("OPTIONS", {})["pool"] = {
    "min_size": 1,
    "max_size": WEB_THREADS + 3,
    # How long a request waits for a connection, before its 503.
    "timeout": 3,
}
DATABASES = {"default": database}

TIME_ZONE = "UTC"
USE_I18N = False

# Web

ROOT_URLCONF = "fleetlore.urls"
APPEND_SLASH = False
MAX_BODY_BYTES = 4 * 1024 * 1024
DATA_UPLOAD_MAX_MEMORY_SIZE = FILE_UPLOAD_MAX_MEMORY_SIZE = MAX_BODY_BYTES
# fleetlore/handler.py names those that the API's routes pass.
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "console.middleware.security_headers",
    "console.submissions.acts_once",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "core.middleware.request_context",
]
if PRODUCTION:
    # A proxy ends TLS, and says so.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [Path(__file__).parents[1] / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "console.templatetags.console",
                "django.contrib.humanize.templatetags.humanize",
            ],
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
# The manual is built into docs/ there: by ./run in a checkout, or as the wheel is built.
WHITENOISE_ROOT = Path(__file__).with_name("site")
WHITENOISE_INDEX_FILE = True

REST_FRAMEWORK = {
    # Authentication refuses a request with no key, so a new view is closed unless it opts out.
    "DEFAULT_AUTHENTICATION_CLASSES": ["governance.api.authentication.TenantAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_THROTTLE_CLASSES": ["tenants.api.throttling.PlanThrottle"],
    "UNAUTHENTICATED_USER": None,
    "DEFAULT_PARSER_CLASSES": ["core.api.json.Parser"],
    "DEFAULT_RENDERER_CLASSES": ["core.api.json.Renderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "core.api.json.AlwaysJson",
    "EXCEPTION_HANDLER": "governance.api.refusals.handle_exception",
    "DEFAULT_SCHEMA_CLASS": "fleetlore.openapi.Schema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Fleetlore",
    "DESCRIPTION": "Governed shared memory for fleets of AI agents. "
    "[The manual](/docs/) has tutorials, and explains the words that are used here.",
    "VERSION": VERSION,
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "APPEND_COMPONENTS": {
        "securitySchemes": {
            "apiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
            "bearer": {"type": "http", "scheme": "bearer"},
        }
    },
    "PREPROCESSING_HOOKS": ["fleetlore.openapi.without_aliases"],
    "POSTPROCESSING_HOOKS": ["fleetlore.openapi.without_request_defaults"],
    "TAGS": api_groups.TAGS,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

# The console

CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
CSRF_FAILURE_VIEW = "console.errors.csrf_failure"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = "/console/"
CSRF_COOKIE_HTTPONLY = True
SESSION_COOKIE_AGE = 12 * 3600
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
FORM_RENDERER = "console.forms.Renderer"
UNFOLD = {"SITE_TITLE": "Fleetlore", "SITE_SYMBOL": "hub"}
# Counts of failed sign-ins and the forms that have been sent, which every process must share.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "people_cached",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

ALLAUTH_TRUSTED_PROXY_COUNT = env.int("FLEETLORE_PROXY_COUNT", int(PRODUCTION))

AUTH_USER_MODEL = "people.Person"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}", "OPTIONS": options}
    for name, options in [
        ("MinimumLengthValidator", {"min_length": 12}),
        ("CommonPasswordValidator", {}),
    ]
]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "console:index"
ACCOUNT_ADAPTER = "tenants.people.adapters.AccountAdapter"
ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https" if SESSION_COOKIE_SECURE else "http"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
MFA_ADAPTER = "tenants.people.adapters.TwoFactorAdapter"
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "Fleetlore"
MFA_TOTP_TOLERANCE = 1
OIDC_ISSUER = env.str("FLEETLORE_OIDC_ISSUER", "").strip()
SOCIALACCOUNT_ADAPTER = "tenants.people.adapters.SingleSignOnAdapter"
SOCIALACCOUNT_PROVIDERS = {}
if OIDC_ISSUER:
    provider = {
        "provider_id": "sso",
        "name": env.str("FLEETLORE_OIDC_NAME", "single sign-on"),
        "client_id": env.str("FLEETLORE_OIDC_CLIENT_ID"),
        "secret": env.str("FLEETLORE_OIDC_CLIENT_SECRET"),
        "settings": {"server_url": OIDC_ISSUER.rstrip("/"), "oauth_pkce_enabled": True},
    }
    SOCIALACCOUNT_PROVIDERS["openid_connect"] = {"APPS": [provider]}

# Mail

SMTP = smtp_options(env.str("FLEETLORE_SMTP_URL", "").strip(), PUBLIC_URL)
DEFAULT_FROM_EMAIL = sender(env.str("FLEETLORE_MAIL_FROM", "").strip(), PUBLIC_URL)

# OAuth, for MCP clients

OAUTH2_PROVIDER = {
    "OIDC_ISS_ENDPOINT": PUBLIC_URL,
    "OAUTH2_VALIDATOR_CLASS": "governance.oauth.validator.GrantValidator",
    "OAUTH2_RESPONSE_TYPES_SUPPORTED": ["code"],
    "OAUTH2_GRANT_TYPES_SUPPORTED": ["authorization_code", "refresh_token"],
    "OAUTH2_TOKEN_ENDPOINT_AUTH_METHODS_SUPPORTED": [
        "none",
        "client_secret_basic",
        "client_secret_post",
    ],
    "OAUTH2_PROTECTED_RESOURCE_NAME": "Fleetlore",
    "SCOPES": {"read": "Read memories", "write": "Write and change memories"},
    "ACCESS_TOKEN_GENERATOR": "governance.oauth.credentials.new_access_token",
    "ACCESS_TOKEN_EXPIRE_SECONDS": 3600,
    "REFRESH_TOKEN_GENERATOR": "governance.oauth.credentials.new_refresh_token",
    "REFRESH_TOKEN_EXPIRE_SECONDS": 30 * 24 * 3600,
    "REFRESH_TOKEN_REUSE_PROTECTION": True,
    "CLIENT_SECRET_HASHER": "client_secret",
    "ALLOW_LOCALHOST_LOOPBACK": True,
    "DCR_ENABLED": True,
    "CIMD_ENABLED": env.bool("FLEETLORE_OAUTH_CLIENT_DOCUMENTS", True),
    "CIMD_METADATA_FETCHER": "governance.oauth.client_documents.Fetcher",
    "CIMD_REGISTRATION_PERMISSION_CLASSES": ["governance.oauth.client_documents.OnlyAtConsent"],
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
}
PASSWORD_HASHERS = [
    *global_settings.PASSWORD_HASHERS,
    "governance.oauth.credentials.ClientSecretHasher",
]
ACCOUNT_RATE_LIMITS = {
    "register_client": "20/m/ip",
    # Each of these sends mail to an address that the caller chooses.
    "ask_to_sign_up": "10/h/ip,3/h/key",
    "ask_for_reset": "20/h/ip,3/h/key",
    "ask_to_verify": "3/h/user",
    "mail_a_link": "50/h/user",
}
# It warns of redirects to `http`, which governance/oauth/clients.py allows only on loopback.
SILENCED_SYSTEM_CHECKS = ["oauth2_provider.W008"]

# Background work

CELERY_BROKER_URL = env.str("CELERY_BROKER_URL", "") or folder.broker_url
# Given no options, kombu checks no certificate. The URL's own `ssl_*` options replace these, and
# redis-py then makes both checks unless they say otherwise.
if any(urlsplit(url).scheme == "rediss" for url in CELERY_BROKER_URL.split(";")):
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
CELERY_BROKER_TRANSPORT_OPTIONS = {
    # A write must not wait for a broker that is away: the sweep will find its job.
    "max_retries": 0,
    "socket_connect_timeout": 1,
    "socket_timeout": 2,
    # An acknowledgement that fails to reach Valkey would take up the worker's slot for good.
    "ack_emulation": False,
}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_REJECT_ON_WORKER_LOST = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_BEAT_SCHEDULE = {
    "sweep": {"task": "fleetlore.run_due_jobs", "schedule": 5, "options": {"expires": 60}}
}

# Monitoring

METRICS_TOKEN = env.str("FLEETLORE_METRICS_TOKEN", "").strip()
EXPORTS_TRACES = bool(env.str("OTEL_EXPORTER_OTLP_ENDPOINT", ""))
JSON_LOGS = env.bool("FLEETLORE_JSON_LOGS", PRODUCTION)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "safe": {"()": "core.logs.JsonFormatter" if JSON_LOGS else "core.logs.PlainFormatter"}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "safe"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "fleetlore.requests": {"level": "INFO" if JSON_LOGS else "WARNING"},
        # These quote the path and the headers of a request, which are the caller's own text.
        "django.request": {"level": "CRITICAL"},
        "django.security": {"level": "CRITICAL"},
        # These quote the documents that they complain of.
        "pypdf": {"level": "CRITICAL"},
        "bs4": {"level": "CRITICAL"},
    },
}
