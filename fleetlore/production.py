"""What must hold before a production process starts. The settings import this."""

from collections.abc import Iterator, Mapping

from fleetlore.errors import StartError

_SECRETS = ("ADMIN_API_KEY", "GATEWAY_SHARED_SECRET", "FLEETLORE_METRICS_TOKEN")
_SHORTEST_SECRET = 32
_FEWEST_DISTINCT_CHARACTERS = 8


def require_safe_if_on(environment: Mapping[str, str]) -> None:
    """As the settings do, for a command that must refuse before it makes or starts anything."""
    # Not at the top, since it imports Django.
    from environ import Env

    if Env.parse_value(environment.get("FLEETLORE_PRODUCTION", ""), bool):
        require_safe(environment)


def require_safe(environment: Mapping[str, str]) -> None:
    if problems := list(_problems({name: value.strip() for name, value in environment.items()})):
        listed = "".join(f"\n- {problem}" for problem in problems)
        raise StartError(f"These settings are not safe for production:{listed}")


def _problems(environment: Mapping[str, str]) -> Iterator[str]:
    for name, wanted in [
        ("DATABASE_URL", "your PostgreSQL"),
        ("CELERY_BROKER_URL", "your Valkey or Redis"),
        ("FLEETLORE_DATA_DIR", "the folder that all of the processes share"),
    ]:
        if not environment.get(name):
            yield f"Set {name} to {wanted}."
    if not environment.get("FLEETLORE_PUBLIC_URL", "").startswith("https://"):
        yield "Set FLEETLORE_PUBLIC_URL to the https:// address that clients use."
    if "*" in environment.get("FLEETLORE_ALLOWED_HOSTS", ""):
        yield "FLEETLORE_ALLOWED_HOSTS must name its hosts, with no *."
    for name in _SECRETS:
        secret = environment.get(name)
        if secret and (
            len(secret) < _SHORTEST_SECRET or len(set(secret)) < _FEWEST_DISTINCT_CHARACTERS
        ):
            yield f"{name} must be random, and at least {_SHORTEST_SECRET} characters long."
