// Shows which sheet and columns of a table are checked, with its first rows, and lets the user pick others.
import { createElement, getElement, replaceKeepingFocus } from "./dom.js";
import { selectColumns } from "./job.js";
import { getLanguage, quoteName, translate } from "./messages.js";

// Options are [value, text] pairs.
function createSelect(id, labelKey, options, selectedValue, onChange) {
  const select = createElement("select", { id }, ...options.map(([value, text]) => new Option(text, value)));
  select.value = selectedValue;
  select.addEventListener("change", () => onChange(select.value));
  return createElement("div", {}, createElement("label", { for: id }, translate(labelKey)), select);
}

// Columns are picked by index, so a name may hold any character. The number tells apart blank and repeated names.
function listColumnNames({ columns }) {
  return columns.map((name, index) => {
    const position = translate("columnNumber", { number: index + 1 });
    return !name ? position : columns.indexOf(name) === columns.lastIndexOf(name) ? name : `${name} (${position})`;
  });
}

function renderSelects({ sheets, sheet, column_indexes: indexes }, names) {
  const selects = [];
  if (sheets.length) {
    const options = sheets.map((name) => [name, name]);
    selects.push(createSelect("sheet", "sheet", options, sheet, (name) => selectColumns(name, [])));
  }
  // One list for each chosen column, and one to add another.
  for (let position = 0; position <= indexes.length && position < names.length; position++) {
    const options = [...names.entries()].filter(([index]) => !indexes.slice(0, position).includes(index));
    if (position || !indexes.length) options.unshift(["", translate(position ? "noColumn" : "chooseColumn")]);
    const pickColumn = (value) => {
      const picked = [...indexes.slice(0, position), ...(value ? [Number(value)] : []), ...indexes.slice(position + 1)];
      selectColumns(sheet, [...new Set(picked)]);
    };
    const labelKey = position ? "extraColumn" : "textColumn";
    selects.push(createSelect(`column-${position}`, labelKey, options, indexes[position] ?? "", pickColumn));
  }
  return selects;
}

function renderRows({ rows, column_indexes: indexes }, names) {
  const renderRow = (tag, cells) =>
    createElement(
      "tr",
      {},
      ...names.map((_, index) =>
        createElement(
          tag,
          { class: indexes.includes(index) ? "chosen" : "" },
          createElement("div", {}, cells[index] ?? ""),
        ),
      ),
    );
  return [
    createElement("thead", {}, renderRow("th", names)),
    createElement("tbody", {}, ...rows.map((cells) => renderRow("td", cells))),
  ];
}

export function renderPreview(preview) {
  getElement("preview").hidden = !preview;
  if (!preview) return;
  const names = listColumnNames(preview);
  replaceKeepingFocus(getElement("selection"), renderSelects(preview, names));
  const columns = new Intl.ListFormat(getLanguage()).format(
    preview.column_indexes.map((index) => quoteName(names[index])),
  );
  const choice = translate(preview.sheet ? "readingSheet" : "readingColumn", { columns, sheet: preview.sheet });
  getElement("choice").textContent = `${columns ? choice : ""} ${translate("firstRows")}`;
  const table = getElement("first-rows");
  table.replaceChildren(...renderRows(preview, names));
  table.parentElement.scrollLeft = table.querySelector(".chosen")?.offsetLeft ?? 0;
}
