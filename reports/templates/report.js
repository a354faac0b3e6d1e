"use strict";
// Users' text reaches the page only through textContent. What is open or filtered is in the address.
const $ = (selector) => document.querySelector(selector);
const PAGE = 25;
const count = (number) => number.toLocaleString("en");
const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const spaced = (text) => text?.replaceAll("_", " ");
const capital = (text) => text[0].toUpperCase() + text.slice(1);
const words = new Intl.Collator("en", { numeric: true }).compare;
const MARKS = { post_hoc: " (post hoc)", diagnostic: " (diagnostic)" };
const HEADINGS = { vector_problem: "Invalid vector", score: "Grade", argmax: "Likeliest label", earlier_score: "Earlier grade", true_value: "Truth" };
// These are left out where they say nothing, and otherwise come last, for a narrow screen.
const CONTEXT = ["subject", "run", "other_run", "version", "model", "representation", "dataset"];
const filters = $("#filters");
const dialog = $("#number");
let data;
let opened; // the number in the dialog, as long as the address has it

function add(parent, tag, text) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text ?? "";
  return element;
}

async function unpack() {
  const bytes = Uint8Array.from(atob($("#report-data").textContent), (each) => each.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const address = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
const numberAt = (key) => (Object.hasOwn(data.numbers, address().get(key)) ? data.numbers[address().get(key)] : null);
const partsOf = (number) => number?.rows ?? [[0, [[]]]];
const valueAt = (frame, column, row) => {
  const [values, codes] = frame.columns[column] ?? [];
  return values?.[codes[row]] ?? null;
};

// The rows of a frame that pass every test of any one list.
function picked(frame, anyOf) {
  const lists = anyOf.map((tests) => tests.map(([column, wanted]) => {
    const [values, codes] = frame.columns[column];
    const fits = values.map((value) => value !== null && wanted.some((each) => String(each) === String(value)));
    return (row) => fits[codes[row]];
  }));
  const rows = [];
  for (let row = 0; row < frame.size; row++) {
    if (lists.some((tests) => tests.every((test) => test(row)))) rows.push(row);
  }
  return rows;
}

// A tally by subject has only the subjects that it names.
const canCount = (tally, anyOf) => anyOf.flat().every(([column, [value]]) =>
  column in tally.columns && (column !== "subject" || tally.columns.subject[0].includes(value)))
  && ("subject" in tally.columns) === anyOf.every((tests) => tests.some(([column]) => column === "subject"));

function find(parts, wanted) {
  const found = { rows: [], total: 0, exact: true };
  for (const [index, own] of parts) {
    const source = data.sources[index];
    const anyOf = own.map((tests) => [...tests, ...wanted.map(([column, value]) => [column, [value]])]);
    const rows = picked(source.rows, anyOf);
    const tally = source.tallies.find((each) => canCount(each, anyOf));
    found.rows = found.rows.concat(rows.map((row) => [source.rows, row]));
    found.total += tally ? picked(tally, anyOf).reduce((sum, row) => sum + valueAt(tally, "n", row), 0) : rows.length;
    found.exact &&= Boolean(tally) || !source.tallies.length;
  }
  return found;
}

function query(number, wanted) {
  const tests = wanted.map(([column, value]) => {
    if (filters.elements[column].dataset.test !== undefined) return `${value === "true" ? "" : "NOT "}${column}`;
    if (column !== "subject") return `${column} = ${quoted(value)}`;
    if (!data.hidden.length || !/^hidden-[A-Z]+$/.test(value)) {
      const shown = data.hidden.length ? ` AND dataset NOT IN (${data.hidden.map(quoted).join(", ")})` : "";
      return `subject::TEXT = ${quoted(value)}${shown}`;
    }
    return `(dataset, subject::TEXT) IN (SELECT (dataset, id) FROM ids WHERE role = 'subject' AND alias = ${quoted(value)})`;
  });
  if (number && !tests.length) return number.listing;
  return `SELECT * FROM ${number ? `(${number.listing})` : "decisions"}${tests.length ? " WHERE " : ""}${tests.join(" AND ")}`;
}

// Each control is set from the address, and offered if it can tell these rows apart.
function offer(sources) {
  const wanted = [];
  for (const control of filters.querySelectorAll("[name]")) {
    const columns = sources.map((source) => (source.tallies[0]?.columns[control.name] ?? source.rows.columns[control.name])?.[0]);
    const values = [...new Set(columns.flat())].filter((each) => each !== null && each !== undefined);
    const value = (columns.every(Boolean) && address().get(control.name)) || "";
    if (control.options && control.dataset.test === undefined) {
      control.length = 1;
      const sorted = [...new Set([...values, value].filter(Boolean))].sort(words);
      for (const each of sorted) add(control, "option", each).value = each;
    }
    control.value = value;
    const ownUnits = control.name === "subject" && sources.every(({ rows }) => values.length === rows.columns.unit?.[0].length);
    const datasets = sources.flatMap(({ rows }) => rows.columns.dataset[0]);
    const onlyStandIns = datasets.every((name) => data.standIns.includes(name)
      && (control.name === "choice" || (control.name.endsWith("correct") && !data.rightOrWrong.includes(name))));
    control.parentElement.hidden = !control.value && !(columns.every(Boolean) && values.length > 1 && !ownUnits && !onlyStandIns);
    if (control.value) wanted.push([control.name, control.value]);
  }
  return wanted;
}

const isLabelled = (dataset, truth) => truth !== null && !data.standIns.includes(dataset);

function shownColumns(sources, rows) {
  const first = (column) => valueAt(rows[0][0], column, rows[0][1]);
  const some = (test) => rows.some(([frame, row]) => test((column) => valueAt(frame, column, row)));
  const labelled = some((at) => isLabelled(at("dataset"), at("truth")));
  const every = [...new Set(sources.flatMap((source) => source.columns))];
  const telling = every.filter((column) => {
    const values = sources.flatMap((source) => source.rows.columns[column]?.[0] ?? []);
    if (values.every((value) => value === null)) return false;
    if (/truth|choice/.test(column)) return labelled;
    if (column.endsWith("correct")) return some((at) => isLabelled(at("dataset"), at("truth")) || data.rightOrWrong.includes(at("dataset")));
    if (column.endsWith("argmax")) return some((at) => at(column) !== null && at(column) !== at(column.replace("argmax", "choice")));
    if (column === "subject") return some((at) => at("subject") !== at("unit"));
    const varies = CONTEXT.includes(column) && every.includes("unit");
    return some((at) => at(column) !== (varies ? first(column) : null));
  });
  const late = (column) => every.includes("unit") && CONTEXT.includes(column);
  return [...telling.filter((column) => !late(column)), ...CONTEXT.filter((column) => late(column) && telling.includes(column))];
}

function heading(column, sides, measure) {
  const own = column.replace("other_", "");
  const beside = sides && column !== "fused_choice" && /choice|prediction|merit|score|correct|argmax|confidence|accuracy/.test(column);
  const name = { ...HEADINGS, merit: measure, earlier_merit: `${measure} before` }[own] ?? capital(spaced(beside ? own : column));
  return beside ? `${name}: ${sides[Number(own !== column)]}` : name;
}

// What is blank comes last, either way.
function compare(a, b, falling) {
  if (a === null || b === null) return (a === null) - (b === null);
  return (typeof a === "string" && Number.isNaN(a - b) ? words(a, b) : a - b) * (falling ? -1 : 1);
}

function cellText(column, value, labelled) {
  if (!labelled && /truth|choice/.test(column)) return "";
  if (value !== null && column.endsWith("merit")) return String(value);
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") return /confidence|accuracy|score/.test(column) ? value.toFixed(4) : count(value);
  return value ?? (column.includes("choice") ? "(no answer)" : "");
}

function browse() {
  const number = numberAt("rows");
  const parts = partsOf(number);
  const sources = parts.map(([index]) => data.sources[index]);
  const wanted = offer(sources);
  const { rows, total, exact } = find(parts, wanted);
  const pages = Math.ceil(rows.length / PAGE);
  const page = Math.max(1, Math.min(parseInt(address().get("page"), 10) || 1, pages));
  const columns = rows.length ? shownColumns(sources, rows) : [];
  $("#rows thead tr").replaceChildren();
  $("#rows tbody").replaceChildren();
  const measured = rows.filter(([frame, row]) => valueAt(frame, "merit", row) !== null);
  const measure = [...new Set(measured.map(([frame, row]) => data.measures[valueAt(frame, "dataset", row)]))].join(", or ") || "Merit";
  const [, falling, sorted] = /^(-?)(.*)/.exec(address().get("sort") ?? "");
  for (const column of columns) {
    const header = add($("#rows thead tr"), "th");
    if (column === sorted) header.ariaSort = falling ? "descending" : "ascending";
    add(header, "button", heading(column, number?.sides, measure)).onclick = () => {
      go({ sort: column === sorted && !falling ? `-${column}` : column });
      $("#rows [aria-sort] button").focus();
    };
  }
  if (columns.includes(sorted)) rows.sort(([a, i], [b, j]) => compare(valueAt(a, sorted, i), valueAt(b, sorted, j), falling));
  for (const [frame, row] of rows.slice((page - 1) * PAGE, page * PAGE)) {
    const line = add($("#rows tbody"), "tr");
    const labelled = isLabelled(valueAt(frame, "dataset", row), valueAt(frame, "truth", row));
    for (const column of columns) {
      const cell = add(line, "td", cellText(column, valueAt(frame, column, row), labelled));
      cell.dataset.heading = heading(column, number?.sides, measure);
      if (/true_value|prediction/.test(column) && cell.textContent.length > 44) cell.className = "prose";
    }
  }
  const range = rows.length ? ` These are ${count((page - 1) * PAGE + 1)} to ${count(Math.min(page * PAGE, rows.length))}.` : "";
  const held = !exact ? " That counts only the rows that this page holds; the query below gives them all."
    : total > rows.length ? ` This page holds ${count(rows.length)} of them.` : "";
  $("#found").textContent = `${exact ? "" : "At least "}${count(total)} matching.${held}${range}`;
  $("#stale").hidden = ["number", "rows"].every((key) => !address().has(key) || numberAt(key));
  $("#selection").hidden = !number;
  $("#selection span").textContent = number ? `The rows behind ${number.name}: ${number.value ?? "undefined"}${MARKS[number.status] ?? ""}.` : "";
  $("#previous").disabled = page === 1;
  $("#next").disabled = page >= pages;
  $("#previous").onclick = () => turn(page - 1);
  $("#next").onclick = () => turn(page + 1);
  $("#query").textContent = query(number, wanted);
}

function open(number) {
  const lineage = data.lineages[number.lineage];
  const pairs = (object) => Object.entries(object).map((pair) => pair.join(": "));
  const claims = number.claims?.map(([id, printed, verdict, detail]) =>
    `${id}: printed as ${printed}; ${spaced(verdict) ?? "no verdict"}${detail ? ` (${detail})` : ""}`);
  const total = number.rows && find(number.rows, []).total;
  const facts = {
    Value: number.value ?? "undefined",
    Interval: [number.bounds, number.interval && `It ${number.interval}.`].filter(Boolean).join("\n"),
    Status: [data.simulated && "SIMULATED", spaced(number.status)].filter(Boolean).join(", "),
    Rows: number.rows && count(total) + (number.runs > 1 ? `, of ${number.runs} runs together` : ""),
    Formula: number.formula ?? lineage.formula,
    Conventions: pairs(lineage.conventions).join(", "),
    Claim: claims?.join("\n") ?? "No claim prints this number.",
    "SQL for it": number.query,
    "SQL for its rows": number.listing,
    Protocol: lineage.version,
    Evidence: pairs(lineage.hashes).join("\n"),
  };
  const terms = $("#number dl");
  terms.replaceChildren();
  for (const [name, value] of Object.entries(facts).filter(([, value]) => value)) {
    add(terms, "dt", name);
    if (name.startsWith("SQL")) add(add(terms, "dd"), "pre", value);
    else add(terms, "dd", value);
  }
  $("#number-name").textContent = number.name;
  $("#show-rows").hidden = !number.rows;
  $("#show-rows").href = `#rows=${address().get("number")}`;
  const links = [...document.querySelectorAll(`main a[href="#number=${address().get("number")}"]`)];
  if (!links.includes(document.activeElement) && links.length) {
    const link = links.find((each) => !each.closest("details:not([open])")) ?? links[0];
    link.closest("details")?.setAttribute("open", "");
    link.scrollIntoView({ block: "center" });
    link.focus();
  }
  if (!dialog.open) dialog.showModal();
  $("#number-name").focus();
  dialog.scrollTop = 0;
}

function show(arriving) {
  opened = numberAt("number");
  if (!opened || !$("#found").textContent) browse();
  if (opened) return open(opened);
  dialog.close();
  if (arriving && address().size) {
    $("#decisions").scrollIntoView();
    $("#decisions h2").focus({ preventScroll: true });
  }
}

function go(changes) {
  const wanted = address();
  for (const [name, value] of Object.entries({ number: "", page: "", ...changes })) {
    if (value) wanted.set(name, value);
    else wanted.delete(name);
  }
  history.pushState(null, "", `#${wanted}`);
  show(false);
}

function turn(page) {
  go({ page });
  if ($("#found").getBoundingClientRect().top < 0) $("#found").scrollIntoView();
}

function sort(header) {
  const table = header.closest("table");
  const rising = header.ariaSort !== "ascending";
  for (const each of header.parentElement.children) each.ariaSort = null;
  header.ariaSort = rising ? "ascending" : "descending";
  const key = (row) => {
    const cell = row.cells[header.cellIndex];
    const text = cell.textContent.replace(/(?<=\d),(?=\d{3})/g, "");
    const amount = parseFloat((cell.dataset.value ?? text).replace(/^(-?)inf/, "$1Infinity"));
    return header.classList.contains("n") ? (Number.isNaN(amount) ? null : amount) : text || null;
  };
  for (const body of table.tBodies) {
    const rows = [...body.rows].filter((row) => !row.querySelector("th"));
    body.append(...rows.sort((a, b) => compare(key(a), key(b), !rising)));
  }
  list(table.closest(".grid"));
}

// A long table holds each row that a sort or a listing could bring among the first.
function list(grid) {
  const choice = grid.querySelector("select");
  let room = Number(grid.querySelector("table").dataset.most);
  for (const row of grid.querySelectorAll("tr:has(td)")) {
    const fits = !choice?.value || row.cells[choice.dataset.column].textContent === choice.value;
    row.hidden = !fits || room-- <= 0;
  }
  const hint = grid.parentElement.querySelector(".caption .hint");
  if (hint) hint.hidden = room >= 0 && Boolean(choice?.value);
}

document.addEventListener("change", ({ target }) => target.matches(".listing select") && list(target.closest(".grid")));
// Opening a number keeps the filters in the address.
document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#number="]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const wanted = address();
  wanted.set("number", link.hash.slice("#number=".length));
  location.hash = wanted;
});
document.addEventListener("click", ({ target }) => target.matches("table:not(#rows) th button") && sort(target.parentElement));
let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("header details:not([open])")];
  for (const each of unfolded) each.open = true;
});
addEventListener("afterprint", () => {
  for (const each of unfolded) each.open = false;
});

unpack().then((unpacked) => {
  data = unpacked;
  $("#command").textContent = `studylock sql ${data.study}`;
  filters.onchange = ({ target }) => go({ [target.name]: target.value.trim() });
  filters.onsubmit = (event) => event.preventDefault();
  dialog.onclose = () => opened && !dialog.open && go({ page: address().get("page") });
  addEventListener("hashchange", () => show(true));
  show(true);
});
