// The search box and the filters above the matrix.

const FILTERS = { search: "", backend: "", cause: "", party: "", verdicts: "" };

/** The party at fault, and in a chain also the party with its link. */
function partiesOf({ details }) {
  const party = text(details.party);
  return party ? [party.split(", at ")[0], party] : [];
}

/** The filters that are menus: the words for no choice, and the choices that a result falls under. */
const MENUS = {
  backend: { all: "All backends", of: ({ backend }) => [backend.family, backend.name] },
  cause: { all: "All causes", of: causesOf },
  party: { all: "Anyone at fault", of: partiesOf },
};

const verdictsIn = ({ verdicts }) => verdicts.split(",").filter(Boolean);

/** Whether a result passes the filters. Each word of the search must be in some text of it. */
function filterOf(state) {
  const words = state.search.split(/\s+/).filter(Boolean);
  const patterns = words.map((word) => new RegExp(word.replace(/[^\w]/g, "\\$&"), "i"));
  const wanted = verdictsIn(state);
  const menus = Object.entries(MENUS).filter(([key]) => state[key]);
  const has = ({ test, backend, details }, pattern) =>
    pattern.test(test.name) ||
    pattern.test(backend.name) ||
    [details.finding, details.remark, details.reason, details.party, details.altered, ...details.failures.flatMap((each) => each.slice(0, 3))].some(
      (place) => place && pattern.test(text(place)),
    );
  return (result) =>
    (wanted.length === 0 || wanted.includes(result.verdict)) &&
    menus.every(([key, { of }]) => of(result).includes(state[key])) &&
    patterns.every((pattern) => has(result, pattern));
}

function makeFilters() {
  const failures = run.results.filter(({ details }) => details !== NO_DETAILS);
  const choices = {
    backend: run.columns.flatMap((backend) => MENUS.backend.of({ backend })),
    cause: [...new Set(failures.flatMap(causesOf))].sort(),
    party: [...new Set(failures.flatMap(partiesOf))].sort(),
  };
  for (const [key, { all }] of Object.entries(MENUS)) {
    const options = [...new Set(choices[key])].map((value) => element("option", { value }, value));
    fill(byId(key), element("option", { value: "" }, all), options);
    byId(key).hidden = options.length === 0;
    byId(key).oninput = ({ target }) => update({ [key]: target.value });
  }
  byId("search").oninput = ({ target }) => update({ search: target.value }, "typing");
  byId("search").onblur = endGesture;

  const toggle = (verdict) => {
    const wanted = new Set(verdictsIn(state));
    wanted.delete(verdict) || wanted.add(verdict);
    update({ verdicts: [...wanted].join(",") });
  };
  const chip = (verdict) =>
    element(`button.badge.${verdict}`, { value: verdict, onclick: () => toggle(verdict) }, glyph(verdict), verdict, element("span.soft", number(run.counts[verdict])));
  fill(byId("verdicts"), Object.keys(VERDICTS).filter((verdict) => run.counts[verdict]).map(chip));
}

function drawFilters() {
  for (const key of ["search", ...Object.keys(MENUS)]) {
    if (byId(key).value !== state[key]) {
      byId(key).value = state[key];
    }
  }
  for (const button of byId("verdicts").children) {
    button.setAttribute("aria-pressed", verdictsIn(state).includes(button.value));
  }
}

/** A link from another run may choose what this run lacks. No control could clear that, so it is left out. */
function withoutAbsentChoices(given) {
  const [kept, absent] = [{ ...given }, []];
  for (const key of [...Object.keys(MENUS), "verdicts"]) {
    const offered = [...byId(key).children].map(({ value }) => value);
    const chosen = key === "verdicts" ? verdictsIn(given) : [given[key]];
    kept[key] = chosen.filter((value) => offered.includes(value)).join(",");
    absent.push(...chosen.filter((value) => !offered.includes(value)));
  }
  return { kept, absent };
}
