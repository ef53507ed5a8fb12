// Sends what the user does to answers.py, and shows what comes back.

const player = new Player({
  frame: (step) => edit({ step }, "step"),
  words: async (step) => (await ask("words", { address, step }))?.words ?? "",
});
const fragments = {};
let address = location.search.slice(1), waiting = [], working = false, diagnosing, accepted = {};

function tell(text, kind = "unhealthy") {
  Object.assign(byId("message"), { hidden: !text, className: kind }).firstChild.textContent = text;
}

// The answer, or nothing if there was a message to show instead.
async function ask(path, body) {
  try {
    const response = await fetch(path, { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) });
    if (!response.headers.get("Content-Type").includes("json")) return await response.blob();
    const answer = await response.json();
    if (!answer.error) return answer;
    tell(answer.error);
  } catch {
    tell("The lab does not answer. Start it again with backscope lab; the address keeps your settings.");
  }
}

function fill(html) {
  for (const [id, text] of Object.entries(html)) {
    if (fragments[id] !== text) byId(id).innerHTML = fragments[id] = text; // escaped in Python
  }
}

function fillForm(values) {
  for (const [name, value] of Object.entries((accepted = values))) {
    const field = document.querySelector(`[name=${name}]`);
    if (!field.dataset.unsent) Object.assign(field, { value, ariaInvalid: null });
  }
}

async function busy(button, work) {
  button.ariaBusy = button.disabled = true;
  try { await work(); } finally { button.ariaBusy = button.disabled = false; }
}

// Edits are made in turn. Of those in one `series`, such as a drag's, only the latest need wait.
function edit(change, series) {
  if (series && waiting.at(-1)?.series === series) waiting.pop().done();
  return new Promise((done) => {
    waiting.push({ change, series, done });
    if (!working) work();
  });
}

async function work() {
  clearTimeout(diagnosing);
  document.body.ariaBusy = working = true;
  while (waiting.length) {
    const { change, done } = waiting.shift();
    const step = player.timeline && player.index < player.last ? player.step : undefined;
    const question = { address, step, ...change }, answer = await ask("view", question);
    if (answer) present(answer, question.step);
    done(answer);
  }
  document.body.ariaBusy = working = false;
  diagnosing = setTimeout(diagnose, 60); // after the drawing, which must not wait for it
}

function present(answer, step) {
  if (answer.address !== address || !player.timeline) {
    byId("diagnosis").ariaBusy = true;
    document.querySelector(`[name=kind][value=${answer.target}]`).checked = true;
    history.replaceState(null, "", `?${(address = answer.address)}`);
  }
  tell(answer.notice, "notice");
  fill(answer.html);
  byId("sketch").setAttribute("points", answer.sketch);
  fillForm(answer.form);
  byId("own-settings").hidden = !answer.form.activation_settings;
  player.load(answer, step);
  placeHandles(answer.handles);
}

async function diagnose() {
  if (byId("diagnosis").ariaBusy !== "true") return;
  const asked = address, answer = await ask("diagnosis", { address });
  if (!answer || asked !== address) return;
  fill(answer.html);
  byId("diagnosis").ariaBusy = false;
}

// What was typed stays in its field until the lab has accepted it.
async function submit(field) {
  const together = "together" in field.form.dataset, values = new FormData(field.form);
  if (field.name === "y") values.set("x", values.getAll("x").filter((column) => column !== field.value));
  const names = together ? [...values.keys()] : [field.name];
  const change = Object.fromEntries(names.map((name) => [name, values.getAll(name).join()]));
  for (const each of side.querySelectorAll("[data-unsent]")) {
    if (field.name === "example" || names.includes(each.name)) delete each.dataset.unsent;
  }
  if (await edit({ edit: "choose", ...change })) return;
  for (const name of names) {
    const each = field.form.querySelector(`[name=${name}]`);
    if (each.type === "text" && each.value !== `${accepted[name] ?? ""}`) each.dataset.unsent = each.ariaInvalid = true;
  }
  fillForm(accepted);
}

async function upload(input) {
  const [file] = input.files;
  const answer = file && (await ask(`upload?name=${encodeURIComponent(file.name)}`, file));
  input.value = "";
  if (!answer) return;
  fill(answer.html);
  await edit({ edit: "choose", file: answer.file });
}

async function download(name) {
  const file = await ask("download", { address, name });
  if (file) element("a", { href: URL.createObjectURL(file), download: name }).click();
}

async function copy(text) {
  const dialog = byId("copied");
  const heading = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Select this and copy it");
  dialog.querySelector("h3").textContent = heading;
  dialog.querySelector("pre").textContent = text;
  dialog.showModal();
}

const side = document.querySelector("aside");
side.onsubmit = (event) => event.preventDefault();
side.oninput = ({ target }) => target.type === "text" && (target.dataset.unsent = true);
side.onchange = ({ target }) => (target.id === "upload" ? upload(target) : target.form && submit(target));
addEventListener("click", ({ target }) => {
  if (target.dataset.edit) busy(target, () => edit(JSON.parse(target.dataset.edit)));
  if (target.dataset.download) busy(target, () => download(target.dataset.download));
});
byId("message").lastChild.onclick = () => tell("");
byId("link").onclick = () => copy(location.href);
byId("python").onclick = () => ask("python", { address }).then((answer) => answer && copy(answer.python));

// A link that cannot be opened says why, over a lab that works.
edit({}).then(async (answer) => {
  if (answer) return;
  const why = byId("message").firstChild.textContent;
  await edit({ address: "" });
  tell(why);
});
