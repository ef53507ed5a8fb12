// Draws the panels of glyphs.py with BokehJS. A plot is made once, and then handed new columns.
// Titles and ticks are HTML: Bokeh would measure them again for every frame, and typeset $$x$$.

const make = (name, properties = {}) => new Bokeh.Models[name](properties);
const { Uint8NDArray } = Bokeh.require("core/util/ndarray");
const ARRAYS = { u1: Uint8Array, f4: Float32Array, f8: Float64Array };

function bytes(base64) {
  const text = atob(base64), array = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) array[i] = text.charCodeAt(i);
  return array;
}

function element(tag, properties = {}, style = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.style, style);
  return made;
}

const percent = (share) => `${100 * share}%`;
const shareOf = (axis, value) => (value - axis.low) / (axis.high - axis.low);

// A function that does its work at once while `box` is in sight, and otherwise after a lull.
function inSight(box) {
  let seen = true, timer;
  new IntersectionObserver((changes) => (seen = changes.at(-1).isIntersecting || box.hidden)).observe(box);
  return (work) => {
    clearTimeout(timer);
    if (seen) work();
    else timer = setTimeout(work, 120);
  };
}

// A column's items in one frame: numbers, words, lines or images.
function items({ moving, values }, frame) {
  if (Array.isArray(values)) return moving ? values[frame] : values;
  values.flat ??= new ARRAYS[values.dtype](bytes(values.base64).buffer);
  const [count, ...shape] = values.shape.slice(moving ? 1 : 0);
  const size = shape.reduce((a, b) => a * b, 1), first = moving ? frame * count * size : 0;
  return Array.from({ length: count }, (_, i) => {
    if (!shape.length) return values.flat[first + i];
    const item = values.flat.subarray(first + i * size, first + (i + 1) * size);
    return shape.length === 1 ? item : new Uint8NDArray(item, shape);
  });
}

function table(columns, frame) {
  const found = Object.entries(columns).map(([name, column]) => [name, items(column, frame)]);
  const count = found.map(([, each]) => each.length).find((length) => length !== 1) ?? 1;
  const full = (each) => (each.length === count ? each : Array(count).fill(each[0]));
  return Object.fromEntries(found.map(([name, each]) => [name, full(each)]));
}

function renderer(name, { glyph, fixed, columns, palette, level }, data) {
  const properties = { ...fixed };
  for (const field in columns) properties[field] = { field };
  if (palette) {
    const ends = { low: -0.5, high: palette.length - 0.5 };
    properties.color_mapper = make("LinearColorMapper", { palette, ...ends });
  }
  const source = make("ColumnDataSource", { data });
  return make("GlyphRenderer", { name, level, data_source: source, glyph: make(glyph, properties) });
}

// Three habits of BokehJS that it has no options for.
function tune(view, isSmooth) {
  // It asks the style sheets about every property at every paint, and ours set none.
  Bokeh.require("core/visuals/visual").VisualProperties.prototype._get_css_value = () => "";
  // It waits a frame's time before it asks for a frame, which halves the rate of a scrub.
  let painting;
  view.throttled_paint = () => (painting ??= new Promise(requestAnimationFrame).then(() => {
    painting = undefined;
    view.repaint();
  }));
  // It turns smoothing off before it draws any image.
  for (const { ctx } of [view.canvas_view.primary, view.canvas_view.overlays]) {
    const set = () => Reflect.set(CanvasRenderingContext2D.prototype, "imageSmoothingEnabled", isSmooth(), ctx);
    Object.defineProperty(ctx, "imageSmoothingEnabled", { set });
  }
  if (isSmooth()) view.request_repaint();
}

class Chart {
  constructor(card) {
    this.card = card;
    this.frame = this.find(".frame"); // lies exactly over the plot
    this.soon = inSight(card);
    this.plot = make("Plot", {
      name: card.dataset.panel, x_range: make("Range1d"), y_range: make("Range1d"),
      min_border: 1, // Bokeh does not clear a canvas's very edge
      sizing_mode: "stretch_both", toolbar_location: null, outline_line_color: null, title: null,
      background_fill_color: null, border_fill_color: null,
    });
  }

  find(selector) { return this.card.querySelector(selector); }

  // Whether `part` is now other than it was when last asked.
  changed(part, value) {
    const before = (this.seen ??= {})[part];
    return before !== (this.seen[part] = JSON.stringify(value));
  }

  // Nothing is drawn until `show`.
  load(panel) {
    this.panel = panel;
    this.card.hidden = !panel;
  }

  show(frame, cursor) {
    const { panel } = this;
    if (panel.timeline) this.frame.style.setProperty("--now", percent(shareOf(panel.x, cursor)));
    this.soon(() => {
      if (panel !== this.drawn) this.draw(panel, frame);
      else if (frame !== this.shown) panel.layers.forEach((layer, i) => layer.moving && this.feed(i, frame));
      this.shown = frame;
    });
  }

  feed(index, frame) {
    this.plot.renderers[index].data_source.data = table(this.drawn.layers[index].columns, frame);
  }

  draw(panel, frame) {
    this.drawn = panel;
    this.caption(panel);
    for (const name of "xy") if (this.changed(name, panel[name])) this.rule(name, panel[name]);
    // Building a renderer is slow, so one of the same kind is used again.
    const spare = [...this.plot.renderers];
    this.plot.renderers = panel.layers.map((layer) => {
      const { glyph, fixed, palette, level, columns } = layer, data = table(columns, frame);
      const name = JSON.stringify([glyph, fixed, palette, level, Object.keys(columns)]);
      const index = spare.findIndex((each) => each.name === name);
      if (index < 0) return renderer(name, layer, data);
      spare[index].data_source.data = data;
      return spare.splice(index, 1)[0];
    });
    this.reveal();
    this.embedded ??= this.embed();
  }

  async embed() {
    const doc = new (Bokeh.require("document").Document)({ roots: [this.plot] });
    const views = await Bokeh.embed.add_document_standalone(doc, this.find(".plot"));
    tune(views.get(this.plot), () => this.drawn.smooth);
  }

  rule(name, { low, high, ticks }) {
    this.plot[`${name}_range`].setv({ start: low, end: high });
    this.find(`.${name}-ticks`).replaceChildren(...ticks.map(([share, text, room]) =>
      Object.assign(element("span", { textContent: text }), { style: `--at: ${percent(share)}; --room: ${room}px` })));
    if (name === "y") this.card.style.setProperty("--digits", Math.max(3, ...ticks.map(([, text]) => text.length)));
  }

  caption({ title, x, y, legend, bare, square, timeline }) {
    if (!this.changed("caption", [title, x.label, y.label, legend, square && [x, y]])) return;
    this.find("h3").textContent = title;
    this.find(".x-label").textContent = x.label;
    this.find(".y-label").textContent = y.label;
    for (const [name, on] of Object.entries({ bare, square, timeline })) this.card.classList.toggle(name, on);
    this.card.style.setProperty("--aspect", (x.high - x.low) / (y.high - y.low));
    this.find(".legend").replaceChildren(...legend.map(([text, colour, kind, optional]) => {
      const entry = element(optional ? "button" : "span", { className: kind, textContent: text });
      entry.style.setProperty("--colour", colour);
      if (optional) entry.onclick = () => this.reveal(!this.revealed);
      return entry;
    }));
  }

  reveal(wanted = this.revealed ?? false) {
    this.revealed = wanted;
    this.find(".legend button")?.setAttribute("aria-pressed", wanted);
    this.drawn.layers.forEach((l, i) => (this.plot.renderers[i].visible = wanted || !l.optional));
  }

  // The values on the axes under a pointer.
  under({ clientX, clientY }) {
    const box = this.frame.getBoundingClientRect();
    const on = ({ low, high }, share) => low + (high - low) * Math.min(Math.max(share, 0), 1);
    const { x, y } = this.panel;
    return [on(x, (clientX - box.left) / box.width), on(y, (box.bottom - clientY) / box.height)];
  }
}
