"""What a document's tables, lists and headings become."""

import pytest

from tests.api import refused
from tests.knowledge.sources.test_preview import facts, preview, upload

PORTS = ["Service: café, main; Port: 8000", "Service: a|b; Port: 9090"]


def table(*rows):
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"


def cells(*texts, tag="td"):
    return "".join(f"<{tag}>{text}</{tag}>" for text in texts)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", 'Service,Port\r\n"café,\r\nmain",8000\r\n\r\na|b,9090\r\n'.encode("utf-8-sig")),
        ("a.CSV", "Service;Port\r\ncafé, main;8000\r\na|b;9090\r\n;\r\n".encode("cp1252")),
        ("a.tsv", "Service\tPort\ncafé, main\t8000\na|b\t9090".encode("utf-16")),
        ("a.csv", "sep=;\nService;Port\ncafé, main;8000\na|b;9090".encode()),
        ("a.csv", "Ports, by service\n\nService;Port\ncafé, main;8000\na|b;9090".encode()),
    ],
    ids=["Excel", "German Excel", "tabs", "stated delimiter", "title"],
)
def test_each_row_of_a_spreadsheet_is_a_fact(alice, name, data):
    assert facts(upload(alice, name, data)) == PORTS


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (table(cells("Never restart the primary.")), ["Never restart the primary."]),
        (table(cells("Owner", "Dana"), cells("Port", "8000")), ["Owner: Dana\nPort: 8000"]),
        (
            table("<th>Owner</th>" + cells("Dana", "Mira"), "<th>Port</th>" + cells("80", "443")),
            ["Owner; Dana; Mira\nPort; 80; 443"],
        ),
        (
            table(
                cells("Team", "Service", "Port"),
                "<td rowspan=2>Billing</td>" + cells("api", "8000"),
                cells("ps | wc", "9090"),
            ),
            [
                "Team: Billing; Service: api; Port: 8000",
                "Team: Billing; Service: ps | wc; Port: 9090",
            ],
        ),
        (
            table(cells("Menu", "<h1>Ports</h1>" + table(cells("api", "8000")))),
            ["Ports: api: 8000"],
        ),
        (
            "<table><caption>Ports in the Oslo office</caption><tr><th>Service<th>Port"
            "<tr><td>café, main<td>8000<tr><td>a|b<td>9090</table>",
            ["Ports in the Oslo office", *PORTS],
        ),
    ],
    ids=["box", "names beside values", "row headers", "merged", "frame", "no end tags"],
)
def test_no_cell_is_lost_or_put_under_another_name(alice, html, expected):
    assert facts(preview(alice, content=html, format="html")) == expected


def test_merged_cells_cannot_multiply_a_document(alice):
    html = table(f"<td rowspan=999>{'long ' * 9000}</td><td>a</td>", *[cells("b")] * 998)

    refused(preview(alice, content=html, format="html"), 413)


def test_short_rows_cannot_multiply_a_document(alice):
    ragged = f"{'|a' * 150}|\n{'|-' * 150}|\n" + "|b|\n" * 150

    assert "columns" in refused(preview(alice, content=ragged), 413)["message"]


def test_steps_keep_their_numbers(alice):
    page = "<ol start=9><li>Drain<ul><li>the queue</ul><li>Restart</ol>"

    assert facts(preview(alice, content=page, format="html")) == [
        "9. Drain\nthe queue\n10. Restart"
    ]


def test_a_page_may_leave_out_the_end_tags_that_html_lets_it(alice):
    lines = [f"Shard {number} is read-only." for number in range(1200)]
    page = "<html><head><title>The list of all our shards</title><body><p>"
    page += "<p>".join(lines[:600]) + "<ul><li>" + "<li>".join(lines[600:]) + "</ul>"

    assert facts(preview(alice, content=page)) == lines


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (
            "1. Run:\n   ```\n   cd /srv\n   rm -r old\n   ```\n2. Check\n   - logs\n   - disks",
            ["1. Run:\n```\ncd /srv\nrm -r old\n```\n2. Check\nlogs\ndisks"],
        ),
        (
            "# Rules\n## Backups run nightly\n## Refunds need approval",
            ["Rules: Backups run nightly", "Rules: Refunds need approval"],
        ),
        ("Owner: Dana\n\nPort: 8443", ["Owner: Dana\nPort: 8443"]),
        (
            "Backups\n\nThey run every night at two.\n\nOwner: Dana\n\n17",
            ["Backups\nThey run every night at two.\nOwner: Dana"],
        ),
        ("Call Dana before any restart:\n\n***", ["Call Dana before any restart:"]),
        ("[Billing runbook]: wiki/billing", ["[Billing runbook]: wiki/billing"]),
    ],
    ids=["code in a step", "outline", "short lines", "short neighbours", "lead to nothing", "link"],
)
def test_what_markdown_holds_is_kept(alice, markdown, expected):
    assert facts(preview(alice, content=markdown)) == expected


def test_a_long_line_that_opens_a_fence_is_not_repeated(alice):
    found = facts(preview(alice, content=f"~~~ {'some plain words ' * 15_000}\nThe end of it"))

    assert found[-1].endswith("The end of it\n```")
    assert max(map(len, found)) < 2000
