"use strict";
// Users' text reaches the page only through textContent.
const data = JSON.parse(document.getElementById("report-data").textContent);
const $ = (selector) => document.querySelector(selector);
const PAGE = 25;
const count = (number) => number.toLocaleString("en");
const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const spaced = (text) => text?.replaceAll("_", " ");

function add(parent, tag, text) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text ?? "";
  return element;
}

const decisions = data.conditions.flatMap((condition, index) => {
  const { dataset, model, representation, labels } = condition;
  condition.name = representation === "native" ? model : `${model}/${representation}`;
  return condition.rows.map(([unit, subject, truth, choice, confidence, problem, valid, benchmark, run]) => ({
    index, dataset, unit, confidence, problem, valid, benchmark, run,
    model: condition.name,
    subject: subject ?? unit,
    truth: labels[truth],
    choice: labels[choice],
    correct: Number(truth === choice),
  }));
});

const filters = $("#filters");
let selection = null;
let page = 0;

function within({ conditions, benchmark, valid, subject, run, slice }) {
  const members = slice !== undefined && new Set(data.slices[slice]);
  const key = (row) => `${row.run} ${row.unit}`;
  const invalid = new Set(decisions.filter((row) => conditions.includes(row.index) && !row.valid).map(key));
  return (row) => conditions.includes(row.index) && (row.benchmark || !benchmark)
    && !(valid && invalid.has(key(row))) && (!subject || row.subject === subject)
    && (!run || row.run === run) && (!members || members.has(row.unit));
}

function query(wanted) {
  const tests = wanted.flatMap(([name, value]) => {
    if (name === "correct") return `${value === "1" ? "" : "NOT "}correct`;
    if (name === "valid") return `${value === "1" ? "" : "NOT "}probabilities_valid`;
    if (name === "subject" && /^#\d+$/.test(value)) {
      return `(dataset, subject::TEXT) IN (SELECT (dataset, id) FROM ids WHERE role = 'subject' AND number = ${value.slice(1)})`;
    }
    if (name !== "model") return `${name} = ${quoted(value)}`;
    const [model, representation = "native"] = value.split("/");
    return [`model = ${quoted(model)}`, `representation = ${quoted(representation)}`];
  });
  if (selection && !tests.length) return selection.sql;
  return `SELECT * FROM ${selection ? `(${selection.sql})` : "decisions"}${tests.length ? " WHERE " : ""}${tests.join(" AND ")}`;
}

function browse() {
  const wanted = [...new FormData(filters)].filter(([, value]) => value !== "");
  const parts = selection?.selections.map(within);
  const rows = decisions.filter((row) => (!parts || parts.some((part) => part(row)))
    && wanted.every(([name, value]) => String(row[name]) === value));
  const body = $("#rows tbody");
  body.replaceChildren();
  for (const row of rows.slice(page * PAGE, (page + 1) * PAGE)) {
    const line = add(body, "tr");
    for (const text of [row.dataset, row.run ? `${row.model}, run ${row.run}` : row.model, row.unit, row.subject, row.truth, row.choice ?? "(no answer)", row.correct ? "yes" : "no"]) add(line, "td", text);
    add(line, "td", row.confidence?.toFixed(4)).className = "n";
    add(line, "td", row.problem ?? (row.valid ? "valid" : ""));
  }
  const total = data.conditions.reduce((sum, each) => sum + each.total, 0);
  const whole = data.conditions.every((each) => each.benchmark <= each.rows.length);
  const held = total === decisions.length ? `This page holds all ${count(total)} decisions.`
    : `This page holds a sample of ${count(decisions.length)} of the ${count(total)} decisions, picked by a hash of the unit${whole ? ", with the whole benchmark" : ""}.`;
  const shown = rows.length ? `${count(page * PAGE + 1)} to ${count(Math.min((page + 1) * PAGE, rows.length))} of ` : "";
  $("#found").textContent = `${shown}${count(rows.length)} matching. ${held}`;
  $("#previous").disabled = page === 0;
  $("#next").disabled = (page + 1) * PAGE >= rows.length;
  $("#query").textContent = query(wanted);
}

function select(chosen, name) {
  selection = chosen;
  page = 0;
  filters.reset();
  $("#selection").hidden = !chosen;
  $("#selection span").textContent = `The decisions behind ${name}.`;
  browse();
}

function open(number) {
  const lineage = data.lineages[number.lineage];
  const pairs = (object, joint) => Object.entries(object).map((pair) => pair.join(joint));
  const claims = number.claims?.map(([id, printed, verdict, detail]) =>
    `${id}: printed as ${printed}; ${spaced(verdict) ?? "no verdict"}${detail ? ` (${detail})` : ""}`);
  const facts = {
    Value: number.value ?? "undefined",
    n: number.n && count(number.n),
    Status: [data.simulated && "simulated", spaced(number.status)].filter(Boolean).join(", "),
    Interval: number.interval && `It ${number.interval}.`,
    Claim: claims?.join("\n") ?? "No claim prints this number.",
    Formula: lineage.formula,
    Conventions: pairs(lineage.conventions, ": ").join(", "),
    Protocol: lineage.version,
    Evidence: pairs(lineage.hashes, ": ").join("\n"),
  };
  const list = $("#number dl");
  list.replaceChildren();
  for (const [name, value] of Object.entries(facts).filter(([, value]) => value)) {
    add(list, "dt", name);
    add(list, "dd", value);
  }
  add(list, "dt", "SQL");
  add(add(list, "dd"), "pre", number.sql ?? lineage.sql);
  $("#number-name").textContent = number.name;
  $("#show-rows").hidden = !lineage.selections.length;
  $("#show-rows").onclick = () => {
    select(lineage, number.name);
    setTimeout(() => $("#decisions").scrollIntoView()); // after the dialog gives the focus back
  };
  $("#number").showModal();
}

const choices = {
  dataset: data.conditions.map((each) => each.dataset),
  model: data.conditions.map((each) => each.name),
  truth: data.conditions.flatMap((each) => each.labels),
};
for (const [name, values] of Object.entries(choices)) {
  for (const value of new Set(values)) add(filters.elements[name], "option", value).value = value;
}
filters.oninput = () => { page = 0; browse(); };
filters.onsubmit = (event) => event.preventDefault();
$("#previous").onclick = () => { page -= 1; browse(); };
$("#next").onclick = () => { page += 1; browse(); };
$("#clear").onclick = () => select(null);
$("#command").textContent = `studylock sql ${data.study}`;
document.addEventListener("click", ({ target }) => {
  if (target.dataset?.number) open(data.numbers[target.dataset.number]);
});
browse();
