// Shows two submissions side by side. The scores and intervals are formatted when the site is built.
const form = document.querySelector("form");
const output = document.getElementById("comparison");
const submissions = new Map();

// Strings are appended as text nodes, so user text is never parsed as HTML.
function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

// For the skills of single tasks. Matches format_number in bench/reporting/formatting.py. toFixed
// alone would round the exact ties, which are the odd multiples of 1/8, away from zero.
function formatNumber(value) {
  const isExactTie = Math.abs(value * 8) % 2 === 1;
  const rounded = isExactTie ? Math.round(value * 50) / 50 : value;
  return rounded.toFixed(2).replace(/^-(?=0\.00$)/, "").replace("-", "−");
}

function createNumberCell([value = "–", interval = ""] = [], rank = null) {
  const lines = [interval, rank && `rank ${rank}`].filter(Boolean);
  return createElement("td", "number", value, ...lines.map((line) => createElement("small", "", line)));
}

function createTable(headings, rows) {
  const headingCells = headings.map((text, index) => createElement("th", 0 < index && index < 4 ? "number" : "", text));
  const head = createElement("thead", "", createElement("tr", "", ...headingCells));
  const bodyRows = rows.map(([label, ...cells]) => createElement("tr", "", createElement("td", "", label), ...cells));
  const region = createElement("div", "table", createElement("table", "", head, createElement("tbody", "", ...bodyRows)));
  return Object.assign(region, { tabIndex: 0 });
}

const createDetails = (summary, ...children) => createElement("details", "", createElement("summary", "", summary), ...children);

// `difference` is [text, interval text, sign or null], or undefined if the two are not comparable.
function createVerdictCell(a, b, difference, areBothComplete) {
  if (!difference) return createElement("td", "muted", areBothComplete ? "different data" : "incomplete");
  const sign = difference[2];
  if (sign) return createElement("td", "significant", `${(sign > 0 ? a : b).name} leads`);
  return createElement("td", "muted", sign === 0 ? "tie" : "too few units for an interval");
}

function createSection(a, b, leaderboardId) {
  const [dataA, dataB] = [a.leaderboards[leaderboardId], b.leaderboards[leaderboardId]];
  const columnRows = dataA.columns.map((columnA, index) => {
    const [columnB, difference] = [dataB.columns[index], new Map(Object.entries(columnA.differences)).get(b.slug)];
    const verdictCell = createVerdictCell(a, b, difference, columnA.skill.length && columnB.skill.length);
    const differenceCell = createNumberCell(difference);
    differenceCell.append(createElement("span", `inline-verdict ${verdictCell.className}`, verdictCell.textContent));
    return [
      columnA.title,
      createNumberCell(columnA.skill, columnA.rank),
      createNumberCell(columnB.skill, columnB.rank),
      differenceCell,
      verdictCell,
    ];
  });
  const taskRows = Object.keys(dataA.tasks)
    .filter((task) => task in dataB.tasks)
    .map((task) => [task, dataA.tasks[task], dataB.tasks[task]])
    .map(([task, first, second]) => [task, first, second, first === null || second === null ? undefined : first - second])
    .sort((first, second) => (second[3] ?? Infinity) - (first[3] ?? Infinity) || 0)
    .map(([task, ...values]) => [task, ...values.map((value) => createNumberCell([value === null ? "failed" : value === undefined ? value : formatNumber(value)]))]);
  const headings = [a.name, b.name, "Difference"];
  const secondaryTables = Object.keys({ ...dataA.tables, ...dataB.tables }).map((title) => {
    const columns = [dataA, dataB].map((data) => data.tables[title] ?? {});
    const rows = Object.keys(Object.assign({}, ...columns)).map((label) => [label, ...columns.map((scores) => createNumberCell(scores[label]))]);
    return createDetails(title, createTable([title, a.name, b.name], rows));
  });
  return createElement(
    "section",
    "",
    createElement("h2", "", dataA.title),
    ...[...dataA.caveats, ...dataB.caveats].map((caveat) => createElement("p", "notice", caveat)),
    createTable(["Skill", ...headings, "Verdict"], columnRows),
    ...secondaryTables,
    createDetails("Skill by task", createTable(["Task", ...headings], taskRows)),
  );
}

function showMessage(text) {
  output.replaceChildren(Object.assign(createElement("p", "notice", text), { role: "alert" }));
}

function renderComparison() {
  const [a, b] = [submissions.get(form.a.value), submissions.get(form.b.value)];
  if (!a || !b) return;
  if (a === b) return showMessage("Select two different submissions.");
  const ids = Object.keys(a.leaderboards).filter((id) => id in b.leaderboards);
  if (!ids.length) return showMessage(`${a.name} and ${b.name} share no leaderboard.`);
  ids.sort((first, second) => a.leaderboards[first].archived - a.leaderboards[second].archived);
  output.replaceChildren(...ids.map((id) => createSection(a, b, id)));
}

// The JSONP callback of compare/SLUG.js.
function receive(submission) {
  submissions.set(submission.slug, submission);
  renderComparison();
}

// A file that is truncated fires "load" without calling `receive`.
function loadSubmission(slug) {
  const script = Object.assign(document.createElement("script"), { src: `compare/${slug}.js` });
  script.onload = script.onerror = () => {
    const isSelected = [form.a.value, form.b.value].includes(slug);
    if (isSelected && !submissions.has(slug)) showMessage(`Cannot load compare/${slug}.js. Reload the page to try again.`);
  };
  document.head.append(script);
}

// `name` is a slug or a display name. An unescaped "+" in a query reads as a space.
function findOption(name) {
  const options = [...form.a.options];
  const normalizeName = (text) => text.toLowerCase().replaceAll("+", " ");
  return options.find((option) => option.value === name) ?? options.find((option) => normalizeName(option.text) === normalizeName(name));
}

function renderState() {
  const state = new URLSearchParams(location.search);
  const names = [state.get("a"), state.get("b")];
  const [first, second] = names.map((name) => (name ? findOption(name) : null));
  const findPartner = (option) => findOption(option.dataset.partner) ?? option;
  const unknownNames = names.filter((name) => name && !findOption(name));
  const a = first ?? (second ? findPartner(second) : findOption(form.dataset.default));
  const b = second ?? findPartner(a);
  form.a.value = first === undefined ? "" : a.value;
  form.b.value = second === undefined ? "" : b.value;
  if (unknownNames.length) return showMessage(`There is no submission named ${unknownNames.map((name) => `“${name}”`).join(" or ")}. Select one above.`);
  output.replaceChildren(createElement("p", "muted", "Loading…"));
  for (const slug of new Set([a.value, b.value])) if (!submissions.has(slug)) loadSubmission(slug);
  renderComparison();
}

if (form.a.options.length) {
  form.addEventListener("change", () => {
    history.pushState(null, "", `?${new URLSearchParams(new FormData(form))}`);
    renderState();
  });
  addEventListener("popstate", renderState);
  renderState();
}
