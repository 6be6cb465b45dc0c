import json
import shlex

from click.testing import CliRunner

from fleetlore.cli import main
from tests.api import ok


def exported(api):
    reply = api.get("/export")
    assert reply.status_code == 200, reply.text
    return [json.loads(line) for line in reply.content.splitlines()]


def imported(api, records, **fields):
    return ok(api.post("/import", json={"records": records} | fields))


def refusals(reply):
    return [(r["error_code"], r["error"]) for r in reply["results"] if r["status"] == "refused"]


def of_kind(records, kind):
    return [record for record in records if record["record"] == kind]


def run(api, line, status=0):
    """Runs a `fleetlore` command line with the client's key."""
    variables = {"FLEETLORE_URL": "http://testserver", "FLEETLORE_API_KEY": api.key}
    result = CliRunner().invoke(main, shlex.split(line), env=variables, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in line else result.output
