// The page's state lives in its address, so that a link can share it and Back can restore it.

const DEFAULTS = { view: "results", ...FILTERS, test: "", on: "" };
const state = { ...DEFAULTS };
/** What made the latest entry of the history, if more of the same is to go into that entry. */
let lastGesture = null;

const addressOfState = () => `${new URLSearchParams(Object.entries(state).filter(([key, value]) => value !== DEFAULTS[key]))}`;

const isAddressCurrent = () => location.hash.slice(1) === addressOfState();

/** Each change is an entry of the history. The steps of one gesture, such as typing a word, share one. */
function writeAddress(gesture) {
  if (!isAddressCurrent()) {
    const isContinued = gesture === "arriving" || (gesture && gesture === lastGesture);
    location[isContinued ? "replace" : "assign"](`#${addressOfState()}`);
  }
  lastGesture = gesture;
}

function endGesture() {
  lastGesture = null;
}

function stateInAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.entries(DEFAULTS).map(([key, value]) => [key, given.get(key) ?? value]));
}
