import pytest

from fleetlore.mail_settings import smtp_options
from tests.console.mailbox import SITE, Mailbox
from tests.console.visitor import signed_in


@pytest.fixture
def owner(tenants):
    return signed_in("owner")


@pytest.fixture
def reviewer(tenants):
    return signed_in("reviewer")


@pytest.fixture
def auditor(tenants):
    return signed_in("auditor")


@pytest.fixture
def host(tenants):
    """A person who is an operator."""
    return signed_in("operator")


@pytest.fixture
def mailbox(tenants, settings):
    box = Mailbox()
    box.start()
    settings.PUBLIC_URL = SITE
    settings.SMTP = smtp_options(f"smtp://127.0.0.1:{box.port}", SITE)
    yield box
    box.stop()
