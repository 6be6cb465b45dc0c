import os
import subprocess
import sys
import time

from tests.api import ok
from tests.skills.steps import act, inbox, solve


def skills(api, *arguments):
    environment = os.environ | {"FLEETLORE_URL": api.url, "FLEETLORE_API_KEY": api.key}
    command = [sys.executable, "-m", "fleetlore", "skills", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_from_three_successes_to_a_fourth_agents_folder_and_back(tenant, tmp_path):
    tenant.configure(skills_factory={"enabled": True, "forge": {"interval_seconds": 1}})
    *solvers, newcomer = (tenant.provision(name) for name in ("alice", "bob", "carol", "dave"))
    noise = [
        "Sent the quarterly invoice to Contoso.",
        "Booked the large meeting room.",
        "Translated the guide into German.",
    ]
    solve(solvers, solutions=[(note, "Task completed.") for note in noise])
    solve(
        solvers, "failure", [("Flush the CoreDNS cache when names do not resolve.", "No luck.")] * 3
    )
    memories = solve(solvers)

    deadline = time.monotonic() + 60
    while not (cards := inbox(tenant)) and time.monotonic() < deadline:
        time.sleep(0.2)
    (card,) = cards
    assert "0 of 0" in skills(newcomer, "sync", tmp_path).stdout

    content = card["content"] + "\nWatch the pods for ten minutes.\n"
    edited = ok(
        act(tenant, "edit", card["slug"], content=content, content_hash=card["content_hash"])
    )
    ok(act(tenant, "approve", card["slug"], content_hash=edited["content_hash"]))
    assert skills(newcomer, "sync", tmp_path).returncode == 0
    (installed,) = tmp_path.glob("*/SKILL.md")
    assert installed.read_text().startswith(f"---\nname: {installed.parent.name}\ndescription: ")
    assert installed.read_text().endswith(content)
    assert "MaxRAMPercentage=70" in content

    solvers[0].write(
        "Checkout is written in Go now, and has no JVM.", supersedes_id=memories[1]["id"]
    )

    assert [(c["slug"], c["status"]) for c in inbox(tenant)] == [(card["slug"], "stale")]
    assert "removed" in skills(newcomer, "sync", tmp_path).stdout
    assert not installed.parent.exists()


def test_a_folder_goes_in_and_comes_out_by_command(tenant, tmp_path):
    tenant.configure(skills_factory={"enabled": True})
    files = {"SKILL.md": b"---\r\nname: tidy\r\ndescription: Tidies.\r\n---\r\n", "bin/a": b"\xff"}
    for name, data in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(data)

    assert "tidy: version 1 is staged" in skills(tenant, "import", tmp_path / "in").stdout
    skills(tenant, "export", "tidy", tmp_path / "out")
    skills(tenant, "export", "tidy", tmp_path / "zips/tidy.zip")

    assert {name: (tmp_path / "out" / name).read_bytes() for name in files} == files
    assert "version 1" in skills(tenant, "import", tmp_path / "zips/tidy.zip").stdout
    skills(tenant, "import", tmp_path / "in", "--visibility=scope_org")
    assert [card["visibility"] for card in inbox(tenant)] == ["scope_org"]
    assert "exists already" in skills(tenant, "export", "tidy", tmp_path / "out").stderr
    assert "No such skill" in skills(tenant, "export", "other", tmp_path / "other").stderr
    assert "401" in skills(tenant, "sync", tmp_path / "out", "--key=wrong").stderr
