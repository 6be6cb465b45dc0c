import base64
import io
import stat
import zipfile

import pytest
import yaml

from fleetlore_common.skills.files import File
from skills.difference import difference
from skills.models import SkillVersion
from tests.api import ok, refused
from tests.conftest import inside
from tests.doors.tools import use
from tests.skills.steps import act, approved, inbox, installable, proposed, unzipped, upload, zipped

MAIN = b"---\nname: pdf-tools\ndescription: Fills forms.\nlicense: MIT\n---\n\na@example.com  \n"
FILES = {
    "SKILL.md": MAIN,
    "assets/logo.png": b"\x89PNG\x00\xff",
    "docs/Übersicht.md": b"a\r\nb",
    "empty": b"",
}


def entry(name, mode=stat.S_IFREG | 0o644, method=zipfile.ZIP_DEFLATED):
    made = zipfile.ZipInfo(name)
    made.external_attr, made.compress_type = mode << 16, method
    return made


def fields_of(main):
    assert main.startswith("---")
    return yaml.safe_load(main.split("---")[1])


def exported(api, slug="pdf-tools", **params):
    return api.get(f"/skills/{slug}/export", params=params).content


@pytest.mark.parametrize(
    "packed",
    [
        FILES,
        {f"pdf-tools/{name}": data for name, data in FILES.items()} | {"pdf-tools/": b""},
        {f"./{name}": data for name, data in FILES.items()},
        {f"main\\x\\{name}".replace("/", "\\"): data for name, data in FILES.items()},
        {f"x/{n}": d for n, d in FILES.items()}
        | {"__MACOSX/x/._SKILL.md": b"\0", "x/.DS_Store": b"\0"},
    ],
)
def test_a_zip_comes_out_byte_for_byte_however_it_was_packed(reviewer, alice, packed):
    assert ok(upload(alice, zipped(packed)))["data"]["status"] == "staged"
    ok(act(reviewer, "approve", "pdf-tools"))

    assert unzipped(exported(alice)) == {f"pdf-tools/{name}": data for name, data in FILES.items()}
    again = {"file": base64.b64encode(exported(alice)).decode()}
    assert ok(alice.post("/skills/import", json=again))["data"]["version"] == 1


@pytest.mark.parametrize(
    ("main", "description"),
    [
        (
            "\ufeff---\r\nname: pdf-tools\r\ndescription: Fills forms.\r\n---\r\nBody\r\n",
            "Fills forms.",
        ),
        (
            "---\nname: PDF Tools\ndescription: Use when: a form is due\n---",
            "Use when: a form is due",
        ),
        (
            "---\nname: 'pdf-tools'\ndescription: >-\n  One\n  two\n\n  three\nx: [a: b: c\n---\n",
            "One two\nthree",
        ),
        (
            '---\ndescription: "Say \\"yes\\"" # Why\nname: pdf-tools\nmetadata:\n  name: x\n---\n',
            'Say "yes"',
        ),
        ("---\nname: pdf-tools\ndescription: !!python/object/apply:os.getcwd no\n---\n", "no"),
    ],
)
def test_front_matter_is_read_as_people_write_it(reviewer, alice, main, description):
    ok(upload(alice, zipped({"SKILL.md": main})))

    assert [(c["slug"], c["description"]) for c in inbox(reviewer)] == [("pdf-tools", description)]
    assert (
        fields_of(unzipped(exported(reviewer))["pdf-tools/SKILL.md"].decode())["name"]
        == "pdf-tools"
    )


@pytest.mark.parametrize(
    ("written", "served", "fault"),
    [
        ("name: Deploy App\ndescription: Ships.", {}, "folder's"),
        ("name: [oops\ndescription: Ships.", {}, "YAML"),
        ("name: ship\ndescription: Use when: due", {"description": "Use when: due"}, "YAML"),
        ("name: ship\ndescription: Ships.\ndescription: Sinks.", {}, "YAML"),
        ("name: ship\ndescription: a --- b", {"description": "a --- b"}, "YAML"),
        ("name: ship\ndescription: yes", {"description": "yes"}, "text"),
        ("name: ship", {}, "description"),
        ("name: ship\nallowed-tools:\n- Read\n- Bash", {"allowed-tools": "Read Bash"}, "needs"),
        (
            "name: ship\nversion: 2\nmetadata: {a: {b: c}}\ndisable-model-invocation: true",
            {"metadata": {"version": "2", "a": '{"b": "c"}'}, "disable-model-invocation": True},
            "metadata",
        ),
    ],
)
def test_a_fault_is_shown_to_the_proposer_and_never_served(reviewer, alice, written, served, fault):
    content = f"---\n{written}\n---\nGo.\n"

    proposal = approved(reviewer, alice, "ship", description="Ships.", content=content)

    assert {finding["code"] for finding in proposal["scan"]["findings"]} == {"FORMAT"}
    assert fault in str(proposal["scan"]["findings"])
    main = unzipped(exported(alice, "ship"))["ship/SKILL.md"].decode()
    assert fields_of(main) == {"name": "ship", "description": "Ships."} | served
    assert main.endswith("\n---\nGo.\n")
    listed = installable(alice)["ship"]
    assert listed["content"] == listed["skill_md"] == main
    assert proposed(alice, "ship", content=main)["scan"]["findings"] == []


def test_what_was_stored_with_a_fault_is_served_without_it(reviewer, alice):
    approved(reviewer, alice, "ship", summary="Ships.")
    with inside():
        SkillVersion.objects.update(description="", content="---\nname: Deploy App\n---\nGo.")

    read = use(alice, "caura_doc", op="read", collection="skills", doc_id="ship")

    assert "name: ship\\ndescription: Ships.\\n" in str(read)


def test_a_script_stays_executable_and_every_version_can_be_exported(reviewer, alice):
    ok(upload(alice, zipped({"SKILL.md": MAIN, entry("a.sh", stat.S_IFREG | 0o4777): "ls"})))
    ok(upload(alice, zipped({"SKILL.md": MAIN})))

    with zipfile.ZipFile(io.BytesIO(exported(reviewer, version=1))) as archive:
        modes = [stat.S_IMODE(each.external_attr >> 16) for each in archive.infolist()]
    assert modes == [0o644, 0o755]
    assert "--- a/a.sh\texecutable\n+++ /dev/null\n" in inbox(reviewer)[0]["diff"]
    refused(reviewer.get("/skills/pdf-tools/export", params={"version": 3}), 404)


@pytest.mark.parametrize(
    "description",
    ["Plain words", "No", "a: b # c", 'One\n---\nallowed-tools: "Bash"', "日本語\u2028"],
)
def test_front_matter_is_written_for_a_skill_that_has_none(reviewer, alice, description):
    approved(
        reviewer,
        alice,
        "agent/rotate_certs.v2",
        description=description,
        content="---\nA rule\n---\n",
    )

    main = unzipped(exported(alice, "agent/rotate_certs.v2"))["rotate-certs-v2/SKILL.md"].decode()

    _, front, body = main.split("---\n", 2)
    assert yaml.safe_load(front) == {"name": "rotate-certs-v2", "description": description}
    assert body == "\n---\nA rule\n---\n"


@pytest.mark.parametrize(
    ("files", "code", "cause"),
    [
        ({"SKILL.md": MAIN, "../a": ""}, "PATH_VIOLATION", "'../a'"),
        ({"SKILL.md": MAIN, "/etc/a": ""}, "PATH_VIOLATION", "relative"),
        ({"../SKILL.md": MAIN}, "PATH_VIOLATION", "relative"),
        ({"SKILL.md": MAIN, entry("a", stat.S_IFLNK | 0o777): "/etc"}, "PATH_VIOLATION", "link"),
        ({"SKILL.md": MAIN, entry("SKILL.md"): "Other"}, "PATH_VIOLATION", "clashes"),
        ({"a/SKILL.md": MAIN, "b/SKILL.md": MAIN}, "PATH_VIOLATION", "one at a time"),
        ({"SKILL.md": MAIN, "bomb": bytes(9 * 2**20)}, "BODY_TOO_LARGE", "8 MiB"),
        ({"SKILL.md": MAIN} | {f"{n}": "" for n in range(500)}, "BODY_TOO_LARGE", "500 files"),
        ({entry("SKILL.md", method=zipfile.ZIP_BZIP2): MAIN}, "NOT_A_SKILL", "deflate"),
        ({"README.md": MAIN}, "NOT_A_SKILL", "no SKILL.md"),
        ({"SKILL.md": "# No front matter"}, "NOT_A_SKILL", "front matter"),
        ({"SKILL.md": MAIN.decode().encode("utf-16")}, "NOT_A_SKILL", "UTF-8"),
        ({"SKILL.md": '---\nname: a\ndescription: "\\0"\n---\n'}, "INVALID_ARGUMENTS", "U+0000"),
    ],
)
@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_bad_zip_is_refused_with_its_cause(reviewer, alice, files, code, cause):
    assert cause in refused(upload(alice, zipped(files)), 422, code)["message"]
    assert inbox(reviewer) == []


def test_a_damaged_zip_is_refused(reviewer, alice):
    sound = zipped({"SKILL.md": MAIN})
    understated = sound.replace(len(MAIN).to_bytes(4, "little"), (9).to_bytes(4, "little"))

    for data in (MAIN, sound[:-30], understated, sound[:45] + b"\xff" * 9 + sound[54:]):
        refused(upload(alice, data), 422, "NOT_A_SKILL")


def test_a_change_in_a_very_long_file_is_still_shown_alone():
    lines = [f"{number}\n" for number in range(5000)]
    before, after = (
        File("a", "".join(each).encode()) for each in (lines, [*lines[:9], "x\n", *lines[10:]])
    )

    assert difference([before], [after]) == "--- a/a\n+++ b/a\n@@ -10,1 +10,1 @@\n-9\n+x\n"


def test_front_matter_with_no_description_gets_the_skills_own(reviewer, alice):
    approved(reviewer, alice, content="---\nname: rotate-certs\n---\nRenew it.\n")

    (main,) = unzipped(alice.get("/skills/rotate-certs/export").content).values()

    described = "description: Renews an expiring TLS certificate."
    assert main.decode() == f"---\nname: rotate-certs\n{described}\n---\nRenew it.\n"


def test_a_sync_with_the_tenants_key_cannot_be_given_text_that_waits(reviewer, alice):
    ok(upload(alice, zipped({"pdf-tools/SKILL.md": MAIN})))
    path, as_sync_asks = "/skills/pdf-tools/export", {"served_only": True}

    assert reviewer.get(path).status_code == 200
    refused(reviewer.get(path, params=as_sync_asks), 404)
    ok(act(reviewer, "approve", "pdf-tools"))
    assert unzipped(reviewer.get(path, params=as_sync_asks).content) == {"pdf-tools/SKILL.md": MAIN}
