// Sorts the tables of the model pages and the task pages, and searches the list of tasks.
// The state is in the URL's query: TABLE_ID=COLUMN or TABLE_ID=-COLUMN, from 1, and q=TEXT.
"use strict";

const tables = [...document.querySelectorAll("table.sortable")];
const search = document.getElementById("task-search");
const initialRows = new Map(
  tables.flatMap((table) => [...table.tBodies].map((body) => [body, [...body.rows]])),
);
const collator = new Intl.Collator("en", { numeric: true });

function getSortValue(cell) {
  if (cell?.dataset.value) return Number(cell.dataset.value);
  const text = cell?.textContent.trim() ?? "";
  return text === "–" || cell?.colSpan > 1 ? "" : text;
}

// Missing values come last in both directions.
function compareValues(first, second, direction) {
  if (first === "" || second === "") return (first === "") - (second === "");
  if (typeof first === "string") return direction * collator.compare(first, second);
  return direction * ((first > second) - (first < second));
}

function sortTable(table, order) {
  const headings = [...table.tHead.rows[0].cells];
  const index = Math.abs(order) - 1;
  for (const heading of headings) heading.removeAttribute("aria-sort");
  headings[index]?.setAttribute("aria-sort", order > 0 ? "ascending" : "descending");
  for (const body of table.tBodies) {
    const rows = initialRows.get(body).map((row) => [getSortValue(row.cells[index]), row]);
    rows.sort(([first], [second]) => compareValues(first, second, Math.sign(order)));
    body.append(...rows.map(([, row]) => row));
  }
  if (!headings[index]) return;
  for (let parent = table; (parent = parent.parentElement.closest("details")); ) parent.open = true;
}

function filterTasks(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  let matchCount = 0;
  for (const table of tables) {
    const rows = [...table.tBodies[0].rows];
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    const count = rows.filter((row) => !row.hidden).length;
    const details = table.closest("details");
    details.hidden = !count;
    details.open ||= words.length > 0;
    matchCount += count;
  }
  search.value = query;
  document.getElementById("task-count").value = words.length ? `Matching tasks: ${matchCount}` : "";
}

function applyState() {
  const parameters = new URLSearchParams(location.search);
  for (const table of tables) {
    const order = Number(parameters.get(table.id));
    if (order || table.querySelector("[aria-sort]")) sortTable(table, order);
  }
  if (search) filterTasks(parameters.get("q") ?? "");
}

function updateState(name, value, replacesEntry = false) {
  const url = new URL(location);
  url.searchParams.set(name, value);
  history[replacesEntry ? "replaceState" : "pushState"](null, "", url);
  applyState();
}

for (const table of tables) {
  for (const heading of table.tHead.rows[0].cells) {
    const label = heading.querySelector(".number") ?? heading;
    const button = document.createElement("button");
    button.append(...label.childNodes);
    label.append(button);
    button.addEventListener("click", () => {
      const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      updateState(table.id, direction * (heading.cellIndex + 1));
    });
  }
}
if (search) {
  search.parentElement.hidden = false;
  // One search is one history entry, and not one for each keystroke.
  search.addEventListener("input", () => {
    updateState("q", search.value, new URLSearchParams(location.search).has("q"));
  });
}
addEventListener("popstate", applyState);
applyState();
