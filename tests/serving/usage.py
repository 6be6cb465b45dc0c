"""What an operator and an agent do with a server."""

import subprocess
import sys
from pathlib import Path

import environ
import httpx
import psycopg

from tests.serving.server import PATIENCE_SECONDS, environment

ROOT = Path(__file__).parents[2]
MANAGE = (sys.executable, ROOT / "manage.py")
ADMIN_API_KEY = "the-operator-chose-this-key"


def post(server, path, key, **body):
    response = httpx.post(
        f"{server.url}/api/v1{path}",
        json=body,
        headers={"X-API-Key": key},
        timeout=30,
        trust_env=False,
    )
    assert response.is_success, response.text
    return response.json()


def create_tenant(server, tenant_id, operator_key=ADMIN_API_KEY):
    return post(server, "/admin/tenants", operator_key, tenant_id=tenant_id)["raw_key"]


def remember(server, key, content):
    post(server, "/memories", key, agent_id="scout", content=content)


def recall(server, key, query):
    found = post(server, "/search", key, query=query)
    return [item["content"] for item in found["items"]]


def health(server):
    """The overall status, or None when nothing answers."""
    try:
        return httpx.get(f"{server.url}/api/v1/health", trust_env=False).json()["status"]
    except httpx.TransportError:
        return None


def manage(data_dir, *arguments, **env):
    command = subprocess.run(
        [*MANAGE, *arguments],
        env=environment({"FLEETLORE_DATA_DIR": data_dir, **env}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert command.returncode == 0, command.stderr
    return command.stdout


def connect(folder):
    url = environ.Env.db_url_config(folder.database_url)
    return psycopg.connect(
        host=url["HOST"], port=url["PORT"], user=url["USER"], dbname=url["NAME"], autocommit=True
    )


def ask(folder, query):
    """The one value that a query gives."""
    with connect(folder) as connection:
        return connection.execute(query).fetchone()[0]
