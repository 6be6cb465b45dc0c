"""One short document, as various programs save it."""

import io
import zipfile

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

FIRST = "The café’s backups run at 02:00 – every night."
SECOND = "Refunds over €50 need approval from finance."
ITEMS = ["Rotate the signing keys monthly.", "Keep audit exports for seven years."]
EXPECTED = [FIRST, SECOND, *ITEMS]

MARKDOWN = f"{FIRST}\n\n{SECOND}\n\n- {ITEMS[0]}\n- {ITEMS[1]}\n"
WORD_TEXT = f"{FIRST}\r\n{SECOND}\r\n•\t{ITEMS[0]}\r\n•\t{ITEMS[1]}\r\n"
WORD_HTML = f"""<html xmlns:o="urn:schemas-microsoft-com:office:office">
<head><meta http-equiv=Content-Type content="text/html; charset=windows-1252">
<!--[if gte mso 9]><xml><o:DocumentProperties><o:Author>The author of this file</o:Author>
</o:DocumentProperties></xml><![endif]--><style>p.MsoNormal {{margin: 0}}</style></head>
<body><div class=WordSection1>
<p class=MsoNormal>{FIRST.replace(" run ", chr(10) + "run&nbsp;")}<o:p></o:p></p>
<p class=MsoNormal><o:p>&nbsp;</o:p></p><p class=MsoNormal><b>{SECOND}</b></p>
""" + "".join(
    "<p class=MsoListParagraph><![if !supportLists]><span style='mso-list:Ignore'>·<span>&nbsp;\n"
    f"&nbsp;</span></span><![endif]>{item}</p>"
    for item in ITEMS
)


def docx(paragraphs):
    """Each is its text, or its XML."""
    runs = (
        text if text.startswith("<") else f"<w:r><w:t>{text}</w:t></w:r>" for text in paragraphs
    )
    body = "".join(f"<w:p>{run}</w:p>" for run in runs)
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    xml = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", xml)
    return file.getvalue()


def pdf(*pages, password=None):
    """Each page is a list of lines, or the operators that draw it. F2 is monospaced."""

    def dictionary(**entries):
        named = {k: NameObject(v) if isinstance(v, str) else v for k, v in entries.items()}
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in named.items()})

    plain = {"Type": "/Font", "Subtype": "/Type1", "Encoding": "/WinAnsiEncoding"}
    fonts = dictionary(
        F1=dictionary(BaseFont="/Helvetica", **plain), F2=dictionary(BaseFont="/Courier", **plain)
    )
    writer = PdfWriter()
    for lines in pages:
        page, stream = writer.add_blank_page(612, 792), StreamObject()
        shown = " ".join(f"<{line.encode('cp1252').hex()}> Tj 0 -14 Td" for line in lines)
        drawn = lines if isinstance(lines, str) else f"BT /F1 11 Tf 72 720 Td {shown} ET"
        stream.set_data(drawn.encode())
        page.update(dictionary(Resources=dictionary(Font=fonts)))
        page.replace_contents(stream)
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()
