// Lays out the graph that the server sent, to fit the room. The same graph always gives the same picture.

const HEIGHT = 28; // of a node
const MARGIN = 14;
const svg = document.querySelector("#graph");
const set = (element, values) => Object.entries(values).forEach(([name, value]) => element.setAttribute(name, value));

const nodes = [...(svg?.querySelectorAll(".node") ?? [])].map((element) => {
  const width = element.querySelector("text").getComputedTextLength() + 36;
  set(element.querySelector("rect"), { x: -width / 2, y: -HEIGHT / 2, width, height: HEIGHT, rx: HEIGHT / 2 });
  set(element.querySelector("circle"), { cx: 14 - width / 2 });
  set(element.querySelector("text"), { x: 24 - width / 2 });
  return { element, width, x: 0, y: 0, near: new Set() };
});
const edges = [...(svg?.querySelectorAll(".edge") ?? [])].map((element) => {
  const [from, to] = [nodes[element.dataset.from], nodes[element.dataset.to]];
  from.near.add(to);
  to.near.add(from);
  return { element, from, to, label: element.querySelector("text").getComputedTextLength() };
});
let width = 0;
let height = 0;

function stepsFrom(start) {
  const steps = new Map([[start, 0]]);
  for (const [node, taken] of steps) for (const next of node.near) if (!steps.has(next)) steps.set(next, taken + 1);
  return steps;
}

// Stress majorisation: each node moves to where its distances best match the numbers of steps to the others.
function arrange(group) {
  const steps = group.map(stepsFrom);
  group.forEach((node, at) => Object.assign(node, { x: Math.sqrt(at) * Math.cos(at * 2.4), y: Math.sqrt(at) * Math.sin(at * 2.4) }));
  for (let round = 0; round < Math.min(300, 12000 / group.length) && group.length > 1; round++) {
    group.forEach((node, at) => {
      let [x, y, total] = [0, 0, 0];
      for (const other of group) {
        if (other === node) continue;
        const ideal = steps[at].get(other);
        const weight = ideal ** -2;
        const stretch = ideal / (Math.hypot(node.x - other.x, node.y - other.y) || 1);
        x += weight * (other.x + (node.x - other.x) * stretch);
        y += weight * (other.y + (node.y - other.y) * stretch);
        total += weight;
      }
      Object.assign(node, { x: x / total, y: y / total });
    });
  }
}

// Turns a group so that its longest side lies along the box's, and stretches it to fill the box.
function fit(group, box) {
  const mean = (value) => group.reduce((sum, node) => sum + value(node), 0) / group.length;
  const [cx, cy] = [mean(({ x }) => x), mean(({ y }) => y)];
  const lean = Math.atan2(2 * mean(({ x, y }) => (x - cx) * (y - cy)), mean(({ x, y }) => (x - cx) ** 2 - (y - cy) ** 2)) / 2;
  const angle = (box.width < 2 * box.height && (width < 600 || group.length < 3) ? Math.PI / 2 : 0) - lean;
  for (const node of group) {
    const [x, y] = [node.x - cx, node.y - cy];
    Object.assign(node, { x: x * Math.cos(angle) - y * Math.sin(angle), y: x * Math.sin(angle) + y * Math.cos(angle) });
  }
  const widest = Math.max(...group.map((node) => node.width));
  for (const [axis, room, start, size, most] of [["x", box.width - widest - 2 * MARGIN, box.x, box.width, 250], ["y", box.height - HEIGHT - 3 * MARGIN, box.y, box.height, 170]]) {
    const [low, high] = [Math.min(...group.map((node) => node[axis])), Math.max(...group.map((node) => node[axis]))];
    const scale = Math.min(Math.max(room, 0) / (high - low || 1), most);
    for (const node of group) node[axis] = start + size / 2 + (node[axis] - (low + high) / 2) * scale;
  }
}

function keepInside(node) {
  node.x = Math.max(node.width / 2 + 4, Math.min(width - node.width / 2 - 4, node.x));
  node.y = Math.max(HEIGHT / 2 + MARGIN, Math.min(height - HEIGHT / 2 - MARGIN, node.y));
}

// Pushes overlapping nodes apart. Says whether that succeeded.
function separate() {
  for (let round = 0; round < 200; round++) {
    let isClear = true;
    nodes.forEach((one, at) => {
      for (const other of nodes.slice(at + 1)) {
        const across = (one.width + other.width) / 2 + 10 - Math.abs(one.x - other.x);
        const down = HEIGHT + 8 - Math.abs(one.y - other.y);
        if (across <= 0 || down <= 0) continue;
        isClear &&= across < 8 || down < 6;
        const [axis, depth] = across < down ? ["x", across] : ["y", down];
        const push = (one[axis] < other[axis] ? -0.55 : 0.55) * depth;
        one[axis] += push;
        other[axis] -= push;
      }
    });
    nodes.forEach(keepInside);
    if (isClear) return true;
  }
  return false;
}

// Each connected group gets a box by its size. The boxes fill rows, the largest first.
function layOut(roominess) {
  const groups = [];
  for (const node of nodes) if (!groups.some((group) => group.includes(node))) groups.push([...stepsFrom(node).keys()]);
  const rows = [];
  for (const group of groups.sort((one, other) => other.length - one.length)) {
    const across = Math.min(width, group.length < 3 ? Math.max(...group.map((node) => node.width)) + 40 : group.length * 72);
    const area = group.reduce((sum, node) => sum + (node.width + 30) * (node.element.matches(".type-file") ? 75 : 230), 0);
    const down = roominess * (group.length === 1 ? 64 : Math.min(Math.max(area / across, 150), Math.max(width < 600 ? 760 : 460, area / across / 2)));
    const row = rows.find((each) => each.used + across <= width && (each.down < 2 * down || groups.length < 4)) ?? rows[rows.push({ used: 0, down: 0, boxes: [] }) - 1];
    row.boxes.push({ group, across });
    Object.assign(row, { used: row.used + across, down: Math.max(row.down, down) });
  }
  const taken = rows.reduce((sum, row) => sum + row.down, 0);
  height = Math.max(taken + 2 * MARGIN, 360);
  let y = MARGIN;
  for (const row of rows) {
    const box = { x: 0, y, height: (row.down * (height - 2 * MARGIN)) / taken };
    for (const { group, across } of row.boxes) {
      box.width = (across * width) / row.used;
      arrange(group);
      fit(group, box);
      // In one line, a long path would leave no room for its labels.
      if (svg.dataset.mode === "path" && group.length > 4 && width >= 600) group.forEach((node, at) => (node.y = height / 2 + (at % 2 ? 60 : -60)));
      box.x += box.width;
    }
    y += box.height;
  }
  return separate();
}

// Where a line towards a point leaves a node.
function rim(node, x, y) {
  const share = Math.min((node.width / 2 + 1) / Math.abs(x - node.x), (HEIGHT / 2 + 2) / Math.abs(y - node.y), 1);
  return [node.x + (x - node.x) * share, node.y + (y - node.y) * share];
}

function draw() {
  const taken = nodes.map(({ x, y, width }) => ({ x, y, width, height: HEIGHT }));
  for (const { element, x, y } of nodes) set(element, { transform: `translate(${x} ${y})` });
  for (const edge of edges) {
    const { element, from, to } = edge;
    const twins = edges.filter((other) => (other.from === from && other.to === to) || (other.from === to && other.to === from));
    const bend = ((twins.indexOf(edge) - (twins.length - 1) / 2) * (from === twins[0].from ? 64 : -64)) / (Math.hypot(to.x - from.x, to.y - from.y) || 1);
    const via = [(from.x + to.x) / 2 + (from.y - to.y) * bend, (from.y + to.y) / 2 + (to.x - from.x) * bend];
    const [start, end] = [rim(from, ...via), rim(to, ...via)];
    const [x, y] = [0, 1].map((axis) => (start[axis] + 2 * via[axis] + end[axis]) / 4);
    set(element.querySelector("path"), { d: `M${start}Q${via} ${end}` });
    set(element.querySelector("text"), { x, y });
    // A label with no room shows when one of its ends is pointed at.
    const isCrowded = taken.some((box) => Math.abs(box.x - x) < (box.width + edge.label) / 2 && Math.abs(box.y - y) < box.height / 2 + 6);
    element.classList.toggle("crowded", isCrowded);
    if (!isCrowded) taken.push({ x, y, width: edge.label, height: 12 });
  }
}

function point(node) {
  svg.classList.toggle("pointing", Boolean(node));
  for (const each of nodes) each.element.classList.toggle("near", each === node || each.near.has(node));
  for (const { element, from, to } of edges) element.classList.toggle("near", from === node || to === node);
}

for (const node of nodes) {
  const { element } = node;
  let grip = null;
  let wasDragged = false;
  for (const name of ["pointerenter", "focus"]) element.addEventListener(name, () => point(node));
  for (const name of ["pointerleave", "blur"]) element.addEventListener(name, () => point(null));
  element.addEventListener("dragstart", (event) => event.preventDefault());
  element.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "touch" || event.button) return; // a finger scrolls the page
    [grip, wasDragged] = [{ x: event.clientX - node.x, y: event.clientY - node.y }, false];
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (!grip) return;
    const [x, y] = [event.clientX - grip.x, event.clientY - grip.y];
    if (!(wasDragged ||= Math.hypot(x - node.x, y - node.y) > 4)) return;
    keepInside(Object.assign(node, { x, y }));
    draw();
  });
  element.addEventListener("lostpointercapture", () => (grip = null));
  element.addEventListener("click", (event) => wasDragged && event.detail && event.preventDefault());
}

if (svg) {
  new ResizeObserver(() => {
    if (!svg.clientWidth || svg.clientWidth === width) return;
    width = svg.clientWidth;
    [1, 1.3, 1.7, 2.3, 3.2].some(layOut);
    set(svg, { height });
    draw();
    svg.classList.add("drawn");
  }).observe(document.querySelector(".top"));
}
