from collections.abc import Iterator
from contextlib import contextmanager

from core.errors import RefusedByPolicy
from fleetlore_common.skills.files import UnusableSkill


@contextmanager
def refusing_unusable_skills() -> Iterator[None]:
    """The checks of a skill's files are also the command's, so they raise no error of ours."""
    try:
        yield
    except UnusableSkill as error:
        raise RefusedByPolicy(str(error), code=error.code) from None
