import pytest

from fleetlore.errors import StartError
from fleetlore.production import require_safe

SAFE = {
    "DATABASE_URL": "postgres://db/fleetlore",
    "CELERY_BROKER_URL": "redis://broker/0",
    "FLEETLORE_DATA_DIR": "/var/lib/fleetlore",
    "FLEETLORE_PUBLIC_URL": "https://memory.example.com",
}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", ""),
        ("CELERY_BROKER_URL", " "),
        ("FLEETLORE_DATA_DIR", ""),
        ("FLEETLORE_PUBLIC_URL", "http://memory.example.com"),
        ("FLEETLORE_ALLOWED_HOSTS", "memory.example.com,*"),
        ("ADMIN_API_KEY", "changeme"),
        ("GATEWAY_SHARED_SECRET", "x" * 64),
        ("FLEETLORE_METRICS_TOKEN", "metrics"),
    ],
)
def test_an_unsafe_setting_is_named(name, value):
    require_safe(SAFE)

    with pytest.raises(StartError, match=name):
        require_safe(SAFE | {name: value})
