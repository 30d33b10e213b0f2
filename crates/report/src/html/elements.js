// Building blocks. Text reaches the page only as text nodes and attributes' values; the page's
// security policy forbids making markup of a string.

const byId = (id) => document.getElementById(id);

/** `element("p.soft", { title }, "words", child)`. A child that is false, null or "" is left out. */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) {
      if (key.startsWith("on")) {
        node[key] = value;
      } else {
        node.setAttribute(key, value);
      }
    }
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child) {
      node.append(child);
    }
  }
  return node;
}

const number = (value) => value.toLocaleString("en");

const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function duration(seconds) {
  if (seconds < 1) {
    return `${Math.max(1, Math.round(seconds * 1000))} ms`;
  }
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

function glyph(verdict) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("class", "glyph");
  svg.setAttribute("viewBox", "0 0 12 12");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", VERDICTS[verdict].glyph);
  svg.append(path);
  return svg;
}

/** What fails the run is solid, and the rest is pale. */
function badge(verdict, label = verdict) {
  const weight = VERDICTS[verdict].unexpected ? "solid" : "";
  return element(`span.badge.${verdict}.${weight}`, glyph(verdict), label && element("span", label));
}

/** Each part is a class and a count. */
function bar(parts) {
  const shown = parts.filter(([, count]) => count > 0);
  return element("div.bar", shown.map(([kind, count]) => element(`i.${kind}`, { style: `flex-grow: ${count}` })));
}

/** Only a web address becomes a link. */
function link(address) {
  const isWeb = /^https?:\/\//i.test(address);
  return isWeb ? element("a", { href: address, target: "_blank", rel: "noopener" }, address) : address;
}

function card(title, subtitle, ...content) {
  return element("section.card", element("h3", element("span", title), subtitle && element("span.soft", subtitle)), content);
}

/** For what takes the place of a button, so that the keyboard goes on from there. */
function focusOn(node) {
  if (node.tabIndex < 0) {
    node.tabIndex = -1;
  }
  node.focus({ preventScroll: true });
}

/** Appends `make` of each item to `node`, with a button for each further `step` of them. */
function paged(node, items, make, step = 200, start = 0) {
  node.append(...items.slice(start, start + step).map(make));
  const left = items.length - start - step;
  if (left > 0) {
    const onclick = ({ currentTarget }) => {
      paged(node, items, make, step, start + step);
      focusOn(currentTarget.nextElementSibling);
      currentTarget.remove();
    };
    node.append(element("button.fold", { onclick }, `${number(left)} more`));
  }
  return node;
}

