import pytest


@pytest.fixture
def reviewer(acme):
    """The tenant's key, with the factory switched on."""
    acme.configure(skills_factory={"enabled": True})
    return acme
