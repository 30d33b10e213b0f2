// The views beside the matrix: changes since a baseline, expected failures, and coverage.

/** A disclosure whose content is made when it is first opened. */
function group(summary, content, isOpen = false) {
  const details = element("details", element("summary", summary));
  details.ontoggle = () => details.open && details.childElementCount === 1 && details.append(content());
  details.open = isOpen;
  return details;
}

function entry(result, name, backend, ...rest) {
  const content = [element("span.grow", name), element("span.soft", backend), rest];
  return result ? element("button.entry", { onclick: () => choose(result) }, content) : element("div.entry", content);
}

function standing({ verdict, stages, finding }) {
  return `${verdict}${stages.length ? ` at ${stages.join(", ")}` : ""}${finding ? ` (${finding})` : ""}`;
}

function changesView() {
  const { file, changes } = run.summary.baseline;
  const line = ({ test, id, backend, before, now }) => {
    const result = run.tests.get(id)?.results.find((each) => each.backend.name === backend);
    const [was, is] = [before, now].map((each) => each && badge(each.verdict, standing(each)));
    return entry(result, test, backend, was, was && is && "→", is);
  };
  const groups = [...Map.groupBy(changes, ({ kind }) => kind)].map(([kind, own], at) => {
    const summary = [element("b.grow", kind[0].toUpperCase() + kind.slice(1)), element("span.soft", counted(own.length, "result"))];
    return group(summary, () => paged(element("div"), own, line), at < 2);
  });
  return [element("h2", `Changes since ${file}`), groups, changes.length === 0 && element("p.empty", "Nothing has changed.")];
}

const isUnexpected = ({ verdict }) => Boolean(VERDICTS[verdict].unexpected);

/** The results that a rule or a directive expects to fail, by reason. The stale reasons come first. */
function expectations() {
  const isExpected = ({ verdict, details }) => ["XFAIL", "XPASS"].includes(verdict) || details.reason;
  const key = ({ details }) => `${details.reason} ${details.link} ${details.rule}`;
  const groups = [...Map.groupBy(run.results.filter(isExpected), key).values()];
  const ranked = groups.map((results) => ({ results, isStale: results.some(isUnexpected) }));
  return ranked.sort((a, b) => b.isStale - a.isStale || b.results.length - a.results.length);
}

function expectationsView() {
  const line = (result) =>
    entry(result, result.test.name, result.backend.name, badge(result.verdict, [result.verdict, ...causesOf(result)].join(" · ")));
  const draw = ({ results }, isFirst) => {
    const { reason, link: address, rule } = results[0].details;
    const counts = [...Map.groupBy(results, ({ verdict }) => verdict)];
    const summary = [
      element(
        "div.grow",
        element("b", text(reason) || "No reason is given"),
        element("div.soft", text(rule), rule && address && " · ", address && link(text(address))),
      ),
      counts.map(([verdict, own]) => badge(verdict, `${number(own.length)} ${verdict}`)),
    ];
    const sorted = () => results.toSorted((a, b) => isUnexpected(b) - isUnexpected(a) || a.test.section - b.test.section || byText(a.test.name, b.test.name));
    return group(summary, () => paged(element("div"), sorted(), line), isFirst && results.length <= 12);
  };
  const all = expectations();
  const isExcluded = ({ results }) => results.every(({ verdict }) => verdict === "UNSUPPORTED");
  const [failing, excluded] = [all.filter((each) => !isExcluded(each)), all.filter(isExcluded)];
  const list = (groups) => paged(element("div.stack"), groups, (each) => draw(each, each === failing[0]));
  return [
    element("h2", "What is expected to fail, and why"),
    failing.length > 0 ? list(failing) : element("p.soft", "Nothing is."),
    excluded.length > 0 && [element("h2", "What is not run, and why"), list(excluded)],
  ];
}

const REACHES = {
  executed: { tone: "good", glyph: "PASS", words: "executed by a passing test" },
  covered: { tone: "warning", glyph: "FLAKYPASS", words: "in a module, not executed" },
  absent: { tone: "plain", glyph: "UNSUPPORTED", words: "in no module" },
};

/** The reaches where nothing is known to have run, which is not to say that nothing did. */
const UNTRACED_REACHES = { covered: { ...REACHES.covered, words: "in a module" }, absent: REACHES.absent };

const coverageView = () => run.summary.coverage.map(coverageOf);

function coverageOf({ api, features }) {
  const isTraced = features.some(({ reach }) => reach === "executed");
  const reaches = isTraced ? REACHES : UNTRACED_REACHES;
  const feature = (label, reach) =>
    element(`span.badge.${reaches[reach].tone}`, { title: reaches[reach].words }, glyph(reaches[reach].glyph), label);
  const version = ([name, features]) => {
    const count = (reach) => features.filter((each) => each.reach === reach).length;
    const covered = features.length - count("absent");
    const summary = [
      element("b.version", `SPIR-V ${name}`),
      bar(Object.entries(reaches).map(([reach, { tone }]) => [tone, count(reach)])),
      element("span.figures", `${covered} of ${features.length} covered`, isTraced && element("span.soft", ` · ${count("executed")} executed`)),
    ];
    const kinds = () =>
      [...Map.groupBy(features, (each) => each.group)].map(([kind, own]) => [
        element("h3", kind[0].toUpperCase() + kind.slice(1)),
        own.map((each) => feature(each.name, each.reach)),
      ]);
    return group(summary, () => element("div.features", kinds()));
  };
  const why = `Only the reference device records which instructions run, and no test of ${api} was executed and passed on it. To see that, add a backend such as COMPILER/reference.`;
  return [
    element("h2", `SPIR-V features that ${api} allows`),
    !isTraced && element("p.callout.plain", element("b", "What was executed is not known"), why),
    element("p.legend", "By the version that brought each feature:", Object.keys(reaches).map((reach) => feature(reaches[reach].words, reach))),
    [...Map.groupBy(features, (each) => each.version)].map(version),
  ];
}

