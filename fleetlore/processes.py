"""The command lines of the web server and the worker, whoever starts them."""

from pathlib import Path

WATCHED = "fleetlore.watched"
CELERY = ["celery", "--app", "fleetlore.celery", "--quiet"]
# Its advice is to pass an option that our commands do not have.
CELERY_ROOT_WARNING = "ignore:You're running the worker with superuser privileges"


def web(host: str, port: int, *, workers: int) -> list[str]:
    return [
        "granian",
        *("--host", host, "--port", str(port)),
        *("--interface", "asgi", "--loop", "uvloop", "--no-ws"),
        *("--workers", str(workers), "--log-level", "warning"),
        "fleetlore.asgi:application",
    ]


def worker(*, concurrency: int, pool: str = "prefork") -> list[str]:
    return [
        *CELERY,
        *("worker", "--pool", pool, "--concurrency", str(concurrency)),
        *("--without-gossip", "--without-mingle", "--without-heartbeat"),
    ]


def beat() -> list[str]:
    # The one entry runs every few seconds, so there is nothing worth keeping in a file.
    return [*CELERY, "beat", "--scheduler", "celery.beat:Scheduler"]


def metrics_environment(folder: Path, *, workers: int) -> dict[str, str]:
    """Several web processes add up their metrics through files in this folder."""
    for stale in folder.glob("*.db"):
        stale.unlink()
    return {"PROMETHEUS_MULTIPROC_DIR": str(folder)} if workers > 1 else {}
