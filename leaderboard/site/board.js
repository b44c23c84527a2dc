// Selects a leaderboard, and sorts, filters and searches it. The state is kept in the URL query.
const form = document.querySelector(".filters");
const leaderboards = [...document.querySelectorAll(".leaderboard")];
const tabs = [...document.querySelectorAll("[data-leaderboard]")];
const listRows = (parent) => [...parent.querySelectorAll("tr[data-name]")];
const getState = () => new URLSearchParams(location.search);
const findLeaderboard = (id) => leaderboards.find((leaderboard) => leaderboard.id === id);
const normalizeText = (text) => text.toLowerCase().replace(/[-_]/g, "");
listRows(document).forEach((row, index) => (row.initialIndex = index));

// Returns the query of the current state with `parameters` replaced. A falsy value is removed.
function buildQuery(parameters) {
  const state = getState();
  for (const [key, values] of Object.entries(parameters)) {
    state.delete(key);
    [values].flat().filter(Boolean).forEach((value) => state.append(key, value));
  }
  return `?${state}`;
}

function matchesFilters(row, state) {
  const { name, search = "", types = "", filters = "" } = row.dataset;
  const text = normalizeText(`${name} ${search}`);
  return (
    normalizeText(state.get("q") ?? "").split(/\s+/).every((word) => text.includes(word)) &&
    state.getAll("type").every((type) => types.split(" ").includes(type)) &&
    state.getAll("only").every((filter) => filters.split(" ").includes(filter))
  );
}

// Returns the visible entries by slug, and the base model's slug for each one that is nested.
// A commitment is nested only under a base model that matches the filters too.
function selectEntries(rows, state) {
  const matchingRows = rows.filter((row) => matchesFilters(row, state));
  const slugs = new Set(matchingRows.map((row) => row.dataset.entry));
  const nestedRows = state.has("flat") ? [] : matchingRows.filter((row) => slugs.has(row.dataset.base));
  const bases = new Map(nestedRows.map((row) => [row.dataset.entry, row.dataset.base]));
  const isFolded = (slug) => bases.has(slug) && !state.getAll("open").includes(bases.get(slug));
  const visibleRows = matchingRows.filter((row) => !isFolded(row.dataset.entry));
  const names = new Map(visibleRows.map((row) => [row.dataset.entry, row.dataset.name]));
  return { names, bases, foldedCount: matchingRows.length - visibleRows.length };
}

// A table without the column `sortKey` is sorted by rank. Nested rows follow their base model.
function sortRows(table, sortKey, isReversed, bases) {
  const headings = [...table.querySelectorAll("[data-sort]")];
  const keyIndex = headings.findIndex((heading) => heading.dataset.sort === (sortKey ?? "rank"));
  const column = Math.max(0, keyIndex);
  const sign = "ascending" in headings[column].dataset !== (isReversed && keyIndex >= 0) ? 1 : -1;
  headings.forEach((heading) => heading.removeAttribute("aria-sort"));
  headings[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const getValue = (row) => parseFloat(row.cells[column].dataset.value);
  const compareRows = (a, b) =>
    sortKey === "model"
      ? sign * a.dataset.name.localeCompare(b.dataset.name)
      : isNaN(getValue(a)) - isNaN(getValue(b)) || sign * (getValue(a) - getValue(b)) || a.initialIndex - b.initialIndex;
  for (const body of table.tBodies) {
    const rows = listRows(body).sort(compareRows);
    const listNested = (base) => rows.filter((row) => bases.get(row.dataset.entry) === base?.dataset.entry);
    body.append(...listNested(undefined).flatMap((row) => [row, ...listNested(row)]));
    rows.forEach((row) => row.classList.toggle("nested", bases.has(row.dataset.entry)));
  }
}

// Shows the visible entry with the highest skill, and the visible entries that it ties with.
function renderCard(card, names) {
  const candidates = [...card.querySelectorAll("[data-candidate]")];
  const [leader, runnerUp] = candidates.filter((candidate) => names.has(candidate.dataset.candidate));
  candidates.forEach((candidate) => (candidate.hidden = candidate !== leader));
  const ties = leader?.dataset.ties?.split(" ").filter((slug) => names.has(slug)).map((slug) => names.get(slug));
  let text = "ahead of the others shown";
  if (!leader) text = "no ranked entry matches";
  else if (!runnerUp) text = "the only ranked entry shown";
  else if (!ties) text = "too few units for an interval";
  else if (ties.length) text = `tied with ${ties.slice(0, 2).join(", ")}${ties[2] ? ` and ${ties.length - 2} more` : ""}`;
  card.querySelector(".ties").textContent = text;
}

function renderControls(selected, state) {
  for (const tab of tabs) {
    const isSelected = tab.dataset.leaderboard === selected.id;
    tab.href = buildQuery({ board: tab.dataset.leaderboard });
    tab.ariaCurrent = isSelected ? "page" : null;
    if (isSelected && tab.closest("details")) tab.closest("details").open = true;
  }
  if (!selected.contains(form)) selected.querySelector(".filter-slot").append(form);
  if (form.q.value !== (state.get("q") ?? "")) form.q.value = state.get("q") ?? "";
  form.type.forEach((radio) => (radio.checked = radio.value === (state.get("type") ?? "")));
  form.only.forEach((checkbox) => (checkbox.checked = state.getAll("only").includes(checkbox.value)));
  form.flat.checked = state.has("flat");
}

function renderState() {
  // A link to #ID selects that leaderboard. Other fragments, such as #main, leave the selection.
  const linked = findLeaderboard(location.hash.slice(1));
  if (linked) history.replaceState(null, "", buildQuery({ board: linked.id }));
  const state = getState();
  const selected = findLeaderboard(state.get("board")) ?? leaderboards[0];
  const notice = document.querySelector(".unknown-leaderboard");
  notice.hidden = !state.has("board") || selected.id === state.get("board");
  leaderboards.forEach((leaderboard) => leaderboard.classList.toggle("selected", leaderboard === selected));
  renderControls(selected, state);

  const rows = listRows(selected.querySelector("table"));
  const { names, bases, foldedCount } = selectEntries(rows, state);
  for (const element of selected.querySelectorAll("[data-entry]")) element.toggleAttribute("hidden", !names.has(element.dataset.entry));
  for (const body of selected.querySelectorAll("tbody")) body.hidden = listRows(body).every((row) => row.hidden);
  for (const button of selected.querySelectorAll(".fold")) {
    const slug = button.closest("tr").dataset.entry;
    button.hidden = ![...bases.values()].includes(slug);
    button.ariaExpanded = state.getAll("open").includes(slug);
  }
  for (const card of selected.querySelectorAll(".spectrum li")) renderCard(card, names);
  for (const table of selected.querySelectorAll("table")) sortRows(table, state.get("sort"), state.has("reverse"), bases);
  form.querySelector("output").value = `${names.size} of ${rows.length} submissions${foldedCount ? `, ${foldedCount} folded` : ""}`;
}

// The keystrokes of one search share one history entry.
function updateState(parameters, isSearch = false) {
  const method = isSearch && history.state?.isSearch ? "replaceState" : "pushState";
  history[method]({ isSearch }, "", buildQuery(parameters));
  renderState();
}

if (leaderboards.length) {
  form.hidden = false;
  document.body.classList.add("scripted");
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    updateState({ [target.name]: new FormData(form).getAll(target.name) }, target === form.q);
  });
  for (const tab of tabs) {
    tab.addEventListener("click", (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      updateState({ board: tab.dataset.leaderboard });
    });
  }
  for (const heading of document.querySelectorAll("[data-sort]")) {
    heading.addEventListener("click", () => {
      const shouldReverse = (getState().get("sort") ?? "rank") === heading.dataset.sort && !getState().has("reverse");
      updateState({ sort: heading.dataset.sort, reverse: shouldReverse && "1" });
    });
  }
  for (const button of document.querySelectorAll(".fold")) {
    button.addEventListener("click", () => {
      const [slug, openSlugs] = [button.closest("tr").dataset.entry, new Set(getState().getAll("open"))];
      if (!openSlugs.delete(slug)) openSlugs.add(slug);
      updateState({ open: [...openSlugs] });
      button.focus(); // sorting has reinserted its row
    });
  }
  addEventListener("popstate", renderState);
  renderState();
}
