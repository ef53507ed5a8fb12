// What is done with the pointer: dragging neurons, drawing a target, and picking from the map.

const start = player.stages[0].charts.start;
let held, gesture; // the handle under the pointer, which the lab's answers must not pull back

function put(handle, chart, x, y) {
  handle.style.left = percent(shareOf(chart.panel.x, x));
  handle.style.bottom = percent(shareOf(chart.panel.y, y));
  handle.at = [x, y];
}

function placeHandles(handles) {
  if (start.frame.children.length !== handles.length) start.frame.replaceChildren(...handles.map(newHandle));
  handles.forEach(({ x, y }, i) => start.frame.children[i] !== held && put(start.frame.children[i], start, x, y));
}

function newHandle({ neuron, part, colour, label }) {
  const handle = element("button", { className: `handle ${part}`, title: label, ariaLabel: label });
  handle.style.setProperty("--colour", colour);
  handle.move = (x, y) => {
    put(handle, start, ...(part === "origin" ? [x, handle.at[1]] : [handle.at[0], y]));
    edit({ edit: "drag", neuron, part, x, y }, gesture);
  };
  handle.onfocus = () => (gesture = {});
  handle.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    handle.move(...[start.panel.x, start.panel.y].map(({ low, high }, i) => handle.at[i] + (by * (high - low)) / 50));
  };
  return handle;
}

// Where handles overlap, the one whose centre is nearest is meant.
start.frame.onpointerdown = ({ target, pointerId, clientX, clientY }) => {
  if (target === start.frame) return;
  const distances = [...start.frame.children].map((handle) => {
    const { x, y, width, height } = handle.getBoundingClientRect();
    return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
  });
  [held, gesture] = [start.frame.children[nearest(distances, 0)], {}];
  start.frame.setPointerCapture(pointerId);
};
start.frame.onpointermove = (event) => held?.move(...start.under(event, 2));
start.frame.onlostpointercapture = ({ target }) => target === start.frame && (held = undefined);

const pad = byId("pad");
let stroke;
function extend({ clientX, clientY }) {
  const { left, bottom, width, height } = pad.getBoundingClientRect();
  stroke.push([(clientX - left) / width, (bottom - clientY) / height].map((share) => Math.min(Math.max(share, 0), 1)));
  byId("stroke").setAttribute("points", stroke.map(([x, y]) => [x, 1 - y]).join(" "));
}
pad.onpointerdown = (event) => {
  pad.setPointerCapture(event.pointerId);
  stroke = [];
  extend(event);
};
pad.onpointermove = (event) => stroke && extend(event);
pad.onlostpointercapture = async () => {
  const drawn = stroke;
  stroke = undefined;
  if (drawn.length > 1) await edit({ edit: "draw", stroke: drawn });
  byId("stroke").removeAttribute("points");
};

const [basins, endings] = [...document.querySelectorAll(".atlas [data-panel]")].map((card) => new Chart(card));
const clearMap = () => (basins.card.hidden = endings.card.hidden = true);
clearMap();

// `zoom` is the map's middle, in shares of the whole, and how often its side is halved.
async function drawMap(mapped, axes, zoom) {
  const asked = shown.run, answer = await ask("map", { address: mapped, ...axes, zoom });
  if (!answer || asked !== shown.run) return;
  for (const [name, chart] of Object.entries({ basins, endings })) {
    chart.load(answer[name]);
    chart.show(0);
  }
  const [across, upward, times] = answer.zoom;
  let focus = [across, upward];
  basins.frame.replaceChildren();
  basins.frame.onclick = (event) => {
    const [x, y] = basins.under(event), pick = element("i", { className: "pick" });
    const offset = (at, { low, high }) => ((at - low) / (high - low) - 0.5) / 2 ** times;
    focus = [across + offset(x, basins.drawn.x), upward + offset(y, basins.drawn.y)];
    put(pick, basins, x, y);
    basins.frame.replaceChildren(pick);
    edit({ edit: "visit", mapped, ...axes, x, y, zoom: answer.zoom });
    if (!times) scrollTo({ top: 0, behavior: "smooth" });
  };
  for (const [id, change] of [["zoom-in", 1], ["zoom-out", -1]]) {
    byId(id).onclick = ({ target }) => busy(target, () => drawMap(mapped, axes, [...focus, times + change]));
  }
  byId("zoom-out").hidden = !times;
  basins.card.scrollIntoView({ block: "nearest" });
}

byId("map").onclick = ({ target }) => busy(target, () =>
  drawMap(shown.run, { across: byId("across").value, upward: byId("upward").value }, []));
