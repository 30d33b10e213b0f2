// One result in full.

/** Where this holds, panel.css lays the panel over the whole page. */
const NARROW = matchMedia("(max-width: 900px)");
/** What had the focus when the panel was last filled from outside it. */
let opener = null;

const isPageCovered = () => NARROW.matches && !byId("panel").hidden;

/** Opens the panel, or with no result closes it. The focus stays on something that can be seen. */
function showInPanel(result) {
  const panel = byId("panel");
  const hadFocus = panel.contains(document.activeElement);
  if (!hadFocus) {
    opener = document.activeElement;
  }
  drawPanel(result);
  coverPage();
  if (hadFocus) {
    const view = byId(byId("list").hidden ? "matrix" : "list");
    const isOpenerThere = byId("stage").contains(opener) && opener.checkVisibility();
    (result ? panel : isOpenerThere ? opener : view).focus({ preventScroll: true });
  }
}

/** Takes what is behind the panel out of the keyboard's reach, or gives it back. */
function coverPage() {
  const [panel, isCovered] = [byId("panel"), isPageCovered()];
  for (const part of document.querySelectorAll("header, #notices, #stage")) {
    part.inert = isCovered;
  }
  panel.role = isCovered ? "dialog" : null;
  if (isCovered && !panel.contains(document.activeElement)) {
    panel.focus();
  }
}

function drawPanel(result) {
  const panel = byId("panel");
  panel.hidden = !result;
  if (!result) {
    return;
  }
  const { test, backend, verdict, milliseconds, details } = result;
  const attempts = details.attempts ? ` · ${text(details.attempts)} attempts` : "";
  const top = element(
    "div.top",
    badge(verdict),
    element("div", element("h2", test.name), element("p.soft", `${backend.name} · ${duration(milliseconds / 1000)}${attempts}`)),
    element("button.icon", { title: "Close (Esc)", "aria-label": "Close", onclick: () => choose(null) }, "×"),
  );
  const { source, listings = [], buffers = [] } = details.exhibits ?? {};
  const body = element(
    "div.body",
    stages(result),
    callouts(result),
    buffers.map(bufferCard),
    details.failures.toSorted((a, b) => wasExpected(a) - wasExpected(b)).map((failure) => failureCard(failure, details)),
    details.remark && card(verdict === "UNSUPPORTED" ? "Why" : "Message", "", element("pre", text(details.remark))),
    listings.filter(({ marks }) => marks.length > 0).map((listing) => codeCard("Listing", listing)),
    details.reproduce && copyCard("Reproduce", text(details.reproduce)),
    source && codeCard("Source", source),
    listings.filter(({ marks }) => marks.length === 0).map((listing) => codeCard("Listing", listing)),
    details.log && card("Output", "", element("pre.ruled", text(details.log))),
    details.kept && copyCard("Kept files", text(details.kept)),
    details.trimmed && element("p.soft", "This run has too many failures for each to have its source and listing here."),
    test.results.length > 1 && card("On each backend", "", siblings(result)),
  );
  fill(panel, top, body);
  panel.scrollTop = 0;
}

function stages({ ran, details, verdict }) {
  const failed = details.failures.map(([stage]) => text(stage));
  const names = [...new Set([...text(ran).split("\n"), ...failed])].filter(Boolean);
  const verdictAt = (name) => {
    const own = details.failures.filter(([stage]) => text(stage) === name);
    return own.length === 0 ? "PASS" : verdict === "XFAIL" || own.every(wasExpected) ? "XFAIL" : "FAIL";
  };
  return names.length > 0 && element("div.stages", names.map((name) => badge(verdictAt(name), name)));
}

function callouts({ test, backend, verdict, details }) {
  const callout = (tone, title, ...content) => element(`p.callout.${tone}`, element("b", title), content);
  const titles = { XFAIL: "Expected to fail", XPASS: "It passed, but is expected to fail", FLAKYPASS: "Known to be flaky" };
  const isExcluded = verdict === "UNSUPPORTED" && details.reason === details.remark;
  const change = run.summary?.baseline?.changes.find((each) => each.id === test.id && each.backend === backend.name);
  return [
    details.party &&
      callout(text(details.party).startsWith("unknown") ? "plain" : "bad", `At fault: ${text(details.party)}`, text(details.evidence)),
    details.reason &&
      (!isExcluded || details.rule) &&
      callout(
        verdict === "XPASS" ? "XPASS" : "warning",
        titles[verdict] ?? (isExcluded ? "Excluded" : "Another outcome is expected"),
        text(details.reason),
        details.link && [" ", link(text(details.link))],
        details.rule && element("span.soft", ` ${text(details.rule)}`),
      ),
    change && callout("plain", "In the baseline", change.before ? standing(change.before) : "no such result"),
    details.altered && callout("warning", "Altered for the driver", text(details.altered)),
    details.unvalidated && callout("warning", "Not validated", text(details.unvalidated)),
  ];
}

function failureCard([stage, place, command, , expected], { finding, exhibits }) {
  const [name, message] = [text(stage), text(place)];
  const drawn = exhibits?.buffers.length ?? 0;
  // Each wrong buffer is one unindented line, and those that are drawn need no second telling.
  if (name === "compare" && drawn > 0 && drawn >= message.match(/^\S/gm)?.length) {
    return null;
  }
  const hasCarets = /^[\s\d|:'a-z-]*\^[~^]*\s*($|error)/m.test(message.slice(0, 4000));
  const content = name === "golden" ? diffOf(message) : message && element(hasCarets ? "pre.ruled" : "pre", message);
  const subtitle = name === "execute" && text(finding);
  return card(`Failed at ${name}${expected ? ", as expected" : ""}`, subtitle, content, command && element("pre", `$ ${text(command)}`));
}

function copyCard(title, content) {
  const pre = element("pre", content);
  const onclick = async ({ currentTarget: button }) => {
    getSelection().selectAllChildren(pre);
    try {
      await navigator.clipboard.writeText(content);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";
    }
  };
  const whole = card(title, "", pre);
  whole.firstChild.append(element("button", { onclick }, "Copy"));
  return whole;
}

function siblings(result) {
  const all = result.test.results.toSorted((a, b) => a.backend.index - b.backend.index);
  return all.map((each) =>
    element(
      `button.entry.${each === result ? "chosen" : ""}`,
      { onclick: () => choose(each) },
      badge(each.verdict, ""),
      element("span", each.backend.name),
      element("span.soft", [each.verdict, ...causesOf(each)].join(" · ")),
    ),
  );
}

