import pytest
from oauth2_provider.models import Application

from tests.console.conftest import auditor, host, owner  # noqa: F401
from tests.oauth.steps import Assistant


@pytest.fixture
def assistant(alice):
    yield Assistant()
    Application.objects.all().delete()
