"""Copies an xls workbook's formats, links and notes to an openpyxl one. xlrd cannot read formulas or charts."""

import copy
from typing import Any

from openpyxl import styles
from openpyxl.comments import Comment
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.hyperlink import Hyperlink

from fnf_tf.data.io.spreadsheets import convert_to_xml_text

# By the codes that the xls format stores.
_HORIZONTAL = dict(enumerate((None, "left", "center", "right", "fill", "justify", "centerContinuous", "distributed")))
_VERTICAL = dict(enumerate(("top", "center", "bottom", "justify", "distributed")))
_LINE_STYLES = dict(enumerate((None, "thin", "medium", "dashed", "dotted", "thick", "double", "hair")))
_SHEET_STATES = dict(enumerate(("visible", "hidden", "veryHidden")))
_WIDTH_UNITS, _TWIPS_PER_POINT = 256, 20


def copy_formats(book: Any, worksheets: dict[str, Any]) -> None:
    """Formats each of the openpyxl `worksheets`, which are keyed by their names in the xlrd `book`."""
    cell_styles: dict[int, Any] = {}
    for sheet in (sheet for sheet in book.sheets() if sheet.name in worksheets):
        worksheet = worksheets[sheet.name]
        # Only the cells with a value: a formatted empty area may have millions.
        for (row, column), cell in worksheet._cells.items():
            if row > sheet.nrows or column > sheet.row_len(row - 1):
                continue
            index = sheet.cell_xf_index(row - 1, column - 1)
            if index not in cell_styles:
                _apply_style(book, book.xf_list[index], cell)
                cell_styles[index] = cell._style
            cell._style = copy.copy(cell_styles[index])
        _copy_layout(sheet, worksheet)
        _copy_annotations(sheet, worksheet)


def _apply_style(book: Any, style: Any, cell: Any) -> None:
    def get_color(index: int) -> str | None:
        rgb = book.colour_map.get(index)
        return f"FF{bytes(rgb).hex().upper()}" if rgb else None

    def create_side(side: str) -> Any:
        line_style = _LINE_STYLES.get(getattr(style.border, f"{side}_line_style"), "medium")
        return styles.Side(line_style, get_color(getattr(style.border, f"{side}_colour_index")))

    font, alignment = book.font_list[style.font_index], style.alignment
    cell.font = styles.Font(
        name=convert_to_xml_text(font.name),
        size=font.height / _TWIPS_PER_POINT,
        bold=font.weight > 400,
        italic=bool(font.italic),
        strike=bool(font.struck_out),
        underline="single" if font.underline_type else None,
        color=get_color(font.colour_index),
    )
    if style.background.fill_pattern and (color := get_color(style.background.pattern_colour_index)):
        cell.fill = styles.PatternFill("solid", color)
    cell.alignment = styles.Alignment(
        _HORIZONTAL.get(alignment.hor_align),
        _VERTICAL.get(alignment.vert_align),
        wrap_text=bool(alignment.text_wrapped),
    )
    cell.border = styles.Border(*map(create_side, ("left", "right", "top", "bottom")))
    if (number_format := book.format_map.get(style.format_key)) and number_format.format_str:
        cell.number_format = convert_to_xml_text(number_format.format_str)


def _copy_layout(sheet: Any, worksheet: Any) -> None:
    worksheet.sheet_state = _SHEET_STATES.get(sheet.visibility, "visible")
    for index, column in sheet.colinfo_map.items():
        dimension = worksheet.column_dimensions[get_column_letter(index + 1)]
        dimension.width, dimension.hidden = column.width / _WIDTH_UNITS, bool(column.hidden)
    for index, row in sheet.rowinfo_map.items():
        if row.hidden or row.height_mismatch:
            dimension = worksheet.row_dimensions[index + 1]
            dimension.height, dimension.hidden = row.height / _TWIPS_PER_POINT, bool(row.hidden)
    # `merge_cells` would delete the values that a merge covers, and create each of its cells.
    for top, bottom, left, right in sheet.merged_cells:
        worksheet.merged_cells.ranges.add(CellRange(None, left + 1, top + 1, right, bottom))
    if sheet.panes_are_frozen and sheet.has_pane_record:
        worksheet.freeze_panes = f"{get_column_letter(sheet.vert_split_pos + 1)}{sheet.horz_split_pos + 1}"


def _copy_annotations(sheet: Any, worksheet: Any) -> None:
    for (row, column), link in sheet.hyperlink_map.items():
        if cell := worksheet._cells.get((row + 1, column + 1)):
            target = (
                link.url_or_path.decode("cp1252", "replace")
                if isinstance(link.url_or_path, bytes)
                else link.url_or_path
            )
            target, location = (convert_to_xml_text(text) if text else None for text in (target, link.textmark))
            cell.hyperlink = Hyperlink(cell.coordinate, location, target=target)
    for (row, column), note in sheet.cell_note_map.items():
        worksheet.cell(row + 1, column + 1).comment = Comment(*map(convert_to_xml_text, (note.text, note.author)))
