// The frame of the page, and what the keyboard does.

/** The result that the panel shows. */
let chosen = null;

const VIEWS = [
  { key: "results", label: "Results" },
  run.summary?.baseline && { key: "changes", label: "Changes", count: run.summary.baseline.changes.length, draw: changesView },
  { key: "expected", label: "Expected failures", count: run.counts.XFAIL ?? 0, draw: expectationsView },
  run.summary?.coverage.length > 0 && { key: "coverage", label: "Coverage", draw: coverageView },
].filter(Boolean);

/** Shows the state with these changes. `gesture` is for `writeAddress`. */
function update(changes, gesture = null) {
  const isFirst = byId("results").hidden && byId("list").hidden;
  const changed = (key) => isFirst || (key in changes && changes[key] !== state[key]);
  const [view, filters, result] = [["view"], Object.keys(FILTERS), ["test", "on"]].map((keys) => keys.some(changed));
  Object.assign(state, changes);
  if (view) {
    drawView();
  }
  if (result) {
    chosen = run.tests.get(state.test)?.results.find(({ backend }) => backend.name === state.on) ?? null;
    showInPanel(chosen);
  }
  if (filters) {
    drawFilters();
    filterMatrix(state);
  }
  if (result) {
    layOutMatrix();
    revealChosen();
  }
  byId("absent").hidden = true;
  writeAddress(gesture);
}

function choose(result, gesture = null) {
  update({ test: result?.test.id ?? "", on: result?.backend.name ?? "" }, gesture);
}

function followAddress() {
  const { kept, absent } = withoutAbsentChoices(stateInAddress());
  update(kept, "arriving");
  fill(byId("absent"), element("b", "Note"), `The link filters by what this run does not have, so that is left out: ${absent.join(", ")}`);
  byId("absent").hidden = absent.length === 0;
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
  const absent = element("p.warning", { id: "absent", hidden: "" });
  fill(byId("notices"), faults.map(notice("bad", "Error")), summary?.gaps.map(notice("warning", "Note")), absent);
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

function makeControls() {
  const tab = ({ key, label, count }) =>
    element("button", { onclick: () => update({ view: key }) }, label, count !== undefined && element("span.soft", number(count)));
  fill(byId("views"), VIEWS.map(tab));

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
  } else if (key === "Escape" && chosen) {
    choose(null);
  } else if (target.matches("input, select")) {
    return;
  } else if (key === "/") {
    update({ view: "results", ...(isPageCovered() && { test: "", on: "" }) });
    byId("search").focus();
  } else if (key in steps && !byId("results").hidden && !isPageCovered() && !byId("panel").contains(target)) {
    step(...steps[key]);
  } else {
    return;
  }
  event.preventDefault();
}

drawHeader();
makeControls();
makeFilters();
followAddress();
new ResizeObserver(layOutMatrix).observe(byId("matrix"));
byId("matrix").onscroll = drawRows;
addEventListener("hashchange", () => isAddressCurrent() || followAddress());
NARROW.addEventListener("change", coverPage);
addEventListener("keydown", onKey);
