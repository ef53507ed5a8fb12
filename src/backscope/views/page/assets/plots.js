// Draws the panels of glyphs.py with BokehJS. A plot is made once, and then handed new columns.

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

function renderer({ glyph, fixed, columns, palette }, data) {
  const properties = { ...fixed };
  for (const field in columns) properties[field] = { field };
  if (palette) {
    const ends = { low: -0.5, high: palette.length - 0.5 };
    properties.color_mapper = make("LinearColorMapper", { palette, ...ends });
  }
  const source = make("ColumnDataSource", { data });
  return make("GlyphRenderer", { data_source: source, glyph: make(glyph, properties) });
}

class Chart {
  constructor(card) {
    this.card = card;
    this.frame = card.querySelector(".frame"); // lies exactly over the axes' area
    this.plot = make("Plot", {
      name: card.dataset.panel, x_range: make("Range1d"), y_range: make("Range1d"),
      sizing_mode: "stretch_both", toolbar_location: null, outline_line_color: null, title: null,
    });
    this.rulers = { x: this.ruler("below", 0), y: this.ruler("left", 1) };
  }

  ruler(side, dimension) {
    const ticker = make("FixedTicker"), ink = getComputedStyle(document.body);
    const axis = make("LinearAxis", {
      ticker, axis_line_color: ink.getPropertyValue("--faint"), major_tick_line_color: null,
      major_tick_out: 0, major_label_text_color: ink.getPropertyValue("--muted"),
      major_label_policy: make("NoOverlap"),
    });
    const grid = make("Grid", { dimension, ticker, grid_line_color: ink.getPropertyValue("--grid") });
    this.plot.add_layout(axis, side);
    this.plot.add_layout(grid);
    return { axis, grid, ticker };
  }

  // Whether `part` is now other than it was when last asked. Bokeh's layout is slow to redo.
  changed(part, value) {
    const before = (this.seen ??= {})[part];
    return before !== (this.seen[part] = JSON.stringify(value));
  }

  async load(panel, frame) {
    this.panel = panel;
    this.card.hidden = !panel;
    if (!panel) return;
    this.caption(panel);
    for (const name of "xy") if (this.changed(name, panel[name])) this.rule(name, panel);
    const kinds = panel.layers.map((l) => [l.glyph, l.fixed, l.palette, Object.keys(l.columns)]);
    const tables = panel.layers.map((layer) => table(layer.columns, frame));
    if (this.changed("layers", kinds)) this.plot.renderers = panel.layers.map((l, i) => renderer(l, tables[i]));
    else this.plot.renderers.forEach((each, i) => (each.data_source.data = tables[i]));
    this.shown = frame;
    this.reveal();
    this.embedded ??= this.embed();
    await this.embedded;
  }

  async embed() {
    const doc = new (Bokeh.require("document").Document)({ roots: [this.plot] });
    const views = await Bokeh.embed.add_document_standalone(doc, this.card.querySelector(".plot"));
    // Bokeh turns smoothing off before it draws any image, and has no option for it.
    const { ctx } = views.get(this.plot).canvas_view.primary;
    const set = () => Reflect.set(CanvasRenderingContext2D.prototype, "imageSmoothingEnabled", this.panel.smooth, ctx);
    Object.defineProperty(ctx, "imageSmoothingEnabled", { set });
    views.get(this.plot).request_repaint();
  }

  rule(name, panel) {
    const { low, high, ticks } = panel[name], { axis, grid, ticker } = this.rulers[name];
    axis.visible = grid.visible = !panel.bare;
    this.plot[`${name}_range`].setv({ start: low, end: high });
    ticker.ticks = ticks.map(([at]) => at);
    // PlainText, or Bokeh would typeset a class named $$x$$ as TeX.
    axis.major_label_overrides = new Map(ticks.map(([at, text]) => [at, make("PlainText", { text })]));
    const longest = Math.max(3, ...panel.y.ticks.map(([, text]) => text.length));
    const [top, right, bottom, left] = panel.bare ? [0, 0, 0, 0] : [6, 14, 22, 8 + 8 * longest];
    this.plot.setv({
      min_border_top: top, min_border_right: right, min_border_bottom: bottom, min_border_left: left,
    });
    this.frame.style.inset = `${top}px ${right}px ${bottom}px ${left}px`;
  }

  caption({ title, x, y, legend, square, timeline }) {
    if (!this.changed("caption", [title, x.label, y.label, legend, square && [x, y]])) return;
    const find = (selector) => this.card.querySelector(selector);
    find("h3").textContent = title;
    find(".x-label").textContent = x.label;
    find(".y-label").textContent = y.label;
    this.card.classList.toggle("timeline", timeline);
    this.card.classList.toggle("square", square);
    this.card.style.setProperty("--aspect", (x.high - x.low) / (y.high - y.low));
    find(".legend").replaceChildren(...legend.map(([text, colour, kind, optional]) => {
      const entry = element(optional ? "button" : "span", { className: kind, textContent: text });
      entry.style.setProperty("--colour", colour);
      if (optional) entry.onclick = () => this.reveal(!this.revealed);
      return entry;
    }));
  }

  reveal(wanted = this.revealed ?? false) {
    this.revealed = wanted;
    this.card.querySelector(".legend button")?.setAttribute("aria-pressed", wanted);
    this.panel.layers.forEach((l, i) => (this.plot.renderers[i].visible = wanted || !l.optional));
  }

  show(frame, cursor) {
    if (this.panel.timeline) this.frame.style.setProperty("--now", percent(shareOf(this.panel.x, cursor)));
    if (frame === this.shown) return;
    this.shown = frame;
    this.panel.layers.forEach(({ columns }, i) => {
      if (!Object.values(columns).some((column) => column.moving)) return;
      this.plot.renderers[i].data_source.data = table(columns, frame);
    });
  }

  // The values on the axes under a pointer.
  under({ clientX, clientY }) {
    const box = this.frame.getBoundingClientRect();
    const on = ({ low, high }, share) => low + (high - low) * Math.min(Math.max(share, 0), 1);
    const { x, y } = this.panel;
    return [on(x, (clientX - box.left) / box.width), on(y, (box.bottom - clientY) / box.height)];
  }
}
