// The frame of the page, and its state, which lives in the address so that a link can share it.

const FILTERS = { search: "", backend: "", cause: "", verdicts: "" };
const DEFAULTS = { view: "results", ...FILTERS, test: "", on: "" };
const state = { ...DEFAULTS };
/** The result that the panel shows. */
let chosen = null;

const VIEWS = [
  { key: "results", label: "Results" },
  run.summary?.baseline && { key: "changes", label: "Changes", count: run.summary.baseline.changes.length, draw: changesView },
  { key: "expected", label: "Expected failures", count: run.counts.XFAIL ?? 0, draw: expectationsView },
  run.summary?.coverage.length > 0 && { key: "coverage", label: "Coverage", draw: coverageView },
].filter(Boolean);

function update(changes, isFirst = false) {
  const changed = (key) => isFirst || (key in changes && changes[key] !== state[key]);
  const [view, filters, result] = [["view"], Object.keys(FILTERS), ["test", "on"]].map((keys) => keys.some(changed));
  Object.assign(state, changes);
  if (result) {
    chosen = run.tests.get(state.test)?.results.find(({ backend }) => backend.name === state.on) ?? null;
    drawPanel(chosen);
  }
  if (view) {
    drawView();
  }
  if (filters) {
    drawFilters();
    filterMatrix(state);
  }
  if (result) {
    layOutMatrix();
    revealChosen();
  }
  const address = new URLSearchParams(Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key]));
  if (location.hash.slice(1) !== `${address}`) {
    location.replace(`#${address}`);
  }
}

function choose(result) {
  update({ test: result?.test.id ?? "", on: result?.backend.name ?? "" });
}

function stateInAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.entries(DEFAULTS).map(([key, value]) => [key, given.get(key) ?? value]));
}

function drawHeader() {
  const { summary, shard, counts } = run;
  const faults = summary?.faults ?? [`The run did not finish: these are ${number(run.results.length)} of its ${counted(run.planned, "result")}.`];
  const unexpected = Object.keys(counts).reduce((sum, verdict) => sum + (VERDICTS[verdict].unexpected ? counts[verdict] : 0), 0);
  const headline = unexpected ? counted(unexpected, "unexpected result") : faults.length ? "The run is incomplete" : "All as expected";
  document.querySelector("h1").textContent = headline;
  document.title = `${headline} · crosslit`;
  byId("title").classList.toggle("bad", unexpected + faults.length > 0);
  const totals = [
    `crosslit ${run.version}`,
    shard && `shard ${shard.index} of ${shard.count}`,
    `${counted(run.results.length, "result")} of ${counted(run.rows.length, "test")} on ${counted(run.columns.length, "backend")}`,
    summary?.not_run && `${number(summary.not_run)} not run`,
    summary && duration(summary.seconds),
  ];
  byId("totals").textContent = totals.filter(Boolean).join(" · ");
  const notice = (tone, title) => (message) => element(`p.${tone}`, element("b", title), message);
  fill(byId("notices"), faults.map(notice("bad", "Error")), summary?.gaps.map(notice("warning", "Note")));
}

function drawView() {
  const view = VIEWS.find(({ key }) => key === state.view) ?? VIEWS[0];
  for (const [at, button] of [...byId("views").children].entries()) {
    button.setAttribute("aria-current", VIEWS[at] === view);
  }
  byId("results").hidden = Boolean(view.draw);
  byId("list").hidden = !view.draw;
  fill(byId("list"), view.draw?.());
}

function drawFilters() {
  for (const key of ["search", "backend", "cause"]) {
    if (byId(key).value !== state[key]) {
      byId(key).value = state[key];
    }
  }
  for (const button of byId("verdicts").children) {
    button.setAttribute("aria-pressed", state.verdicts.split(",").includes(button.value));
  }
}

function makeControls() {
  const tab = ({ key, label, count }) =>
    element("button", { onclick: () => update({ view: key }) }, label, count !== undefined && element("span.soft", number(count)));
  fill(byId("views"), VIEWS.map(tab));

  const options = (all, values) => [element("option", { value: "" }, all), [...new Set(values)].map((value) => element("option", { value }, value))];
  fill(byId("backend"), options("All backends", run.columns.flatMap(({ family, name }) => [family, name])));
  const causes = new Set();
  for (const { details } of run.results) {
    details.failures.forEach(([stage]) => causes.add(stage));
    causes.add(details.finding);
  }
  fill(byId("cause"), options("All causes", [...causes].filter(Boolean).map(text).sort()));
  for (const key of ["search", "backend", "cause"]) {
    byId(key).oninput = ({ target }) => update({ [key]: target.value });
  }

  const toggle = (verdict) => {
    const wanted = new Set(state.verdicts.split(",").filter(Boolean));
    wanted.delete(verdict) || wanted.add(verdict);
    update({ verdicts: [...wanted].join(",") });
  };
  const chip = (verdict) =>
    element(`button.badge.${verdict}`, { value: verdict, onclick: () => toggle(verdict) }, glyph(verdict), verdict, element("span.soft", number(run.counts[verdict])));
  fill(byId("verdicts"), Object.keys(VERDICTS).filter((verdict) => run.counts[verdict]).map(chip));

  byId("theme").onclick = () => {
    const { style } = document.documentElement;
    const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
  };
}

function onKey(event) {
  const { key, target } = event;
  const steps = { ArrowDown: [1, 0], ArrowUp: [-1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
  if (event.ctrlKey || event.metaKey || event.altKey) {
    return;
  }
  if (target === byId("search") && ["ArrowDown", "Enter"].includes(key)) {
    byId("matrix").focus();
    step(1, 0);
  } else if (target.matches("input, select")) {
    return;
  } else if (key === "Escape") {
    choose(null);
  } else if (key === "/") {
    update({ view: "results" });
    byId("search").focus();
  } else if (key in steps && !byId("results").hidden && !byId("panel").contains(target)) {
    step(...steps[key]);
  } else {
    return;
  }
  event.preventDefault();
}

drawHeader();
makeControls();
update(stateInAddress(), true);
new ResizeObserver(layOutMatrix).observe(byId("matrix"));
byId("matrix").onscroll = drawRows;
addEventListener("hashchange", () => update(stateInAddress()));
addEventListener("keydown", onKey);
