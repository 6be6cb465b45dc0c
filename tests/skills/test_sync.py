import json

import pytest
from click import ClickException

from fleetlore_cli.skill_sync import MANIFEST, Approved, sync
from fleetlore_common.skills.files import File


def run(root, **skills):
    def approved(files):
        return Approved(
            str(files), lambda: [File(n, t.encode(), n.endswith(".sh")) for n, t in files.items()]
        )

    return list(sync(root, {folder: approved(files) for folder, files in skills.items()}))


def tree(root):
    paths = (path for path in root.rglob("*") if path.name != MANIFEST)
    return {str(p.relative_to(root)): p.read_text() for p in paths if p.is_file()} | {
        str(p.relative_to(root)): None
        for p in root.rglob("*")
        if p.is_dir() and not any(p.iterdir())
    }


def test_the_folder_follows_what_is_approved(tmp_path):
    run(tmp_path, a={"SKILL.md": "1", "bin/x.sh": "ls", "doc": "file"}, b={"SKILL.md": "1"})
    assert (tmp_path / "a/bin/x.sh").stat().st_mode & 0o777 == 0o755

    changes = run(tmp_path, a={"SKILL.md": "2", "bin": "file", "doc/y": "now a folder"})

    assert [(change.folder, change.what) for change in changes] == [
        ("b", "removed"),
        ("a", "updated"),
    ]
    assert tree(tmp_path) == {"a/SKILL.md": "2", "a/bin": "file", "a/doc/y": "now a folder"}
    assert run(tmp_path, a={"SKILL.md": "2", "bin": "file", "doc/y": "now a folder"}) == []
    run(tmp_path)
    assert tree(tmp_path) == {}


def test_files_that_it_did_not_write_are_never_touched(tmp_path):
    run(tmp_path, a={"SKILL.md": "1"})
    own = {"mine/SKILL.md": "mine", "a/notes.md": "mine", "b/SKILL.md": "mine"}
    for name, text in own.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    changes = run(tmp_path, a={"SKILL.md": "2", "notes.md": "theirs"}, b={"SKILL.md": "1", "x": ""})

    assert [change.is_trouble for change in changes] == [True, True]
    assert tree(tmp_path) == own
    run(tmp_path)
    assert tree(tmp_path) == own


def test_a_local_edit_is_set_aside_and_a_lost_file_comes_back(tmp_path):
    skill = {"SKILL.md": "approved", "x": "1"}
    run(tmp_path, a=skill)
    (tmp_path / "a/SKILL.md").write_text("edited")
    (tmp_path / "a/x").unlink()

    run(tmp_path, a=skill)

    (backup,) = (tmp_path / ".fleetlore-edited/a").iterdir()
    assert tree(tmp_path) == {
        "a/SKILL.md": "approved",
        "a/x": "1",
        f".fleetlore-edited/a/{backup.name}": "edited",
    }
    assert backup.name != "SKILL.md"


def test_no_link_is_followed(tmp_path):
    root, elsewhere = tmp_path / "skills", tmp_path / "elsewhere"
    run(root, a={"SKILL.md": "1"})
    (root / "a").rename(elsewhere)
    (root / "a").symlink_to(elsewhere)

    assert run(root, a={"SKILL.md": "2"})[-1].is_trouble
    run(root)

    assert tree(elsewhere) == {"SKILL.md": "1"}


def test_a_failed_download_stops_no_withdrawal_and_loses_nothing(tmp_path):
    run(tmp_path, a={"SKILL.md": "1"}, z={"SKILL.md": "1"})

    with pytest.raises(FileNotFoundError):
        list(sync(tmp_path, {"a": Approved("new", (tmp_path / "absent").read_bytes)}))

    assert tree(tmp_path) == {"a/SKILL.md": "1"}


@pytest.mark.parametrize("damaged", ["{", json.dumps({"skills": {"..": {"files": {"x": []}}}})])
def test_a_damaged_manifest_stops_it(tmp_path, damaged):
    (tmp_path / MANIFEST).write_text(damaged)

    with pytest.raises(ClickException, match="damaged"):
        run(tmp_path, a={"SKILL.md": "1"})


def test_a_faulty_file_is_fetched_again_though_its_hash_is_the_same(tmp_path):
    def fetched(name):
        main = File("SKILL.md", f"---\nname: {name}\ndescription: Ships.\n---\n".encode())
        return [change.what for change in sync(tmp_path, {"a": Approved("1", lambda: [main])})]

    assert [fetched(name) for name in ("Deploy App", "a", "a")] == [["installed"], ["updated"], []]
