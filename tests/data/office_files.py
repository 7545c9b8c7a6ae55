"""Builds small Office files, PDFs and archives for the tests."""

import datetime
import io
import pathlib
import textwrap
import zipfile

import docx
import openpyxl
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font, PatternFill
from openpyxl.worksheet.table import Table

# `create_workbook()`, as LibreOffice 7.4 saves it in each format.
SAVED_WORKBOOKS = pathlib.Path(__file__).parent / "io" / "saved"
CLAIMS = ["Ayon sa pulisya, walang nasaktan sa Parañaque.", "", "Libre raw ang bigas sa lahat simula bukas."]
PARAGRAPHS = [
    "Nasunog ang bodega sa palengke",
    "Ayon sa ulat ng Bureau of Fire Protection, nagsimula ang sunog sa isang bodega ng mga gulay bandang alas-tres ng "
    "madaling-araw at umabot sa ikatlong alarma bago ito naapula ng mga bumbero.",
    "Walang nasaktan, sabi ni Fire Marshal Ramon Dela Cruz, ngunit tinatayang aabot sa dalawang milyong piso ang "
    "halaga ng pinsala.",
]


def create_workbook():
    """Returns a workbook whose second sheet has a title, a table in A3:D6, a link, formulas and a chart."""
    workbook = openpyxl.Workbook()
    workbook.active.title = "About"
    workbook.active.append(["Total shares", "=SUM('Week 1'!C4:C6)"])
    sheet = workbook.create_sheet("Week 1")
    sheet["A1"] = "Mga balita"
    sheet.merge_cells("A1:D1")
    sheet.append([])
    sheet.append(["Date", "Claim", "Shares", "Doubled"])
    for number, claim in enumerate(CLAIMS, 4):
        sheet.append([datetime.datetime(2024, 3, number), claim or None, 10 * number, f"=2*C{number}"])
        sheet.cell(number, 1).number_format = "d mmm yyyy"
    for cell in sheet[3]:
        cell.font, cell.fill = Font(bold=True), PatternFill("solid", "FFFFCC00")
    sheet["B4"].hyperlink = "https://example.org/balita"
    sheet.column_dimensions["B"].width = 60
    sheet.add_table(Table(displayName="Claims", ref="A3:D6"))
    chart = BarChart()
    chart.add_data(Reference(sheet, 3, 4, 3, 6))
    sheet.add_chart(chart, "B9")
    return workbook


def save_to_bytes(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def create_docx(paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return document


def create_zip(members):
    """Returns an archive of `members`: a dict, or pairs of a name and its content."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            archive.writestr(name, content)
    return buffer.getvalue()


def read_parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def create_repeated_ods(repeat_count):
    """Returns the saved ods workbook, with its last row of data repeated."""
    parts = read_parts((SAVED_WORKBOOKS / "claims.ods").read_bytes())
    xml, tag = parts["content.xml"], b"<table:table-row "
    index = xml.rindex(tag, 0, xml.index(CLAIMS[-1].encode())) + len(tag)
    attribute = f'table:number-rows-repeated="{repeat_count}" '.encode()
    return create_zip({**parts, "content.xml": xml[:index] + attribute + xml[index:]})


def wrap_paragraphs(paragraphs):
    return [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 60)]


def create_pdf(pages, header=""):
    """Returns a PDF with a page for each list of lines in `pages`. None makes a page that is one picture."""
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Type /Font /Subtype /Type1 /BaseFont /Courier >>"]
    for number, lines in enumerate(pages, 1):
        commands = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q " if lines is None else ""
        positioned = [(700 - 14 * index, line) for index, line in enumerate(lines or ["Scanned with a phone"])]
        for bottom, line in [(760, header), *positioned, (30, f"Page {number}")] if header else positioned:
            commands += f"BT /F 11 Tf 72 {bottom} Td ({line}) Tj ET "
        objects.append(f"<< /Length {len(commands)} >>\nstream\n{commands}\nendstream")
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects)} 0 R "
            "/Resources << /Font << /F 3 0 R >> >> >>"
        )
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    objects[1] = f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] >>"
    content, references = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        references += f"{len(content):010} 00000 n \n"
        content += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(content)}\n%%EOF"
    return (content + references + trailer).encode()
