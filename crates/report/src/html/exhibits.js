// What a failure is shown with: code with marked lines, diffs, buffers and images.

/** The lines that are shown on each side of a marked one. */
const CONTEXT = 4;
/** Code of up to this many lines is shown whole, and so much of code with no mark. */
const SHORT = 24;

/** Enough of SPIR-V, LLVM and the C-like languages to guide the eye. */
const TOKEN =
  /(?<comment>\/\/.*|(?<=^|\s)[;#](?:\s|---).*)|(?<string>"[^"]*")|(?<id>[%@][\w.$-]+)|(?<keyword>\bOp[A-Z]\w+|\b(?:alloca|br|call|const|define|else|fn|for|groupshared|if|kernel|let|load|phi|ret|return|shared|store|struct|var|void|while)\b)|(?<number>\b\d[\w.]*)/g;

function coloured(line) {
  const pieces = [];
  let end = 0;
  for (const { 0: token, index, groups } of line.matchAll(TOKEN)) {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined);
    pieces.push(line.slice(end, index), element(`span.${kind}`, token));
    end = index + token.length;
  }
  return [pieces, line.slice(end)];
}

/** The lines around the marks, with a fold for each run of the others. */
function codeCard(title, { name, text: place, first_line: first, lines: total, marks }) {
  const lines = text(place).replace(/\n$/, "").split("\n");
  const marked = Map.groupBy(marks, ({ line }) => line - first);
  // With no mark, a listing opens at its code and not at its declarations.
  const start = title === "Listing" ? Math.max(0, lines.findIndex((line) => /^define |= OpFunction /.test(line))) : 0;
  const isNear = (at) => marks.some(({ line }) => Math.abs(line - first - at) <= CONTEXT);
  const isShown = (at) => lines.length <= SHORT || (marks.length ? isNear(at) : at >= start && at < start + SHORT);
  const draw = (at) => {
    const own = marked.get(at) ?? [];
    const tone = (related) => (related ? "warning" : "bad");
    const kind = own.length ? tone(own.every(({ related }) => related)) : "";
    const notes = own.map(({ note, related }) => note && element(`div.note.${tone(related)}`, note));
    return [element(`div.line.${kind}`, { "data-number": first + at }, coloured(lines[at])), notes];
  };
  const runs = [];
  lines.forEach((_, at) => {
    if (at === 0 || isShown(at) !== isShown(at - 1)) {
      runs.push([]);
    }
    runs.at(-1).push(at);
  });
  const parts = runs.map((own) => {
    const onclick = ({ currentTarget }) => {
      const unfolded = element("div", own.map(draw));
      currentTarget.replaceWith(unfolded);
      focusOn(unfolded);
    };
    const isFolded = !isShown(own[0]) && own.length > 2;
    return isFolded ? element("button.fold", { onclick }, `Show ${counted(own.length, "line")}`) : own.map(draw);
  });
  const absent = (count) => count > 0 && element("div.fold", `${counted(count, "line")} left out of this report`);
  const content = element("div", absent(first - 1), parts, absent(total - first + 1 - lines.length));
  return card(title, text(name), element("div.code", content));
}

function diffOf(message) {
  const kinds = { "+": "good", "-": "bad", "@": "soft", ";": "soft" };
  const lines = message.split("\n").map((line, at) => element(`span.${(at && kinds[line[0]]) || ""}`, line || " "));
  return element("pre.diff", lines);
}

/** Only a wrong float needs its bits beside it. */
const brief = (each, key) => (each.wrong ? each[key] : each[key].replace(/ \(0x\w+\)/g, ""));

function bufferCard({ buffer, summary, length, wrong: total, map, rows, picture }) {
  const shown = rows.reduce((sum, row) => sum + row.length, 0);
  const where = element("div", [...map].map((part) => element(part === "x" ? "i.bad" : "i")));
  const line = (label, row, key, tone) =>
    element("tr", element("th", label), row.map((each) => element(`td.${each.wrong ? tone : ""}`, { title: each[key] }, brief(each, key))));
  const widest = Math.max(...rows.flat().map((each) => Math.max(brief(each, "expected").length, brief(each, "actual").length)));
  const width = [8, 4, 2].find((count) => count * (widest + 2) <= 80) ?? 1;
  const pieces = rows.flatMap((row) => [...Map.groupBy(row, (_, at) => Math.floor(at / width)).values()]);
  const drawn = pieces.filter((row) => (shown === length && pieces.length <= 4) || row.some(({ wrong }) => wrong)).slice(0, 8);
  const table = drawn.map((row) => [
    element("tr.indices", element("td"), row.map(({ index }) => element("td", `[${index}]`))),
    line("Expected", row, "expected", "good"),
    line("Actual", row, "actual", "bad"),
  ]);
  const listed = drawn.flat().filter(({ wrong }) => wrong).length;
  // Older results do not count their wrong values.
  const isPart = total ? listed < total : shown < length || listed < rows.flat().filter(({ wrong }) => wrong).length;
  const part = total ? `These are the first ${number(listed)} of ${counted(total, "wrong value")}.` : "There may be more wrong values than these.";
  return card(
    `${picture ? "Image" : "Buffer"} ${buffer}`,
    summary,
    picture && pictures(picture),
    !picture && shown < length && element("div.map", { title: "Where the wrong values are" }, "0", where, number(length - 1)),
    element("div.values", element("table", table), listed > 0 && isPart && element("p.soft", part)),
  );
}

function pictures({ level, whole, origin, size: [width, height], texels }) {
  const bytes = Uint8Array.from(atob(texels), (letter) => letter.charCodeAt(0));
  const figure = (caption, colour) => {
    const canvas = element("canvas", { width, height, role: "img", "aria-label": caption });
    const image = new ImageData(width, height);
    for (let at = 0; at < width * height; at++) {
      image.data.set(colour(bytes.subarray(7 * at, 7 * at + 7)), 4 * at);
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
    canvas.onmousemove = ({ offsetX, offsetY }) => {
      const along = (offset, shown, size) => Math.floor((offset / shown) * size);
      const [x, y] = [along(offsetX, canvas.clientWidth, width), along(offsetY, canvas.clientHeight, height)];
      canvas.title = `(${origin[0] + x}, ${origin[1] + y})`;
    };
    return element("figure", canvas, element("figcaption", caption));
  };
  const part = width * height < whole[0] * whole[1] ? `${width} × ${height} from (${origin.join(", ")}) of ` : "";
  return element(
    "div.pictures",
    figure("Expected", ([r, g, b]) => [r, g, b, 255]),
    figure("Actual", ([, , , r, g, b]) => [r, g, b, 255]),
    figure("Wrong texels", (texel) => (texel[6] ? [229, 62, 68, 255] : [128, 128, 128, 24])),
    element("p", `${part}${whole.join(" × ")} texels${level ? ` at mip level ${level}` : ""}`),
  );
}

