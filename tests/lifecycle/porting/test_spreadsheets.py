import pytest

from knowledge.sources.unreadable import Unreadable
from lifecycle.porting.files.spreadsheets import read_csv

TEXT = 'Café, "open";\nall day'
QUOTED = '"Café, ""open"";\nall day"'


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        (tmp_path / "a.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_csv(tmp_path / "a.csv", **options)

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"content,weight\n{QUOTED},0.7\n", "utf-8"),
        (f"Content,Weight\r\n{QUOTED},0.7\r\n,\r\n\r\n", "utf-8-sig"),
        (f" CONTENT ;Weight;;\r\n{QUOTED};0,7;;\r\n;;;\r\n", "windows-1252"),
        (f"Text\tweight\r\n{QUOTED}\t0.7\r\n", "utf-16"),
        (f"\ufeffText\tweight\r{QUOTED}\t0.7", "utf-16-be"),
        (f"sep=;\r\nmemory;weight\r\n{QUOTED};0,7\r\n", "utf-8-sig"),
        (f"Notes, as of today;\n;\ncontent;weight\n{QUOTED};0,7\n", "utf-8"),
        (f"content, weight\n{QUOTED}, 0.7\n", "utf-8"),
        (f'\n"weight";"Note"\n"0.7";{QUOTED}\n', "utf-8"),
    ],
)
def test_what_spreadsheets_save_is_read(read, text, encoding):
    listing = read(text.encode(encoding))

    assert [row.note for row in listing.rows] == [{"content": TEXT, "weight": 0.7, "metadata": {}}]
    assert bool(listing.notices) == (encoding == "windows-1252" or "today" in text)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2026/04/05", "2026-04-05T00:00:00+00:00"),
        ("5 Apr 2026", "2026-04-05T00:00:00+00:00"),
        ("April 5, 2026 2:30 PM", "2026-04-05T14:30:00+00:00"),
        ("15.04.2026 09:30 +02:00", "2026-04-15T09:30:00+02:00"),
        *((text, text) for text in ("03/04/2026", "April 2026", "15/04/26", "5 Apr 2026 9:00 CST")),
    ],
)
def test_a_date_is_read_only_if_it_has_one_meaning(read, written, expected):
    assert read(f"content;created\nx;{written}").rows[0].note["created_at"] == expected


def test_one_column_needs_no_quotes_and_a_named_encoding_is_used(read):
    (row,) = read(
        "Заметка\r\nда, нет; может".encode("cp1251"), encoding="cp1251", column="Заметка"
    ).rows

    assert row.note["content"] == "да, нет; может"


def test_a_named_encoding_that_does_not_fit_is_not_replaced_by_a_guess(read):
    with pytest.raises(Unreadable, match="Line 2 is not utf-8"):
        read("content\nCafé".encode("cp1252"), encoding="utf-8")


def test_a_mark_says_more_than_a_named_encoding(read):
    (row,) = read("content\nCafé".encode("utf-8-sig"), encoding="cp1252").rows

    assert row.note["content"] == "Café"


def test_rows_have_the_spreadsheets_numbers_and_other_columns_are_kept(read):
    rows = read('content,Customer ID,Tags\n"a\nb",7,"x, y"\n\nc,d,e,f\n').rows

    assert rows[0].note["metadata"] == {"customer_id": "7", "tags": ["x", "y"]}
    assert (rows[1].place, rows[1].error) == ("row 4", "It has 4 cells, and the header has 3.")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "first row has: nothing"),
        ("name;age\na;1", "first row has: name, age"),
        ("text,note\na,b", "could be in text or note"),
        ("content,Title,title\na,b,c", "Two columns are named 'title'"),
        ("content,a;text\nx", "parted by ',' or by ';'"),
        ('content,a\nfine,1\n"open,2\nmore,3\n', "Row 3 has a quotation mark"),
        ("content\nx".encode("utf-16-le"), "--encoding"),
        ("content\nCafé\n".encode("utf-8-sig") + b"\xe9\n", "Line 3 is not utf-8"),
        ("content\nCafé".encode("utf-16")[:-1], "is not utf-16"),
        ("content\n東京、大阪".encode("shift_jis"), "Line 2 is not.*--encoding"),
        (b"PK\x03\x04\x00\x00", "not text"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(read, data, cause):
    with pytest.raises(Unreadable, match=cause):
        read(data)
