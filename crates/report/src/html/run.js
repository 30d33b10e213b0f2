// The run, read from the records that mod.rs describes.

/** In the order of their colours in a bar. Each has a glyph, so that none is told by colour alone. */
const VERDICTS = {
  FAIL: { unexpected: true, fails: true, glyph: "M3 3l6 6M9 3l-6 6" },
  TIMEOUT: { unexpected: true, fails: true, glyph: "M3 1.5h6L3 10.5h6z" },
  UNRESOLVED: { unexpected: true, fails: true, glyph: "M3.8 4a2.2 2.2 0 1 1 3.2 2q-1 .5-1 1.4M6 10.3v.1" },
  XPASS: { unexpected: true, glyph: "M6 10V2M2.5 5.5L6 2l3.5 3.5" },
  XFAIL: { fails: true, glyph: "M3.5 3.5l5 5M8.5 3.5l-5 5" },
  FLAKYPASS: { glyph: "M1.5 7q2.25-4.5 4.5-1t4.5-1" },
  PASS: { glyph: "M2.5 6.5L5 9l4.5-6" },
  UNSUPPORTED: { glyph: "M3.5 6h5" },
};

/** The parts of the matrix, from the top. */
const SECTIONS = ["Backends disagree", "Unexpected on every backend", "Backends disagree, as expected", "As expected"];

const NO_DETAILS = { failures: [] };

const byText = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

function readRun(records) {
  const run = { texts: [""], results: [], tests: new Map(), backends: new Map(), counts: {} };
  const { texts } = run;
  for (const record of records) {
    if (typeof record === "string") {
      texts.push(record);
    } else if (Array.isArray(record)) {
      const [name, id, backend, verdict, milliseconds, ran, details] = record;
      const result = {
        backend: backendNamed(run, texts[backend]),
        verdict: texts[verdict],
        milliseconds,
        ran,
        details: details ?? NO_DETAILS,
        test: null,
      };
      result.test = testFor(run, texts[name], texts[id] || texts[name], result.backend);
      result.test.results.push(result);
      run.results.push(result);
      run.counts[result.verdict] = (run.counts[result.verdict] ?? 0) + 1;
    } else {
      Object.assign(run, record);
    }
  }
  const rank = ({ device }) => (device === "" ? 0 : device === "reference" ? 1 : 2);
  run.columns = [...run.backends.values()].sort(
    (a, b) => byText(a.family, b.family) || rank(a) - rank(b) || byText(a.name, b.name),
  );
  run.columns.forEach((backend, index) => (backend.index = index));
  run.rows = [...run.tests.values()];
  for (const test of run.rows) {
    test.section = sectionOf(test.results);
  }
  run.rows.sort((a, b) => a.section - b.section || byText(a.name, b.name));
  return run;
}

function backendNamed(run, name) {
  if (!run.backends.has(name)) {
    const [family, ...device] = name.split("/");
    run.backends.set(name, { name, family, device: device.join("/"), index: 0 });
  }
  return run.backends.get(name);
}

/** A second result for one test and backend gets a row of its own, so that none is hidden. */
function testFor(run, name, id, backend) {
  let test = run.tests.get(id);
  if (test?.results.some((result) => result.backend === backend)) {
    [id, test] = [`${id} (${run.results.length})`, undefined];
  }
  if (!test) {
    test = { name, id, results: [], section: 0 };
    run.tests.set(id, test);
  }
  return test;
}

/** What happened, whatever was expected. */
function outcomeOf({ verdict, details }) {
  return VERDICTS[verdict].fails ? `${details.failures.map(([stage]) => stage)} ${details.finding}` : "";
}

function sectionOf(results) {
  const ran = results.length > 1 ? results.filter(({ verdict }) => verdict !== "UNSUPPORTED") : results;
  const differs = ran.some((result) => outcomeOf(result) !== outcomeOf(ran[0]));
  const unexpected = ran.filter(({ verdict }) => VERDICTS[verdict].unexpected).length;
  if (unexpected === 0) {
    return differs ? 2 : 3;
  }
  return differs || unexpected < ran.length ? 0 : 1;
}

const run = readRun(JSON.parse(document.getElementById("records").textContent));
document.getElementById("records").remove();

/** The text that a record names. */
const text = (place) => run.texts[place ?? 0];

/** The stages at which a result failed, then its finding. */
function causesOf({ details }) {
  const places = [...details.failures.map(([stage]) => stage), details.finding];
  return [...new Set(places)].filter(Boolean).map(text);
}

const wasExpected = ([, , , , expected]) => expected;

/** The one cause that a cell has room for. What was not expected comes before what was. */
function mainCauseOf({ details: { failures, finding } }) {
  const unexpected = failures.find((failure) => !wasExpected(failure));
  if (unexpected && failures.some(wasExpected)) {
    const [stage, , , ownFinding] = unexpected;
    return text(ownFinding || stage);
  }
  return text(finding || failures[0]?.[0]);
}

