import pytest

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
