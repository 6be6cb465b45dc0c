import pytest

from tests.users.steps import for_user


@pytest.fixture
def ann(alice):
    """Alice, in requests for the end user Ann."""
    return for_user(alice, "ann")


@pytest.fixture
def ben(alice):
    return for_user(alice, "ben")
