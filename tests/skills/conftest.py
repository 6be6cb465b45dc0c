import pytest


@pytest.fixture
def reviewer(acme):
    """The tenant's key."""
    return acme
