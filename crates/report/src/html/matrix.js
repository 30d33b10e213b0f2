// Tests by backend. Only the rows in view exist as elements, so any number of them opens at once.

const ROW_HEIGHT = 28;
const SPARE_ROWS = 8;
/** A column has room for a stage's name, or only for a glyph. */
const COLUMN_WIDTHS = { least: 92, most: 132, compact: 28 };
const GIST_WIDTH = 200;
const NAME_WIDTHS = { least: 230, most: 480 };

/** What the filters leave. An item is a test, or the heading of a section. */
const matrix = { items: [], columns: [], matches: () => true };

/** A test stays if any of its results passes, and keeps the others: they are what to compare with. */
function filterMatrix(state) {
  const matches = filterOf(state);
  const counts = run.columns.map(() => null);
  const items = [];
  let heading = null;
  for (const test of run.rows) {
    if (!test.results.some(matches)) {
      continue;
    }
    if (heading?.section !== test.section) {
      heading = { section: test.section, tests: 0 };
      items.push(heading);
    }
    heading.tests += 1;
    items.push(test);
    for (const { backend, verdict } of test.results) {
      const own = (counts[backend.index] ??= {});
      own[verdict] = (own[verdict] ?? 0) + 1;
    }
  }
  const isShown = ({ index, name, family }) => counts[index] && (!state.backend || [name, family].includes(state.backend));
  Object.assign(matrix, { items, matches, counts, columns: run.columns.filter(isShown) });
  byId("matrix").scrollTop = 0;
  layOutMatrix();
}

function layOutMatrix() {
  const [grid, { items, columns }] = [byId("matrix"), matrix];
  const clamp = (value, { least, most }) => Math.floor(Math.max(least, Math.min(most, value)));
  const longest = items.reduce((most, item) => Math.max(most, item.name?.length ?? 0), 0);
  const wanted = clamp(longest * 7.4 + 40, NAME_WIDTHS);
  const room = grid.clientWidth - 20;
  const isCompact = columns.length * COLUMN_WIDTHS.least + Math.min(wanted, 300) > room && columns.length > 2;
  const slant = Math.min(180, 6.4 * Math.max(0, ...columns.map(({ name }) => name.length)));
  const margin = isCompact ? Math.round(slant * 0.64) : 20;
  const column = isCompact ? COLUMN_WIDTHS.compact : clamp((room - wanted) / columns.length, COLUMN_WIDTHS);
  const name = clamp(grid.clientWidth - margin - column * columns.length, { ...NAME_WIDTHS, most: wanted });
  matrix.sizes = { column, name, margin, row: ROW_HEIGHT, slant: Math.round(slant * 0.77) + 10 };
  for (const [key, size] of Object.entries(matrix.sizes)) {
    grid.style.setProperty(`--${key}`, `${size}px`);
  }
  grid.style.setProperty("--count", columns.length);
  grid.classList.toggle("compact", isCompact);
  grid.classList.toggle("roomy", grid.clientWidth - name - column * columns.length > GIST_WIDTH);
  grid.setAttribute("aria-rowcount", items.length + 1);
  byId("rows").style.height = `${items.length * ROW_HEIGHT}px`;

  const tests = items.reduce((sum, item) => sum + (item.tests ?? 0), 0);
  const total = tests < run.rows.length ? `${number(tests)} of ${counted(run.rows.length, "test")}` : counted(tests, "test");
  const families = [...Map.groupBy(columns, ({ family }) => family)].map(([family, own]) =>
    element("div.family", element("b", { title: family }, family), element("div", own.map(columnHead))),
  );
  fill(byId("columns"), element("div.name", { role: "columnheader" }, total), families);
  drawRows();
}

function columnHead({ name, family, device, index }) {
  const parts = Object.keys(VERDICTS).map((verdict) => [verdict, matrix.counts[index][verdict] ?? 0]);
  const figures = parts.filter(([, count]) => count).map(([verdict, count]) => `${number(count)} ${verdict}`);
  const label = element("span", element("b", family, device && "/"), device || "\u00a0");
  return element("div.column", { role: "columnheader", title: `${name}: ${figures.join(", ")}` }, label, bar(parts));
}

function drawRows() {
  const [grid, { items }] = [byId("matrix"), matrix];
  const first = Math.max(0, Math.floor(grid.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
  const shown = items.slice(first, first + Math.ceil(grid.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);
  const rows = shown.map((item, offset) => {
    const row = item.results ? testRow(item) : headingRow(item);
    row.style.top = `${(first + offset) * ROW_HEIGHT}px`;
    row.setAttribute("role", "row");
    row.setAttribute("aria-rowindex", first + offset + 2);
    return row;
  });
  fill(byId("rows"), rows, items.length === 0 && element("p.empty", "No result matches."));
  if (byId("chosen")) {
    grid.setAttribute("aria-activedescendant", "chosen");
  } else {
    grid.removeAttribute("aria-activedescendant");
  }
}

function headingRow({ section, tests }) {
  const label = element("div.name", { role: "rowheader" }, SECTIONS[section], element("span.soft", number(tests)));
  return element("div.heading", label);
}

/** A test's results in the columns that are shown. */
const cellsOf = (test) => matrix.columns.map((column) => test.results.find(({ backend }) => backend === column));

/** The result of a test that the reader most likely wants. */
function foremost(test) {
  const rank = (result) => Object.keys(VERDICTS).indexOf(result.verdict);
  return cellsOf(test).filter((result) => result && matrix.matches(result)).sort((a, b) => rank(a) - rank(b))[0];
}

function testRow(test) {
  const cut = test.name.lastIndexOf("/") + 1;
  const name = element(
    "div.name",
    { role: "rowheader", title: test.name, onclick: () => choose(foremost(test)) },
    element("span.path", element("bdo", { dir: "ltr" }, element("span.soft", test.name.slice(0, cut)), test.name.slice(cut))),
  );
  const result = foremost(test);
  const gist = result && element("div.gist", { role: "gridcell", onclick: () => choose(result) }, element("span", text(result.details.gist)));
  return element(`div.row.${chosen?.test === test ? "chosen" : ""}`, name, cellsOf(test).map(cell), gist);
}

function cell(result, at) {
  const slot = `div.slot.${matrix.columns[at - 1]?.family === matrix.columns[at].family ? "" : "first"}`;
  if (!result) {
    return element(slot, { role: "gridcell" });
  }
  const [{ verdict, backend }, causes] = [result, causesOf(result)];
  const title = `${backend.name}: ${verdict}${causes.length ? ` at ${causes.join(", ")}` : ""}`;
  const labels = { PASS: "", UNSUPPORTED: "", FLAKYPASS: "flaky", FAIL: null, XFAIL: null };
  const label = verdict in labels ? (labels[verdict] ?? mainCauseOf(result)) : verdict.toLowerCase();
  const attributes = { role: "gridcell", title, "aria-label": title, onclick: () => choose(result) };
  const selection = result === chosen && { id: "chosen", "aria-selected": true };
  return element(slot, { ...attributes, ...selection }, badge(verdict, label));
}

/** Chooses the next result along a row or a column. */
function step(down, across) {
  const { items } = matrix;
  if (across && chosen) {
    const cells = cellsOf(chosen.test).filter(Boolean);
    return choose(cells[cells.indexOf(chosen) + across] ?? chosen, "stepping");
  }
  const direction = chosen ? down : 1;
  let at = items.indexOf(chosen?.test) + direction;
  while (items[at] && !items[at].results) {
    at += direction;
  }
  if (items[at]) {
    const same = items[at].results.find(({ backend }) => backend === chosen?.backend);
    choose(same && matrix.matches(same) ? same : foremost(items[at]), "stepping");
  }
}

function revealChosen() {
  const [grid, at] = [byId("matrix"), matrix.items.indexOf(chosen?.test)];
  if (at >= 0) {
    const height = grid.clientHeight - byId("columns").offsetHeight;
    const near = Math.min((at - 1) * ROW_HEIGHT, Math.max(grid.scrollTop, (at + 2) * ROW_HEIGHT - height));
    const isFar = Math.abs(near - grid.scrollTop) > 3 * ROW_HEIGHT;
    grid.scrollTop = isFar ? (at - Math.floor(height / ROW_HEIGHT / 2)) * ROW_HEIGHT : near;
    const left = matrix.columns.indexOf(chosen.backend) * matrix.sizes.column;
    const width = grid.clientWidth - matrix.sizes.name;
    grid.scrollLeft = Math.min(left, Math.max(grid.scrollLeft, left + matrix.sizes.column + 8 - width));
  }
  drawRows();
}

