import shutil
import tempfile
from pathlib import Path

import pytest

from fleetlore.embedded.folder import DataFolder


@pytest.fixture(scope="module")
def scratch():
    """Unlike pytest's own temporary folders, one that PostgreSQL can enter under any account."""
    path = Path(tempfile.mkdtemp(prefix="fleetlore-serving-"))
    path.chmod(0o711)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def folder(scratch):
    return DataFolder(Path(tempfile.mkdtemp(dir=scratch)))
