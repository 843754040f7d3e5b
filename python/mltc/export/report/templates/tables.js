// Sorting, search, paging, export and printing of tables, through DataTables.
import { jQuery } from "datatables";

const DataTable = jQuery.fn.dataTable;
const PAGE_LENGTH = 15;
const data = JSON.parse(document.getElementById("explorer-data").textContent);
const escapeHtml = DataTable.util.escapeHtml;
const splitWords = (text) => text.toLowerCase().match(/[\p{L}\p{N}+]+(?:\.\d+)?/gu) ?? [];

// A search term matches the start of a word, or an alias. Terms for sex match whole words, so "men" is not "mental".
const SEX_TERMS = [["male", "males", "man", "men"], ["female", "females", "woman", "women"]];
const STOP_WORDS = new Set(["and", "in", "with"]);

function createMatcher(term) {
  const synonyms = SEX_TERMS.find((terms) => terms.includes(term));
  if (synonyms) return (text) => synonyms.some((word) => text.includes(` ${word} `));
  const aliases = data.conditions
    .filter(({ name, shortName }) => splitWords(shortName).includes(term) && !splitWords(name).includes(term))
    .map(({ name }) => ` ${splitWords(name).join(" ")} `);
  return (text) => text.includes(` ${term}`) || aliases.some((alias) => text.includes(alias));
}

function createSearchBox(getTable) {
  const input = Object.assign(document.createElement("input"), { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const texts = new WeakMap();
  input.autocomplete = "off";
  input.addEventListener("input", () => {
    const terms = splitWords(input.value.replace(/over (\d+)/i, "$1+")).filter((term) => !STOP_WORDS.has(term));
    const matchers = terms.map(createMatcher);
    const matchesRow = (_, row) => {
      if (!texts.has(row)) texts.set(row, ` ${splitWords(row.join(" ")).join(" ")} `);
      return matchers.every((matches) => matches(texts.get(row)));
    };
    getTable().search(matchesRow).draw();
  });
  return input;
}

// Formatted cells sort by their first number, and those without one come last.
const parseCell = (cell) => parseFloat(cell.replace(/[,<]/g, ""));
const compareCells = (sign) => (a, b) => Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0;
DataTable.ext.type.order["cell-asc"] = compareCells(1);
DataTable.ext.type.order["cell-desc"] = compareCells(-1);

// In print, a numeric cell may wrap before its interval, but not inside it.
const renderCell = (text, isNumeric) => (isNumeric ? escapeHtml(text).replace(/\(.*\)/, '<span class="unbroken">$&</span>') : escapeHtml(text));

function defineColumn(title, getText, isNumeric, getHtml = (row) => renderCell(getText(row), isNumeric)) {
  const renderers = { display: getHtml, sort: isNumeric ? (row) => parseCell(getText(row)) : getText };
  return {
    title: escapeHtml(title).replace(/\(95% CI\)|\w+-(?:years?|sex)/g, '<span class="unbroken">$&</span>'),
    data: null,
    // The search box reads rows itself. DataTables would parse each searchable cell as HTML, which is slow and unsafe.
    searchable: false,
    className: isNumeric ? "number" : "",
    type: isNumeric ? "cell" : "string",
    orderSequence: isNumeric ? ["desc", "asc"] : ["asc", "desc"],
    render: (_, type, row) => (renderers[type] ?? getText)(row),
  };
}

function createTable(element, name, columns, rows, { isPaged = rows.length > PAGE_LENGTH, isSearchable = isPaged } = {}) {
  // Cells are exported as the plain text that they hold. A leading quote stops a spreadsheet from running a formula.
  const format = { body: (text) => text.replace(/^(?=[=+@\t\r]|-\D)/, "'") };
  const exported = { title: "", exportOptions: { orthogonal: "export", format } };
  const buttons = [
    { extend: "copy", messageBottom: data.isSynthetic ? "SYNTHETIC DATA: describes no real patients." : null, ...exported },
    { extend: "csv", filename: data.isSynthetic ? `synthetic-${name}` : name, bom: true, ...exported },
  ];
  const table = new DataTable(element, {
    data: rows,
    columns,
    order: [],
    autoWidth: false,
    paging: isPaged,
    pageLength: PAGE_LENGTH,
    language: { info: "_START_ to _END_ of _TOTAL_", infoEmpty: "", infoFiltered: "", emptyTable: "None", zeroRecords: "None" },
    layout: {
      topStart: isSearchable ? () => createSearchBox(() => table) : null,
      topEnd: null,
      bottomStart: { buttons },
      bottomEnd: isPaged ? ["info", { paging: { numbers: false, firstLast: false } }] : null,
    },
  });
  return table;
}

const tableContents = {};
for (const script of document.querySelectorAll(".table > script")) {
  const element = script.parentElement.querySelector("table");
  const name = script.parentElement.id.replace(/-table$/, "");
  const columns = [...element.tHead.rows[0].cells].map((cell, index) =>
    defineColumn(cell.textContent, (row) => row[index], cell.classList.contains("number")),
  );
  const options = "unpaged" in element.dataset ? { isPaged: false } : {};
  tableContents[name] = { columns, rows: JSON.parse(script.textContent) };
  createTable(element, name, columns, tableContents[name].rows, options);
}

// A printed page has every row of every table.
addEventListener("beforeprint", () => {
  const collapsed = document.querySelectorAll("details:not([open])");
  const setPrintMode = (isPrinting) => {
    for (const details of collapsed) details.open = isPrinting;
    DataTable.tables({ api: true }).page.len(isPrinting ? -1 : PAGE_LENGTH).draw();
  };
  setPrintMode(true);
  addEventListener("afterprint", () => setPrintMode(false), { once: true });
});
