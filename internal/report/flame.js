"use strict";

const ROW = 18;
const HINT = "Click or Enter zooms, the arrows move, / searches, Esc goes back.";
// In the order of the origins in the data: name, hue, saturation.
const ORIGINS = [["Java", 125, 45], ["JVM stub", 50, 75], ["native", 5, 75], ["kernel", 28, 90], ["marker", 0, 0], ["class", 175, 45], ["your code", 215, 90]];
const [JAVA, NATIVE, OWN] = [0, 2, ORIGINS.length - 1];
// A site as a finding or a stack trace has it: at com.acme.Cart.total(Cart.java:41), or Cart.total:41.
const SITE = /^(?:at\s+)?(?:\S+\/)?([^\s()|:]+\.[^\s()|:]+)(?:\((?:[^()]*:\d+|\w+\.\w+|Native Method|Unknown Source)\)|:\d+)/;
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
  let trail = []; // the frames that were zoomed to on the way to this one
  let left; // the graph that was switched from, as it was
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
      pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
      const inverted = node === selected && node !== zoomed;
      if (above || inverted) {
        pen.fillStyle = inverted ? "#111" : "#fff7";
        pen.fillRect(x, y, width - 1, ROW - 1);
      }
      pen.fillStyle = inverted ? "#fff" : "#111";
      if (width > 4 * letter) pen.fillText(shorten(node, Math.floor((width - 6) / letter)), x + 3, y + 13, width - 6);
    }
    outline(pen, boxes.find(box => box.node === selected));
  }

  // outline uses black and white, so that it shows on either background and between any frames.
  function outline(pen, box) {
    if (!box || box.node === 0 && zoomed === 0) return;
    const y = tree.depth[box.node] * ROW - view.scrollTop;
    for (const [color, lineWidth] of [["#111", 4], ["#fff", 2]]) {
      Object.assign(pen, {strokeStyle: color, lineWidth}).strokeRect(box.x + 1, y, Math.max(box.width - 3, 2), ROW - 1);
    }
  }

  // shorten drops the package of a Java name and then its class, before it cuts the end.
  function shorten(node, room) {
    const name = nameOf(node);
    const origin = data.origins[tree.label[node]];
    const parts = [JAVA, OWN].includes(origin) ? name.split(/(?<!\(.*)\./) : [origin === NATIVE ? name.split(" (")[0] : name];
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
    trail = [...trail, zoomed].filter(earlier => earlier < node && node < tree.end[earlier]);
    zoomed = node;
    layOut();
    select(node);
  }

  // back undoes one zoom, and leaves the frame that it comes from selected.
  function back() {
    const from = zoomed;
    zoom(trail.at(-1) ?? 0);
    if (boxes.some(box => box.node === from)) select(from);
  }

  function heaviest(isWanted) {
    let best = 0;
    for (let node = 1; node < tree.size; node++) {
      if (isWanted(node) && (best === 0 || tree.total[node] > tree.total[best])) best = node;
    }
    return best;
  }

  // reveal leads to the widest frame of a method, with its caller and what it calls in sight.
  function reveal(name) {
    if (!data.names.includes(name) && element("own")?.checked) element("own").click();
    const node = heaviest(node => nameOf(node) === name);
    clearSearch();
    zoom(0);
    zoom(node);
    view.scrollTop = (tree.depth[node] - 3) * ROW;
    figure.scrollIntoView();
    view.focus({preventScroll: true});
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
    const text = element("search").value.trim();
    const method = SITE.exec(text)?.[1];
    let pattern = null;
    try {
      pattern = new RegExp(text, "i");
    } catch {
      // Not a pattern, then.
    }
    const isMethod = name => method && `.${name.split("(")[0]}`.endsWith(`.${method}`);
    matches = data.names.map(name => text !== "" && (name.toLowerCase().includes(text.toLowerCase()) || pattern?.test(name) || isMethod(name)));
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

  // scrollToCause goes down to the application's frame that costs most, or to what has grown most, if that is out of sight.
  function scrollToCause() {
    const [site, cost] = [new Int32Array(tree.size), new Float64Array(tree.size)];
    let best = 0;
    for (let node = 1; node < tree.size; node++) {
      site[node] = data.origins[tree.label[node]] === OWN ? node : site[tree.parent[node]];
      if (site[node] !== 0 && (cost[site[node]] += tree.self[node]) > cost[best]) best = site[node];
    }
    if (data.strengths) {
      const growth = node => data.strengths[node] * tree.total[node];
      for (let node = 1; node < tree.size; node++) if (growth(node) > 0 && growth(node) >= growth(best)) best = node;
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
    trail = [];
    showLegend();
    element("status").textContent = HINT;
    layOut();
    scrollToCause();
    search();
  }

  // routeTo returns the names on the way to a node that both graphs have.
  function routeTo(node, shared) {
    const route = [];
    for (; node !== 0; node = tree.parent[node]) if (shared.has(nameOf(node))) route.unshift(nameOf(node));
    return route;
  }

  // nodeOn finds the frame that ends a route, preferring the one that has most of it above: the application's graph folds recursion.
  function nodeOn(route) {
    const passed = new Int32Array(tree.size);
    let most = 0;
    for (let node = 1; node < tree.size; node++) {
      passed[node] = route.indexOf(nameOf(node), passed[tree.parent[node]]) + 1 || passed[tree.parent[node]];
      most = Math.max(most, passed[node]);
    }
    const likeness = node => {
      let count = 0;
      for (; node !== 0; node = tree.parent[node]) count += passed[node] > passed[tree.parent[node]];
      return count;
    };
    const ends = node => passed[node] === most && passed[tree.parent[node]] < most;
    let likest = 0;
    for (let node = 1; node < tree.size; node++) if (ends(node)) likest = Math.max(likest, likeness(node));
    return heaviest(node => ends(node) && likeness(node) === likest);
  }

  // switchGraph carries the zoom over. If that has not moved since the last switch, it returns to just where it was.
  function switchGraph(index) {
    const shared = new Set(graphs[1].names);
    const zooms = [...trail, zoomed];
    const routes = zooms.map(node => routeTo(node, shared));
    const restored = left?.arrived === zoomed ? left.zooms : null;
    show(index);
    for (const node of restored ?? routes.map(nodeOn)) if (node !== 0) zoom(node);
    left = {zooms, arrived: zoomed};
  }

  const keys = {
    "/": () => {
      element("search").focus();
      element("search").select();
    },
    Enter: () => zoom(selected),
    Escape: () => element("search").value === "" ? back() : clearSearch(),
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
    element("status").textContent = canvas.title || (selected === 0 ? HINT : describe(selected));
  });
  element("search").addEventListener("input", search);
  element("search").addEventListener("keydown", event => {
    if (event.key === "Enter" || event.key === "Escape") view.focus({preventScroll: true});
    if (event.key === "Escape") clearSearch();
  });
  element("own")?.addEventListener("change", event => switchGraph(Number(event.target.checked)));
  element("back").addEventListener("click", back);
  element("reset").addEventListener("click", () => {
    clearSearch();
    zoom(0);
  });
  show(Number(element("own")?.checked ?? false));
  return {figure, view, keys, reveal};
}

const figures = [...document.querySelectorAll("figure")].map(flameGraph);

// sight is the share of a figure that is on the screen. Off the screen it is negative, and falls with the distance.
function sight({figure}) {
  const {top, bottom, height} = figure.getBoundingClientRect();
  const overlap = Math.min(bottom, innerHeight) - Math.max(top, document.querySelector("nav")?.offsetHeight ?? 0);
  return overlap / (overlap > 0 ? Math.min(height, innerHeight) : 1);
}

// inUse returns the graph that the user means: one in sight that has the focus or the pointer, or else the one seen best.
function inUse() {
  const seen = figures.filter(each => sight(each) > 0.25);
  const having = state => seen.find(({figure}) => figure.matches(state));
  return having(":focus-within") ?? having(":hover") ?? [...figures].sort((a, b) => sight(b) - sight(a))[0];
}

// The arrows and Enter belong to the page until a graph has the focus. Only a search may bring a graph into sight.
addEventListener("keydown", event => {
  const graph = inUse();
  if (!graph || event.target.type === "search" || event.ctrlKey || event.metaKey || event.altKey) return;
  const isMeant = event.key === "/" || sight(graph) > 0 && (event.key === "Escape" || graph.view === document.activeElement);
  if (isMeant && graph.keys[event.key]) {
    event.preventDefault();
    graph.keys[event.key]();
  }
});
