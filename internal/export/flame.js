"use strict";

const ROW = 18;
const HINT = "Click or Enter zooms, the arrows move, / searches, Esc goes back.";
// In the order of the origins in the data: name, hue, saturation.
const ORIGINS = [["Java", 125, 45], ["JVM stub", 50, 75], ["native", 5, 75], ["kernel", 28, 90], ["marker", 0, 0], ["class", 190, 55]];
const MATCH_COLOR = "#e879f9";

const element = id => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const main = document.querySelector("main");
const canvas = document.querySelector("canvas");
const tree = buildTree(data.stacks);

let zoomed = 0;
let selected = 0;
let matches = [];
let boxes = []; // what is drawn: {node, x, width}

// The nodes come in depth-first order, so those below a node are the range up to its end. Node 0 is the root.
function buildTree(stacks) {
  let size = 1;
  for (let i = 0; i < stacks.length; i += 3 + stacks[i + 2]) size += stacks[i + 2];
  const [label, parent, depth, end] = [0, 0, 0, 0].map(() => new Int32Array(size));
  const [self, total] = [0, 0].map(() => new Float64Array(size));
  const open = [0];
  for (let i = 0, next = 1; i < stacks.length;) {
    const weight = stacks[i++];
    open.length = stacks[i++] + 1;
    for (let fresh = stacks[i++]; fresh > 0; fresh--, next++) {
      label[next] = stacks[i++];
      parent[next] = open.at(-1);
      depth[next] = open.push(next) - 1;
    }
    self[open.at(-1)] += weight;
  }
  for (let node = size - 1; node >= 0; node--) {
    total[node] += self[node];
    end[node] = Math.max(end[node], node + 1);
    if (node > 0) {
      total[parent[node]] += total[node];
      end[parent[node]] = Math.max(end[parent[node]], end[node]);
    }
  }
  return {size, label, parent, depth, end, self, total};
}

function children(node) {
  const found = [];
  for (let child = node + 1; child < tree.end[node]; child = tree.end[child]) found.push(child);
  return found;
}

function nameOf(node) {
  return node === 0 ? "all" : data.names[tree.label[node]];
}

function shade([, hue, saturation], variant) {
  return `hsl(${hue} ${saturation}% ${66 + variant % 4 * 4}%)`;
}

function colorOf(node) {
  if (node === 0) return "#bbb";
  const label = tree.label[node];
  return matches[label] ? MATCH_COLOR : shade(ORIGINS[data.origins[label]], label);
}

function formatWeight(weight) {
  const scales = {nanoseconds: [1000, "ns", "µs", "ms", "s"], bytes: [1024, "B", "KiB", "MiB", "GiB", "TiB"]};
  if (!scales[data.unit]) return weight.toLocaleString("en");
  const [step, ...units] = scales[data.unit];
  for (; weight >= step && units.length > 1; units.shift()) weight /= step;
  return `${Number(weight.toFixed(2))} ${units[0]}`;
}

function percent(weight) {
  return (100 * weight / (tree.total[0] || 1)).toFixed(2) + "%";
}

function describe(node) {
  const total = tree.total[node];
  return `${percent(total)} (${formatWeight(total)}), self ${percent(tree.self[node])}: ${nameOf(node)}`;
}

// layOut leaves out what is too narrow to see, so a graph of millions of nodes stays quick.
function layOut() {
  const width = main.clientWidth;
  const scale = width / tree.total[zoomed];
  boxes = [{node: zoomed, x: 0, width}];
  for (let i = 0; i < boxes.length; i++) {
    let x = boxes[i].x;
    for (const node of children(boxes[i].node)) {
      const width = tree.total[node] * scale;
      if (width >= 0.5) boxes.push({node, x, width});
      x += width;
    }
  }
  element("extent").style.height = (tree.depth[boxes.at(-1).node] + 1) * ROW + "px";
  for (let node = zoomed; node !== 0;) boxes.push({node: node = tree.parent[node], x: 0, width, above: true});
  draw();
}

// The canvas covers only what is in view: a browser would refuse one as tall as a deep stack.
function draw() {
  const height = Math.min(main.clientHeight, element("extent").offsetHeight);
  Object.assign(canvas, {width: main.clientWidth * devicePixelRatio, height: height * devicePixelRatio});
  Object.assign(canvas.style, {width: main.clientWidth + "px", height: height + "px"});
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px ui-monospace, monospace";
  const letter = pen.measureText("m").width;
  for (const {node, x, width, above} of boxes) {
    const y = tree.depth[node] * ROW - main.scrollTop;
    if (y < -ROW || y > height) continue;
    pen.fillStyle = colorOf(node);
    pen.globalAlpha = above ? 0.6 : 1;
    pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
    pen.globalAlpha = 1;
    pen.fillStyle = "#111";
    if (width > 4 * letter) pen.fillText(shorten(node, Math.floor((width - 6) / letter)), x + 3, y + 13, width - 6);
    if (node === selected && node !== zoomed) pen.strokeRect(x + 0.5, y + 0.5, width - 2, ROW - 2);
  }
}

// shorten drops the package of a Java name and then its class, before it cuts the end.
function shorten(node, room) {
  const name = nameOf(node);
  const parts = data.origins[tree.label[node]] === 0 ? name.split(/(?<!\(.*)\./) : [name];
  const forms = [name, parts.slice(-2).join("."), parts.at(-1)];
  return forms.find(form => form.length <= room) ?? parts.at(-1).slice(0, room - 1) + "…";
}

function nodeAt(event) {
  const corner = element("extent").getBoundingClientRect();
  const x = event.clientX - corner.left;
  const depth = Math.floor((event.clientY - corner.top) / ROW);
  return boxes.find(box => tree.depth[box.node] === depth && box.x <= x && x < box.x + box.width)?.node;
}

function zoom(node) {
  zoomed = node;
  layOut();
  select(node);
}

function select(node) {
  if (node === undefined) return;
  selected = node;
  const y = tree.depth[node] * ROW;
  main.scrollTop = Math.min(y, Math.max(main.scrollTop, y + ROW - main.clientHeight));
  element("status").textContent = describe(node);
  draw();
}

function sideways(step) {
  const row = boxes.filter(box => tree.depth[box.node] === tree.depth[selected]);
  return row[row.findIndex(box => box.node === selected) + step]?.node;
}

function heaviestChild() {
  const below = boxes.map(box => box.node).filter(node => node !== 0 && tree.parent[node] === selected);
  return below.sort((a, b) => tree.total[b] - tree.total[a])[0];
}

// search takes its text both as it stands and as a pattern, since Java names are full of $ and [].
function search() {
  const text = element("search").value;
  let pattern = null;
  try {
    pattern = new RegExp(text, "i");
  } catch {
    // Not a pattern, then.
  }
  matches = data.names.map(name => text !== "" && (name.toLowerCase().includes(text.toLowerCase()) || pattern?.test(name)));
  let weight = 0;
  for (let node = 1; node < tree.size;) {
    const matched = matches[tree.label[node]];
    if (matched) weight += tree.total[node];
    node = matched ? tree.end[node] : node + 1; // a recursive method counts once
  }
  element("matched").textContent = text === "" ? "" : `${percent(weight)} matched`;
  draw();
}

function clearSearch() {
  element("search").value = "";
  search();
}

const KEYS = {
  "/": () => element("search").select(),
  Enter: () => zoom(selected),
  Escape: () => element("search").value === "" ? zoom(0) : clearSearch(),
  ArrowUp: () => select(tree.parent[selected]),
  ArrowDown: () => select(heaviestChild()),
  ArrowLeft: () => select(sideways(-1)),
  ArrowRight: () => select(sideways(1)),
};

addEventListener("keydown", event => {
  if (event.target === element("search")) {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
    if (event.key === "Escape") clearSearch();
  } else if (KEYS[event.key] && !event.ctrlKey && !event.metaKey && !event.altKey && event.target !== element("reset")) {
    event.preventDefault();
    KEYS[event.key]();
  }
});
addEventListener("resize", layOut);
main.addEventListener("scroll", draw);
canvas.addEventListener("click", event => zoom(nodeAt(event) ?? zoomed));
canvas.addEventListener("mousemove", event => {
  const node = nodeAt(event);
  canvas.title = node === undefined ? "" : describe(node);
  element("status").textContent = canvas.title || HINT;
});
element("search").addEventListener("input", search);
element("reset").addEventListener("click", event => {
  event.target.blur();
  clearSearch();
  zoom(0);
});

for (const [index, origin] of ORIGINS.entries()) {
  if (!data.origins.includes(index)) continue;
  const swatch = element("legend").appendChild(document.createElement("span"));
  swatch.textContent = origin[0];
  swatch.style.background = shade(origin, 1);
}
element("status").textContent = tree.size > 1 ? HINT : "There are no samples in this profile.";
layOut();
