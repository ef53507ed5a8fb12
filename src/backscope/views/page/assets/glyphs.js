// Paints the layers of glyphs.py on a canvas. Each painter takes one item of a layer's columns.

const ARRAYS = { u1: Uint8Array, f4: Float32Array, f8: Float64Array };

function bytes(base64) {
  const text = atob(base64), array = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) array[i] = text.charCodeAt(i);
  return array;
}

// A column's values in one frame: numbers, words, or an array for each line or image.
function valuesOf({ moving, values }, frame) {
  if (Array.isArray(values)) return moving ? values[frame] : values;
  values.flat ??= new ARRAYS[values.dtype](bytes(values.base64).buffer);
  const [count, ...shape] = values.shape.slice(moving ? 1 : 0);
  const size = shape.reduce((a, b) => a * b, 1), first = moving ? frame * count * size : 0;
  return Array.from({ length: count }, (_, i) =>
    shape.length ? values.flat.subarray(first + i * size, first + (i + 1) * size) : values.flat[first + i]);
}

// A layer's lines, dots, labels or images in one frame. A column with one value gives it to all.
function itemsOf({ columns }, frame) {
  const found = Object.entries(columns).map(([name, column]) => [name, valuesOf(column, frame)]);
  const count = found.map(([, values]) => values.length).find((length) => length !== 1) ?? 1;
  return Array.from({ length: count }, (_, i) => {
    const item = {};
    for (const [name, values] of found) item[name] = values[i % values.length];
    return item;
  });
}

// Corners, in radii from the centre. An arrowhead points to the right.
const SHAPES = {
  diamond: [[1.41, 0], [0, 1.41], [-1.41, 0], [0, -1.41]],
  arrowhead: [[1.15, 0], [-0.58, 1], [-0.58, -1]],
};

// `across` and `down` turn values into pixels. A canvas ignores a place that is not finite.
const PAINTERS = {
  lines(pen, across, down, { dashed }, { xs, ys, colour, width }) {
    if (!(width > 0)) return;
    pen.setLineDash(dashed ? [6, 4] : []);
    Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
    pen.beginPath();
    for (let i = 0, joined = false; i < xs.length; i++) {
      if (joined) pen.lineTo(across(xs[i]), down(ys[i]));
      else pen.moveTo(across(xs[i]), down(ys[i]));
      joined = Number.isFinite(xs[i] + ys[i]);
    }
    pen.stroke();
  },

  dots(pen, across, down, { shape, outline, outline_width }, { x, y, colour, size, heading = 0 }) {
    if (!(size > 0)) return;
    const radius = size / 2, cos = radius * Math.cos(heading), sin = radius * Math.sin(heading);
    pen.beginPath();
    if (!shape) pen.arc(across(x), down(y), radius, 0, 2 * Math.PI);
    for (const [a, b] of SHAPES[shape] ?? []) pen.lineTo(across(x) + a * cos - b * sin, down(y) - a * sin - b * cos);
    pen.closePath();
    pen.fillStyle = colour;
    pen.fill();
    if (outline) Object.assign(pen, { strokeStyle: outline, lineWidth: outline_width }).stroke();
  },

  labels(pen, across, down, { size, align, backing }, { x, y, text, colour }) {
    if (!text) return;
    Object.assign(pen, { font: `${size}px Helvetica, Arial, sans-serif`, textAlign: align, textBaseline: "middle" });
    if (backing) {
      const { width } = pen.measureText(text), left = across(x) - width * { left: 0, center: 0.5, right: 1 }[align];
      pen.fillStyle = backing;
      pen.fillRect(left - 1, down(y) - size / 2 - 2, width + 2, size + 3);
    }
    pen.fillStyle = colour;
    pen.fillText(text, across(x), down(y));
  },

  heat(pen, across, down, { extent: [left, right, bottom, top], columns, palette, smooth }, { shades }) {
    const image = new ImageData(columns, shades.length / columns), source = new OffscreenCanvas(image.width, image.height);
    const pixels = new Uint32Array(image.data.buffer), colours = new Uint32Array(bytes(palette).buffer);
    for (let i = 0; i < shades.length; i++) pixels[i] = colours[shades[i]];
    source.getContext("2d").putImageData(image, 0, 0);
    pen.imageSmoothingEnabled = smooth;
    pen.transform(across(right) - across(left), 0, 0, down(top) - down(bottom), across(left), down(bottom));
    pen.drawImage(source, 0, 0, 1, 1); // its first row is the lowest
  },
};

function paint(canvas, { width, height }, { x, y }, layers) {
  const pixels = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== pixels.width || canvas.height !== pixels.height) Object.assign(canvas, pixels);
  const pen = canvas.getContext("2d");
  const across = (value) => width * shareOf(x, value), down = (value) => height * (1 - shareOf(y, value));
  pen.clearRect(0, 0, canvas.width, canvas.height);
  for (const layer of layers) {
    pen.save();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.globalAlpha = layer.style.alpha ?? 1;
    for (const item of layer.items) PAINTERS[layer.glyph](pen, across, down, layer.style, item);
    pen.restore();
  }
}

const shareOf = (axis, value) => (value - axis.low) / (axis.high - axis.low);
