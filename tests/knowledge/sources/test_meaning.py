"""What a file means survives its reading, or the loss is named."""

import io
from datetime import date

import openpyxl
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from knowledge.sources.formats import Source, read
from knowledge.sources.losses import Loss
from knowledge.sources.outline import outline
from tests.api import ok
from tests.knowledge.sources.documents import docx, pdf
from tests.knowledge.sources.test_preview import upload


def said(data):
    sections = outline(read(Source(data), None).pages, numbered=False, plain=False)
    return [section.context + text for section in sections for text in section.statements]


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def at(x, y, text, font="F1 11"):
    return f"BT /{font} Tf {x} {y} Td ({text}) Tj ET "


def grid(*rows):
    cells = ((x, y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row) if cell)
    return "".join(at(72 + 120 * x, 700 - 14 * y, cell) for x, y, cell in cells)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("10<sup>6</sup>, 2<sup>n+1</sup>, H<sub>2</sub>O", "10^6, 2^(n+1), H₂O"),
        ("the 1<sup>st</sup> of 20<sup><a href=#a>3</a></sup>", "the 1st of 20[3]"),
        ("<input type=checkbox checked>tea <input type=checkbox>milk", "[x] tea [ ] milk"),
        (
            "<span class=katex><math><mfrac><mn>1</mn><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow>"
            "</mfrac><msup><mi>x</mi><mn>2</mn></msup></math><span>1a+bx2</span></span>",
            "(1/(a+b))x^2",
        ),
    ],
)
def test_html_keeps_powers_boxes_and_equations(html, text):
    assert said(f"<p>Every order lists {html}</p>") == [f"Every order lists {text}"]


def test_code_and_a_header_of_two_rows_are_kept():
    page = "<p><pre>  cat runbook.md<br>```<br>restart worker</pre><table><tr><th rowspan=2>Host"
    page += "<th colspan=2>Latency<tr><th>mean<th>worst<tr><td>api<td>5<td>9</table>"

    assert said(page) == [
        "````\n  cat runbook.md\n```\nrestart worker\n````",
        "Host: api; Latency mean: 5; Latency worst: 9",
    ]


def test_groups_of_columns_above_a_header_are_left_out_with_a_warning():
    rows = "Service,Team,Port\napi,Billing,8000\n"
    clean, grouped = (read(Source(top + rows), "csv") for top in ("", "Owner,,Network\n"))

    assert (grouped.pages, grouped.losses) == (clean.pages, {Loss.TITLE_ROWS_SKIPPED: []})


def test_word_keeps_boxes_equations_and_code():
    def run(text, font="Calibri"):
        return f'<w:r><w:rPr><w:rFonts w:ascii="{font}"/></w:rPr><w:t>{text}</w:t></w:r>'

    def box(ticked):
        return (
            '<w:sdt xmlns:b="http://schemas.microsoft.com/office/word/2010/wordml"><w:sdtPr>'
            f'<b:checkbox><b:checked b:val="{ticked}"/></b:checkbox></w:sdtPr></w:sdt>'
        )

    equation = (
        '<oMath xmlns="http://schemas.openxmlformats.org/officeDocument/2006/math"><f>'
        "<num><r><t>π+1</t></r></num><den><rad><e><r><t>2</t></r></e></rad></den></f></oMath>"
    )
    code = ["for host in live pool:", "", "    restart(host)"]
    paragraphs = [box(1) + run("Backups were tested"), box(0) + run("Keys were rotated today")]
    paragraphs += [
        run("The steering angle starts at ") + equation,
        *(run(c, "Consolas") for c in code),
    ]

    assert said(docx(paragraphs)) == [
        "[x] Backups were tested",
        "[ ] Keys were rotated today",
        "The steering angle starts at (π+1)/(√(2))",
        "```\n" + "\n".join(code) + "\n```",
    ]


def test_a_pdfs_table_has_its_column_names_also_on_the_next_page():
    first = grid(["Country", "People", "Capital"], ["Czech Republic", "", "Prague"])

    assert said(pdf(first, grid(["Finland", "5.5", "Helsinki"], ["Norway", "5.4", "Oslo"]))) == [
        "Country: Czech Republic; Capital: Prague",
        "Country: Finland; People: 5.5; Capital: Helsinki",
        "Country: Norway; People: 5.4; Capital: Oslo",
    ]


def test_a_pdfs_table_with_no_header_is_named_in_a_warning(alice):
    data = pdf(grid(["Finland", "5.5", "Helsinki"], ["Norway", "5.4", "Oslo"]))

    (warning,) = ok(upload(alice, "a.pdf", data))["warnings"]

    assert (warning["code"], warning["details"]) == ("TABLES_FLATTENED", {"pages": [1]})


def test_a_pdf_keeps_powers_and_code():
    page = at(72, 700, "Each big table holds 10") + at(186.5, 704, "6", "F1 7")
    page += at(72, 680, "for host in live pool:", "F2 10") + at(96, 668, "restart host", "F2 10")

    assert said(pdf(page)) == [
        "Each big table holds 10^6",
        "```\nfor host in live pool:\n    restart host\n```",
    ]


def test_a_pdfs_broken_words_are_spelled_as_elsewhere_in_it():
    data = pdf(
        ["Use blue-green deploys. A blue-", "green deploy needs a plac-", "erat and X-", "rays."]
    )

    assert said(data) == [
        "Use blue-green deploys. A blue-green deploy needs a placerat and X-rays."
    ]
    assert read(Source(data), None).losses == {Loss.HYPHENS_GUESSED: [1]}


def test_a_workbook_gives_each_row_as_its_sheet_shows_it():
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Plans")
    rows = [["Prices for next year"], [], ["Team", "Since", "Rebate", "Price", "Total"]]
    rows += [["Billing", date(2026, 4, 15), 0.07, 1200.5, "=D4*2"], [], [None, None, 0.5, 3]]
    for row in [*rows, [], ["Service", "Port"], ["api", 8000]]:
        sheet.append(row)
    sheet.merge_cells("A4:A6")
    sheet["C4"].number_format, sheet["D4"].number_format = "0%", "#,##0.00 [$€-407]"
    book.create_sheet("Old").sheet_state = "hidden"

    assert said(data := saved(book)) == [
        "Plans: Prices for next year",
        "Plans: Team: Billing; Since: 2026-04-15; Rebate: 7%; Price: 1200.5 €",
        "Plans: Team: Billing; Rebate: 0.5; Price: 3",
        "Plans: Service: api; Port: 8000",
    ]
    assert {*read(Source(data), None).losses} == {
        Loss.FORMULAS_WITHOUT_VALUES,
        Loss.HIDDEN_PARTS_SKIPPED,
    }


def test_a_slides_number_is_its_page(alice):
    deck, place = pptx.Presentation(), (0, 0, 9999, 9999)
    first, second = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (1, 6))
    first.shapes.title.text, first.placeholders[1].text = "Backups", "They run every night."
    first.notes_slide.notes_text_frame.text = "Dana owns the restore drill."
    cells = second.shapes.add_table(2, 2, *place).table.iter_cells()
    for cell, text in zip(cells, ["Service", "Port", "api", "8000"], strict=True):
        cell.text = text
    figures = CategoryChartData()
    figures.categories = ["May", "June"]
    figures.add_series("Outages", [3, 1])
    second.shapes.add_chart(XL_CHART_TYPE.PIE, *place, figures)

    reply = ok(upload(alice, "a.pptx", saved(deck)))

    assert [(fact["page"], fact["content"]) for fact in reply["facts"]] == [
        (1, "Backups: They run every night."),
        (1, "Backups: Dana owns the restore drill."),
        (2, "Service: api; Port: 8000"),
        (2, "Outages: May: 3; June: 1"),
    ]
    assert (reply["format"], reply["warnings"]) == ("pptx", None)
