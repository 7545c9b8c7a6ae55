"""Reads and replaces the XML parts of xlsx, ods and docx packages."""

import posixpath
import shutil
import urllib.parse
import zipfile
from collections.abc import Callable, Mapping
from typing import IO, Any
from xml.parsers import expat

from fnf_tf.data.io.limits import MAX_CELL_CHARACTERS, create_cell_size_error

# lxml raises a SyntaxError, and zipfile a KeyError for a missing part.
PARSE_ERRORS = (SyntaxError, expat.ExpatError, LookupError, ValueError)


def parse_part(package: zipfile.ZipFile, name: str) -> Any:
    """Returns the root lxml element of the part `name`."""
    from lxml import etree

    with package.open(_get_member(package, name)) as stream:
        return etree.parse(stream, etree.XMLParser(resolve_entities=False, huge_tree=True)).getroot()


def read_relationships(package: zipfile.ZipFile, name: str) -> dict[str, tuple[str, str]]:
    """Returns the type's last segment and the target part of each relationship of the part `name`, by id."""
    directory, file_name = posixpath.split(name)
    return {
        element.attrib["Id"]: (
            posixpath.basename(element.attrib["Type"]),
            posixpath.normpath(posixpath.join("/", directory, element.attrib["Target"].replace("\\", "/"))).lstrip("/"),
        )
        for element in parse_part(package, posixpath.join(directory, "_rels", f"{file_name}.rels")).iter(
            "{*}Relationship"
        )
    }


def get_relationship_id(element: Any) -> str:
    """Returns the `r:id` of `element`, whose namespace differs between the strict and the transitional schema."""
    return str([value for key, value in element.items() if key.endswith("}id")][0])


def find_main_part(package: zipfile.ZipFile) -> str:
    """Returns the name of the part that holds an Office file's workbook or document."""
    return dict(read_relationships(package, "").values())["officeDocument"]


def list_xlsx_sheets(package: zipfile.ZipFile) -> dict[str, str]:
    """Returns the part of each sheet, by the sheet's name."""
    workbook_part = find_main_part(package)
    relationships = read_relationships(package, workbook_part)
    sheets = parse_part(package, workbook_part).iterfind("{*}sheets/{*}sheet")
    # The sheet of an old macro module has no part.
    ids = {sheet.attrib["name"]: get_relationship_id(sheet) for sheet in sheets}
    return {name: relationships[id_][1] for name, id_ in ids.items() if id_}


def scan_part(
    package: zipfile.ZipFile,
    name: str,
    on_start: Callable[[str, dict[str, str]], None],
    on_text: Callable[[str], None],
    on_end: Callable[[str], None] | None = None,
) -> None:
    """Streams a part to callbacks, which get tags without their prefix. Unlike lxml, expat delivers text in chunks."""

    def reject_doctype(*_: object) -> None:
        raise ValueError(f"{name} declares entities.")

    parser = expat.ParserCreate()
    parser.buffer_text, parser.EntityDeclHandler = True, reject_doctype
    parser.StartElementHandler = lambda tag, attributes: on_start(tag.rpartition(":")[2], attributes)
    parser.CharacterDataHandler = on_text
    if on_end:
        parser.EndElementHandler = lambda tag: on_end(tag.rpartition(":")[2])
    with package.open(_get_member(package, name)) as stream:
        parser.ParseFile(stream)


def check_text_length(path: object, package: zipfile.ZipFile, name: str, tag: str) -> list[int]:
    """Returns the length of the text in each `tag` element of a part. Raises if one is over the limit for a cell."""
    lengths = [0]

    def count_text(text: str) -> None:
        lengths[-1] += len(text)
        if lengths[-1] > MAX_CELL_CHARACTERS:
            raise create_cell_size_error(path)

    scan_part(package, name, lambda started, _: lengths.append(0) if started == tag else None, count_text)
    return lengths[1:]


def write_package(package: zipfile.ZipFile, replacements: Mapping[str, Any], stream: IO[bytes]) -> None:
    """Copies `package` to `stream` in its order, with the lxml elements of `replacements` in place of those parts."""
    roots = {_get_member(package, name): root for name, root in replacements.items()}
    with zipfile.ZipFile(stream, "w") as output:
        for member in package.infolist():
            copy = zipfile.ZipInfo(member.filename, member.date_time)
            # An ods file's first part has to stay uncompressed.
            copy.compress_type, copy.external_attr = member.compress_type, member.external_attr
            with output.open(copy, "w") as target:
                if member in roots:
                    roots[member].getroottree().write(target, encoding="UTF-8", xml_declaration=True, standalone=True)
                else:
                    with package.open(member) as source:
                        shutil.copyfileobj(source, target)


def _get_member(package: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    """Part names are case-insensitive, and may be percent-encoded."""
    try:
        return package.getinfo(name)
    except KeyError:
        members = {member.filename.replace("\\", "/").lower(): member for member in package.infolist()}
        return members[urllib.parse.unquote(name).lower()]
