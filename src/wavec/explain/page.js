// Draws the facts that wavec.explain.facts gathers. Their text goes into text nodes only.
const byId = id => document.getElementById(id);
const facts = JSON.parse(byId("facts").textContent);

const ROW_HEIGHT = 18;
const CHUNK_ROWS = 100;
const LONGEST_ROW = 2000; // characters; a table's initialiser may have millions
const VISIBLE_CHAIN = 6;
const LONGEST_CHAIN = 12;
const MOST_LINKS = 30;
const BANKS = ["VGPRs", "AGPRs", "SGPRs"];
const LEVELS = [
  "Uniform: the same in all lanes, and within reach of the scalar unit.",
  "Uniform, but only the vector unit can compute or load it.",
  "Divergent: it may differ between lanes.",
];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const currentFunction = () => facts.functions[byId("function").selectedIndex];

// Listings

function fill(listing, lines, decorate = () => {}) {
  const rows = lines.map((text, index) => {
    const row = element("div", "", text.length > LONGEST_ROW ? text.slice(0, LONGEST_ROW) + "…" : text);
    decorate(row, index);
    return row;
  });
  const width = lines.reduce((most, text) => Math.max(most, Math.min(text.length, LONGEST_ROW)), 0) + 10;
  listing.replaceChildren();
  for (let first = 0; first < rows.length; first += CHUNK_ROWS) {
    const chunk = element("div", "chunk", ...rows.slice(first, first + CHUNK_ROWS));
    chunk.style.height = `${chunk.childElementCount * ROW_HEIGHT}px`;
    chunk.style.width = `${width}ch`;
    listing.append(chunk);
  }
  return rows;
}

function reveal(listing, index) {
  const top = index * ROW_HEIGHT;
  if (top < listing.scrollTop || top + 2 * ROW_HEIGHT > listing.scrollTop + listing.clientHeight) {
    listing.scrollTop = top - listing.clientHeight / 3;
  }
}

// IR beside assembly

const remarksOn = Map.groupBy(facts.remarks, ([line]) => line);
const assemblyOf = Map.groupBy(
  facts.assembly.flatMap(([, ...lines], index) => lines.filter(Boolean).map(line => ({ line, index }))),
  ({ line }) => line,
);
const instructionsOf = line => (assemblyOf.get(line) ?? []).map(({ index }) => index);

const irRows = fill(byId("ir"), facts.source, (row, index) => {
  const line = row.dataset.number = index + 1;
  if (line in facts.values.levels) row.classList.add(`level-${facts.values.levels[line]}`);
  for (const [, , because] of remarksOn.get(line) ?? []) row.classList.add(because ? "missed" : "applied");
});
const assemblyRows = fill(byId("assembly"), facts.assembly.map(([text]) => text), (row, index) => {
  const [, ...lines] = facts.assembly[index];
  if (lines.length) row.className = "linked";
  if (lines[0]) row.dataset.number = lines[0];
});

const marked = { chosen: [], hovered: [] };
let chosenLine = 0;

function mark(kind, line) {
  for (const row of marked[kind]) row.classList.remove(kind);
  marked[kind] = line ? [irRows[line - 1], ...instructionsOf(line).map(index => assemblyRows[index])] : [];
  for (const row of marked[kind]) row.classList.add(kind);
}

function choose(line, clicked) {
  if (!(line >= 1 && line <= irRows.length)) return;
  chosenLine = line;
  showView("code");
  mark("chosen", line);
  reveal(byId("ir"), line - 1);
  const [first] = instructionsOf(line);
  if (first !== undefined && clicked !== byId("assembly")) reveal(byId("assembly"), first);
  byId("details").replaceChildren(...describe(line));
  drawPlot();
}

function linkTo(line, text = `line ${line}`) {
  const link = element("button", "jump", text);
  link.onclick = () => choose(line);
  return link;
}

const quote = line => element("code", "", facts.source[line - 1].trim().slice(0, LONGEST_ROW));

function describe(line) {
  const count = instructionsOf(line).length;
  const made = count ? counted(count, "instruction") : "no instruction of its own";
  const level = LEVELS[facts.values.levels[line]] ?? "";
  const remarks = (remarksOn.get(line) ?? []).map(([, rule, because, formula]) =>
    element("p", "", outcome(because), ` ${rule}${because && ": " + because}`, element("code", "", formula)));
  return [element("p", "", element("b", "", `Line ${line}`), `: ${made}. ${level}`), ...remarks, ...whyDivergent(line)];
}

const outcome = because => because ? element("b", "missed", "missed") : element("b", "applied", "applied");

function whyDivergent(line) {
  const chain = [];
  for (let next = facts.values.why[line] ?? -1; next >= 0; next = facts.values.steps[next][2]) {
    const [at, text] = facts.values.steps[next];
    if (chain.at(-1)?.at === at) chain.pop();
    chain.push({ at, text });
  }
  const show = ({ at, text }) => element("p", "step", linkTo(at), text, quote(at));
  if (chain.length <= VISIBLE_CHAIN) return chain.map(show);
  const origin = element("p", "", "It starts at ", ...show(chain.at(-1)).childNodes);
  if (chain.length <= LONGEST_CHAIN) return [origin, ...chain.map(show)];
  const half = LONGEST_CHAIN / 2;
  const gap = element("p", "step", `… ${counted(chain.length - LONGEST_CHAIN, "more step")} …`);
  return [origin, ...chain.slice(0, half).map(show), gap, ...chain.slice(-half).map(show)];
}

for (const listing of [byId("ir"), byId("assembly")]) {
  const lineAt = event => Number(event.target.dataset.number ?? 0);
  listing.onclick = event => choose(lineAt(event), listing);
  listing.onmouseover = event => mark("hovered", lineAt(event));
  listing.onmouseleave = () => mark("hovered", 0);
}
byId("ir").onkeydown = event => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  choose(chosenLine + step);
};

function showLlc({ command, failed, lines }) {
  const count = lines.filter(text => /^ +[a-z]\w*_\w+/.test(text)).length;
  byId("llc-title").textContent = failed ? "llc refuses this input" : `llc: ${counted(count, "instruction")}`;
  byId("llc-title").title = command;
  fill(byId("llc"), lines);
  byId("llc-switch").hidden = byId("llc-pane").hidden = false;
  byId("show-llc").onchange = event => byId("llc-pane").hidden = !event.target.checked;
}

// Figures and the plot

function showFigures(shown) {
  const spills = count => count ? ` + ${count} spilled` : "";
  const figures = {
    Instructions: shown.instructions,
    VGPRs: shown.vgprs + spills(shown.spilled_vgprs),
    SGPRs: shown.sgprs + spills(shown.spilled_sgprs),
    AGPRs: shown.agprs,
    Code: `${shown.code_size} B`,
    LDS: `${shown.lds} B`,
    Scratch: `${shown.scratch}${shown.dynamic_stack ? "+" : ""} B`,
    Wave: `${shown.wave_size} lanes`,
  };
  byId("figures").replaceChildren(...Object.entries(figures).map(([name, figure]) =>
    element("div", "", element("dt", "", name), element("dd", "", figure))));
  if (!shown.is_entry) return byId("occupancy").replaceChildren("Occupancy is that of the kernel that calls this.");
  const allowed = Object.entries(shown.waves_allowed).map(([what, waves]) => `${what} ${waves}`).join(", ");
  byId("occupancy").replaceChildren(
    element("b", "", `Occupancy ${shown.occupancy} of ${shown.max_waves}`),
    ` waves on a SIMD, limited by ${shown.limited_by}. Waves that each resource allows: ${allowed}.`,
  );
}

const PLOT_MARGIN = 30;

function pointAt(event) {
  const { lines } = currentFunction().pressure;
  const share = (event.offsetX - PLOT_MARGIN) / (event.target.clientWidth - PLOT_MARGIN);
  return Math.max(0, Math.min(lines.length - 1, Math.floor(share * lines.length)));
}

const peakOf = counts => counts.reduce((most, count) => Math.max(most, count), 0);

function showLegend(point) {
  const { pressure } = currentFunction();
  const entry = bank => element("span", bank, `${bank} ${pressure[bank][point] ?? peakOf(pressure[bank])}`);
  const where = point === undefined ? "peak" : pressure.lines[point] ? `line ${pressure.lines[point]}` : "";
  byId("legend").replaceChildren(where, ...BANKS.filter(bank => peakOf(pressure[bank])).map(entry));
}

function drawPlot() {
  const shown = currentFunction();
  if (!shown) return;
  const canvas = byId("plot"), pen = canvas.getContext("2d"), { pressure } = shown;
  const width = canvas.clientWidth, height = canvas.clientHeight;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  const top = Math.ceil(Math.max(1, ...BANKS.map(bank => peakOf(pressure[bank]))) * 1.1 / 8) * 8;
  const x = point => PLOT_MARGIN + (width - PLOT_MARGIN) * point / pressure.lines.length;
  const y = count => height - 6 - (height - 12) * count / top;
  const colourOf = selector => getComputedStyle(document.querySelector(selector)).color;

  pen.fillStyle = pen.strokeStyle = colourOf("figcaption");
  pen.globalAlpha = 0.35;
  pressure.lines.forEach((line, point) => {
    if (line && line === chosenLine) pen.fillRect(x(point), 0, Math.max(2, x(1) - x(0)), height);
  });
  for (const count of [0, top / 2, top]) pen.fillRect(PLOT_MARGIN, y(count), width, 0.5);
  pen.globalAlpha = 1;
  for (const count of [0, top / 2, top]) pen.fillText(count, 2, y(count) + 3);

  const nextStep = shown.vgprs_for_waves[shown.occupancy + 1];
  if (shown.is_entry && shown.limited_by === "VGPRs" && nextStep <= top) {
    for (let from = PLOT_MARGIN; from < width; from += 8) pen.fillRect(from, y(nextStep), 4, 1);
    pen.fillText(`${nextStep} vector registers allow another wave`, PLOT_MARGIN + 4, y(nextStep) + 12);
  }
  pen.lineWidth = 1.5;
  pen.lineJoin = "round";
  for (const bank of BANKS.filter(bank => peakOf(pressure[bank]))) {
    pen.strokeStyle = colourOf(`#legend .${bank}`);
    pen.beginPath();
    pressure[bank].forEach((count, point) => {
      pen.lineTo(x(point), y(count));
      pen.lineTo(x(point + 1), y(count));
    });
    pen.stroke();
  }
}

// Rules

function showRules() {
  const groups = [...Map.groupBy(facts.remarks, ([, rule, because]) => `${rule}:${because}`).values()];
  const isMiss = ([[, , because]]) => Number(because !== "");
  groups.sort((a, b) => isMiss(b) - isMiss(a) || b.length - a.length);
  byId("rule-rows").replaceChildren(...groups.map(remarks => {
    const [[, rule, because, formula]] = remarks;
    const lines = [...new Set(remarks.map(([line]) => line))];
    const links = lines.slice(0, MOST_LINKS).flatMap(line => [linkTo(line, line), " "]);
    if (lines.length > MOST_LINKS) links.push(`and ${lines.length - MOST_LINKS} more`);
    const cells = [[rule], [outcome(because), because && `: ${because}`], [element("code", "", formula)], links];
    return element("tr", "", ...cells.map(content => element("td", "", ...content)));
  }));
  if (!groups.length) byId("rule-rows").append(element("tr", "", element("td", "", "No rule of note applies.")));
}

// Passes

async function linesAfter(pass) {
  if (!pass) return facts.source;
  const packed = new Blob([Uint8Array.from(atob(pass.text), character => character.charCodeAt(0))]);
  const text = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).text();
  return text.split("\n");
}

function fillWithChanges(listing, lines, others) {
  const shape = text => text.trim().replace(/%([a-z]\.)?\d+/g, "%"); // passes renumber unnamed values
  const known = new Set(others.map(shape));
  const changed = lines.map(text => !known.has(shape(text)));
  fill(listing, lines, (row, index) => row.classList.toggle("changed", changed[index]));
  reveal(listing, Math.max(0, changed.indexOf(true)));
}

async function showPass(button, previous, pass) {
  for (const other of byId("pass-list").children) other.ariaPressed = other === button;
  const [before, after] = await Promise.all([previous, pass].map(linesAfter));
  if (button.ariaPressed !== "true") return;
  fillWithChanges(byId("before"), before, after);
  fillWithChanges(byId("after"), after, before);
  byId("before-title").textContent = previous ? `After ${previous.name}` : "Input";
  byId("after-title").textContent = `After ${pass.name}`;
}

function listPasses(name) {
  let latest;
  byId("pass-list").replaceChildren(...facts.passes.filter(pass => pass.function === name).map(pass => {
    const button = element("button", "", pass.name), previous = latest;
    button.onclick = () => showPass(button, previous, pass);
    button.disabled = pass.text === null;
    if (button.disabled) button.title = "This pass changed nothing";
    else latest = pass;
    return button;
  }));
}

// The frame

function showView(name) {
  for (const button of document.querySelectorAll("[data-view]")) {
    button.ariaPressed = button.dataset.view === name;
    byId(button.dataset.view).hidden = button.dataset.view !== name;
  }
  if (name === "passes" && !byId("pass-list").querySelector("[aria-pressed=true]")) byId("pass-list").firstChild?.click();
}

function showFunction() {
  const shown = currentFunction();
  showFigures(shown);
  showLegend();
  drawPlot();
  listPasses(shown.name);
  if (!byId("passes").hidden) showView("passes");
  const toRow = (id, index) => byId(id).scrollTop = index * ROW_HEIGHT;
  const isLabel = text => text.startsWith(`${shown.label}:`);
  toRow("ir", shown.line - 1);
  toRow("assembly", facts.assembly.findIndex(([text]) => isLabel(text)));
  if (facts.llc) toRow("llc", facts.llc.lines.findIndex(isLabel));
}

byId("title").textContent = `${facts.file} for ${facts.mcpu}`;
const total = facts.functions.reduce((sum, each) => sum + each.instructions, 0);
byId("assembly-title").textContent = `wavec: ${counted(total, "instruction")}, each with its IR line`;
for (const button of document.querySelectorAll("[data-view]")) button.onclick = () => showView(button.dataset.view);
if (facts.llc) showLlc(facts.llc);
showRules();
byId("summary").hidden = byId("function").hidden = !facts.functions.length;
if (facts.functions.length) {
  for (const each of facts.functions) byId("function").append(element("option", "", each.name));
  byId("function").selectedIndex = Math.max(0, facts.functions.findIndex(each => each.is_entry));
  byId("function").onchange = showFunction;
  byId("plot").onmousemove = event => showLegend(pointAt(event));
  byId("plot").onmouseleave = () => showLegend();
  byId("plot").onclick = event => choose(currentFunction().pressure.lines[pointAt(event)]);
  addEventListener("resize", drawPlot);
  showFunction();
}
