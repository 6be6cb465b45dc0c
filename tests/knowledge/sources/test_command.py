import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from fleetlore_cli.commands import ingesting
from tests.api import contents, ok
from tests.lifecycle.porting.steps import run

SAID = "The {} service restarts at noon.".format


def folder(root, remote=None, **files):
    for name, text in files.items():
        (file := root / name.replace("__", "/").replace("_", ".")).parent.mkdir(
            parents=True, exist_ok=True
        )
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
    if remote:
        subprocess.run(["git", "init", "-q", root], check=True)
        subprocess.run(["git", "-C", root, "remote", "add", "origin", remote], check=True)
    return root


def addresses(api):
    return [source["source_uri"] for source in ok(api.get("/sources"))["items"]]


def test_it_sends_what_has_changed_and_prunes_what_is_gone(alice, here):
    shop = folder(
        here / "shop",
        "https://ci:Otter-42x@git.example/acme/shop.git",
        README_md=SAID("shop"),
        _gitignore="build/\n*.txt\n",
        build__out_md=SAID("built"),
        docs___gitignore="!kept.txt\n",
        docs__kept_txt=SAID("kept"),
        docs__lost_txt=SAID("lost"),
        docs__broken_pdf="<p>Please sign in to continue.</p>",
        docs__main_py="print(1)",
    )
    blog = folder(here / "blog", README_md=SAID("blog"))
    assert len(run(alice, f"ingest {shop} {blog} --dry-run --json")["sent"]) == 4
    assert addresses(alice) == []

    first = run(alice, f"ingest {shop} {blog} --json", status=1)

    assert list(first["failed"]) == ["git.example/acme/shop/docs/broken.pdf"]
    assert addresses(alice) == [
        f"file://{blog}/README.md",
        "git.example/acme/shop/README.md",
        "git.example/acme/shop/docs/kept.txt",
    ]
    (shop / "docs/broken.pdf").unlink()
    assert "Sent: 0. Unchanged: 3." in run(alice, f"ingest {shop} {blog}")
    run(alice, f"ingest {shop}/build/out.md")
    assert run(alice, f"ingest {shop} {shop}/README.md --prune --json")["removed"] == []
    (shop / "build/out.md").unlink()
    assert "nothing was pruned" in run(alice, f"ingest {shop}/build --prune", status=1)

    (shop / "docs/kept.txt").unlink()
    folder(shop, README_md=SAID("new"))
    assert "gone: 2" in run(alice, f"ingest {shop}")
    assert run(alice, f"ingest {shop} --prune --json")["removed"][1:] == first["sent"][1:2]
    folder(blog, README_md="")
    run(alice, f"ingest {blog}")
    assert contents(alice.list(status="active")) == [SAID("new")]
    assert "does not exist" in run(alice, f"ingest {shop}/typo --prune", status=2)


def test_it_watches(alice, here, monkeypatch):
    notes, seen = folder(here, a_md=SAID("old")), []

    def sleep(_):
        seen.append(contents(alice.list(status="active")))
        if len(seen) == 1:
            folder(notes, a_md=SAID("changed"))
        if len(seen) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(ingesting, "time", type("Clock", (), {"sleep": staticmethod(sleep)}))
    run(alice, f"ingest {notes} --watch --root wiki", status=1)

    assert (seen[0], seen[-1], addresses(alice)) == (
        [SAID("old")],
        [SAID("changed")],
        ["wiki/a.md"],
    )


def test_a_page_is_a_source_too(alice, here, loopback_allowed):
    handler = partial(SimpleHTTPRequestHandler, directory=here)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{site.server_port}/status.html"
        for name in ("old", "new"):
            folder(here, status_html=f"<p>{SAID(name)}</p>")
            run(alice, f"ingest {url}")
        site.shutdown()

    assert (addresses(alice), contents(alice.list(status="active"))) == ([url], [SAID("new")])
