"""The real settings, on a data folder that lasts for one test run."""

import os
import tempfile
from pathlib import Path
from unittest import mock

OPERATOR_KEY = "operator-key-for-tests"

# Tests empty their tenants, and must never be let loose on a real database.
for name in ("DATABASE_URL", "CELERY_BROKER_URL", "ADMIN_API_KEY", "FLEETLORE_SMTP_URL"):
    os.environ.pop(name, None)

# Only while the settings load, so that servers which tests start choose their own.
with mock.patch.dict(
    os.environ,
    FLEETLORE_DATA_DIR=tempfile.mkdtemp(prefix="fleetlore-tests-"),
    ADMIN_API_KEY=OPERATOR_KEY,
    FLEETLORE_WEB_THREADS="12",
):
    from fleetlore.settings import *  # noqa: F403

# Nor on a provider that whoever runs them happens to have set.
MODELS = {}
ENTAILMENT_MODEL = ""
# Converting it takes longer than most test files.
CONVERTED_MODELS_DIR = Path(__file__).parents[1] / ".venv" / "converted-models"

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", *PASSWORD_HASHERS]  # noqa: F405
