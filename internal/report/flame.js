"use strict";

const ROW = 18;
const HINT = "Click or Enter zooms, the arrows move, / searches, Esc goes back.";
// In the order of the origins in the data: name, hue, saturation.
const ORIGINS = [["Java", 125, 45], ["JVM stub", 50, 75], ["native", 5, 75], ["kernel", 28, 90], ["marker", 0, 0], ["class", 175, 45], ["your code", 215, 90]];
const [JAVA, OWN] = [0, ORIGINS.length - 1];
const MATCH_COLOR = "#e879f9";
const CHANGES = [["grew", 60], ["within the noise", 0], ["shrank", -60]];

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

function shade([, hue, saturation], variant) {
  return `hsl(${hue} ${saturation}% ${66 + variant % 4 * 4}%)`;
}

// changeShade takes a strength from -100 to 100.
function changeShade(strength) {
  return strength === 0 ? "#ccc" : `hsl(${strength > 0 ? 2 : 215} 95% ${84 - Math.abs(strength) * 0.2}%)`;
}

function formatWeight(weight, unit) {
  const scales = {nanoseconds: [1000, "ns", "µs", "ms", "s"], bytes: [1024, "B", "KiB", "MiB", "GiB", "TiB"]};
  if (!scales[unit]) return weight.toLocaleString("en");
  const [step, ...units] = scales[unit];
  for (; weight >= step && units.length > 1; units.shift()) weight /= step;
  return `${Number(weight.toFixed(2))} ${units[0]}`;
}

// flameGraph brings one figure to life.
function flameGraph(figure) {
  const element = id => document.getElementById(id + figure.dataset.suffix);
  const graphs = JSON.parse(element("data").textContent); // of all code, and perhaps of the application's alone
  const view = element("view");
  const canvas = view.querySelector("canvas");

  let data, tree, zoomed, selected;
  let matches = [];
  let boxes = []; // what is drawn: {node, x, width}

  function children(node) {
    const found = [];
    for (let child = node + 1; child < tree.end[node]; child = tree.end[child]) found.push(child);
    return found;
  }

  function nameOf(node) {
    return node === 0 ? "all" : data.names[tree.label[node]];
  }

  function colorOf(node) {
    const label = tree.label[node];
    if (node !== 0 && matches[label]) return MATCH_COLOR;
    if (data.strengths) return changeShade(data.strengths[node]);
    return node === 0 ? "#bbb" : shade(ORIGINS[data.origins[label]], label);
  }

  function percent(weight) {
    return (100 * weight / (tree.total[0] || 1)).toFixed(2) + "%";
  }

  function describe(node) {
    const total = tree.total[node];
    const change = data.changes ? `Change ${data.changes[node]}, now ` : "";
    return `${change}${percent(total)} (${formatWeight(total, figure.dataset.unit)}), self ${percent(tree.self[node])}: ${nameOf(node)}`;
  }

  // layOut leaves out what is too narrow to see, so a graph of millions of nodes stays quick.
  function layOut() {
    const width = view.clientWidth;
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
    const height = Math.min(view.clientHeight, element("extent").offsetHeight);
    Object.assign(canvas, {width: view.clientWidth * devicePixelRatio, height: height * devicePixelRatio});
    Object.assign(canvas.style, {width: view.clientWidth + "px", height: height + "px"});
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px ui-monospace, monospace";
    const letter = pen.measureText("m").width;
    for (const {node, x, width, above} of boxes) {
      const y = tree.depth[node] * ROW - view.scrollTop;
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
    const parts = [JAVA, OWN].includes(data.origins[tree.label[node]]) ? name.split(/(?<!\(.*)\./) : [name];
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
    view.scrollTop = Math.min(y, Math.max(view.scrollTop, y + ROW - view.clientHeight));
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

  // showOwnCode scrolls down to the application's frame that costs most, if that is out of sight.
  function showOwnCode() {
    const [site, cost] = [new Int32Array(tree.size), new Float64Array(tree.size)];
    let best = 0;
    for (let node = 1; node < tree.size; node++) {
      site[node] = data.origins[tree.label[node]] === OWN ? node : site[tree.parent[node]];
      if (site[node] !== 0 && (cost[site[node]] += tree.self[node]) > cost[best]) best = site[node];
    }
    const y = tree.depth[best] * ROW;
    view.scrollTop = y + ROW > view.clientHeight ? y - view.clientHeight / 2 : 0;
  }

  function showLegend() {
    const kinds = ORIGINS.filter((_, index) => data.origins.includes(index)).map(origin => [origin[0], shade(origin, 1)]);
    const entries = data.changes ? CHANGES.map(([name, strength]) => [name, changeShade(strength)]) : kinds;
    element("legend").replaceChildren(...entries.map(([name, color]) =>
      Object.assign(document.createElement("span"), {textContent: name, style: "background: " + color})));
  }

  function show(index) {
    data = graphs[index];
    tree = data.tree ??= buildTree(data.stacks);
    zoomed = selected = 0;
    showLegend();
    element("status").textContent = HINT;
    layOut();
    showOwnCode();
    search();
  }

  const keys = {
    "/": () => element("search").select(),
    Enter: () => zoom(selected),
    Escape: () => element("search").value === "" ? zoom(0) : clearSearch(),
    ArrowUp: () => select(tree.parent[selected]),
    ArrowDown: () => select(heaviestChild()),
    ArrowLeft: () => select(sideways(-1)),
    ArrowRight: () => select(sideways(1)),
  };

  addEventListener("resize", layOut);
  view.addEventListener("scroll", draw);
  canvas.addEventListener("click", event => {
    view.focus({preventScroll: true});
    zoom(nodeAt(event) ?? zoomed);
  });
  canvas.addEventListener("mousemove", event => {
    const node = nodeAt(event);
    canvas.title = node === undefined ? "" : describe(node);
    element("status").textContent = canvas.title || HINT;
  });
  element("search").addEventListener("input", search);
  element("search").addEventListener("keydown", event => {
    if (event.key === "Enter" || event.key === "Escape") view.focus({preventScroll: true});
    if (event.key === "Escape") clearSearch();
  });
  element("own")?.addEventListener("change", event => show(Number(event.target.checked)));
  element("reset").addEventListener("click", () => {
    clearSearch();
    zoom(0);
  });
  show(Number(element("own")?.checked ?? false));
  return {view, keys};
}

const figures = [...document.querySelectorAll("figure")].map(flameGraph);

// The arrows and Enter belong to the page until a graph is clicked. The other keys go to the graph in sight.
addEventListener("keydown", event => {
  if (event.target.type === "search" || event.ctrlKey || event.metaKey || event.altKey) return;
  const focused = figures.find(({view}) => view === document.activeElement);
  const inSight = figures.find(({view}) => view.getBoundingClientRect().bottom > 100) ?? figures.at(-1);
  const action = (focused ?? (["/", "Escape"].includes(event.key) ? inSight : null))?.keys[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});
