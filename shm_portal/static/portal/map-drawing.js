// Draws a map in Web Mercator, which is what tiles use. A place is {x, y}, with the world 1 wide;
// a view is the place at its centre and `scale`, the world's width in pixels.

const EQUATOR_M = 40075017;
const LAST_LATITUDE = 85.05;
const TILE_PX = 256;
const DEEPEST_TILES = 19;
const NUMBERED = 10;
const MARK_PX = { severe: 15, moderate: 14, unknown: 12, minor: 10, none: 8 };

export function project(longitude, latitude) {
  const radians = (Math.max(-LAST_LATITUDE, Math.min(LAST_LATITUDE, latitude)) * Math.PI) / 180;
  return { x: longitude / 360 + 0.5, y: 0.5 - Math.asinh(Math.tan(radians)) / (2 * Math.PI) };
}

// Cuts the world at the widest gap between places, so that Fiji is in one piece.
export function gather(places) {
  const xs = places.map((place) => place.x).sort((a, b) => a - b);
  let cut = 0;
  let widest = xs[0] + 1 - xs.at(-1);
  xs.forEach((x, index) => {
    if (x - xs[index - 1] > widest) [cut, widest] = [x, x - xs[index - 1]];
  });
  for (const place of places) if (place.x < cut) place.x += 1;
}

export function pixel(place, view) {
  const east = place.x - view.x;
  return [view.width / 2 + (east - Math.round(east)) * view.scale, view.height / 2 + (place.y - view.y) * view.scale];
}

export function draw(canvas, view, data, tileAt) {
  const ratio = Math.max(2, devicePixelRatio); // sharp on paper too
  canvas.width = view.width * ratio;
  canvas.height = view.height * ratio;
  const pen = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  pen.scale(ratio, ratio);
  pen.font = `600 11px ${style.fontFamily}`;
  pen.lineJoin = "round";
  const outlined = (shape, width = 3) => {
    Object.assign(pen, { fillStyle: colour("ink"), strokeStyle: colour("surface"), lineWidth: width });
    pen.stroke(shape);
    pen.fill(shape);
  };
  const write = (words, x, y, textAlign = "left") => {
    Object.assign(pen, { textAlign, fillStyle: colour("ink"), strokeStyle: colour("surface"), lineWidth: 3 });
    pen.strokeText(words, x, y);
    pen.fillText(words, x, y);
  };

  if (data.tile_url) tiles(pen, view, tileAt, colour);
  const visible = data.places
    .map((place) => [place, ...pixel(place, view)])
    .filter(([, x, y]) => x > -10 && y > -10 && x < view.width + 10 && y < view.height + 10);
  const shrink = Math.max(0.5, Math.min(1, Math.sqrt((view.width * view.height) / visible.length) / 22));
  const marks = Object.fromEntries(Object.entries(data.looks).map(([name, look]) => {
    const size = MARK_PX[name] * (name === "severe" ? Math.sqrt(shrink) : shrink);
    return [name, { size, image: stamp(look.shape, size * ratio, colour(name), colour("surface")) }];
  }));
  const mark = ([place, x, y]) => {
    const { size, image } = marks[place.damageClass];
    pen.drawImage(image, x - size * 0.625, y - size * 0.625, size * 1.25, size * 1.25);
    if (place.isProvisional) ring(pen, x, y, size * 0.6 + 3, colour("ink"));
    if (place.isChanged) write("Δ", x - size * 0.6 - 5, y + 4, "center");
  };
  // The most urgent is drawn last, so that nothing hides it.
  const first = visible.filter(([place]) => place.rank <= NUMBERED);
  visible.slice(first.length).reverse().forEach(mark);
  if (data.centre) epicentre(view, data.centre, outlined, write);
  first.toReversed().forEach(mark);
  if (!data.is_filtered) number(first, write);
  scaleBar(view, data, outlined, write);
  outlined(new Path2D("M18 10l6 16-6-4-6 4z"));
  write("N", 18, 39, "center");
}

function stamp(shape, sizePx, fill, halo) {
  const side = Math.ceil(sizePx * 1.25);
  const image = new OffscreenCanvas(side, side);
  const pen = image.getContext("2d");
  const path = new Path2D(shape);
  pen.scale(side / 20, side / 20);
  pen.translate(2, 2);
  Object.assign(pen, { strokeStyle: halo, fillStyle: halo, lineWidth: 2.5, lineJoin: "round" });
  pen.stroke(path);
  pen.fill(path);
  pen.fillStyle = fill;
  pen.fill(path, "evenodd");
  return image;
}

function ring(pen, x, y, radius, strokeStyle) {
  pen.save();
  Object.assign(pen, { strokeStyle, lineWidth: 1.25 }).setLineDash([3, 2]);
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.stroke();
  pen.restore();
}

function number(first, write) {
  const taken = [];
  for (const [place, x, y] of first) {
    if (taken.some(([atX, atY]) => Math.abs(atX - x) < 14 && Math.abs(atY - y) < 11)) continue;
    taken.push([x, y]);
    write(place.rank, x + 7, y - 6);
  }
}

// Out of view, an arrow at the edge points to it.
function epicentre(view, place, outlined, write) {
  const [middleX, middleY] = [view.width / 2, view.height / 2];
  const [x, y] = pixel(place, view);
  const within = Math.min(1, (middleX - 14) / Math.abs(x - middleX), (middleY - 14) / Math.abs(y - middleY));
  const [atX, atY] = [middleX + (x - middleX) * within, middleY + (y - middleY) * within];
  const star = "M0-12l2.7 8.3h8.7l-7 5.1 2.7 8.3L0 4.6l-7.1 5.1 2.7-8.3-7-5.1h8.7z";
  const turn = within < 1 ? (Math.atan2(y - middleY, x - middleX) * 180) / Math.PI : 0;
  const shape = new Path2D();
  shape.addPath(new Path2D(within < 1 ? "M10 0L-7 7l4-7-4-7z" : star), new DOMMatrix().translate(atX, atY).rotate(turn).scale(within < 1 ? 1 : 1.25));
  outlined(shape);
  if (within < 1) write("★", atX - Math.sign(x - middleX) * 14, atY - Math.sign(y - middleY) * 10 + 4, "center");
}

function scaleBar(view, data, outlined, write) {
  const pixelM = EQUATOR_M / view.scale / Math.cosh(2 * Math.PI * (0.5 - view.y));
  const mostM = 100 * pixelM;
  const unit = mostM < data.unit.size_m ? data.short_unit : data.unit;
  const power = 10 ** Math.floor(Math.log10(mostM / unit.size_m));
  const length = power * [5, 2, 1].find((step) => step * power * unit.size_m <= mostM * 1.001);
  const width = (length * unit.size_m) / pixelM;
  outlined(new Path2D(`M10 ${view.height - 16}h1.5v4h${width - 3}v-4h1.5v6h${-width}z`));
  write(`${length.toLocaleString("en")} ${unit.symbol}`, 10, view.height - 21);
}

function tiles(pen, view, tileAt, colour) {
  const z = Math.max(0, Math.min(DEEPEST_TILES, Math.round(Math.log2(view.scale / TILE_PX))));
  const count = 2 ** z;
  const size = view.scale / count;
  const [left, top] = [view.x * view.scale - view.width / 2, view.y * view.scale - view.height / 2];
  for (let x = Math.floor(left / size); x * size < left + view.width; x++) {
    for (let y = Math.max(0, Math.floor(top / size)); y < count && y * size < top + view.height; y++) {
      const image = tileAt(z, ((x % count) + count) % count, y);
      if (image.naturalWidth) pen.drawImage(image, x * size - left, y * size - top, size + 0.5, size + 0.5);
    }
  }
  // A veil, so that the classes' colours stand out.
  Object.assign(pen, { globalAlpha: 0.5, fillStyle: colour("surface") });
  pen.fillRect(0, 0, view.width, view.height);
  pen.globalAlpha = 1;
}
