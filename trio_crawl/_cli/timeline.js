// Only what is in view is drawn, on a canvas, as a crawl has far more exchanges than a page can have elements.
const [view, spacer, canvas, tip, zoom, filter, summary] =
  ["main", "#lanes", "canvas", "#tip", "#zoom", "#filter", "#summary"].map(name => document.querySelector(name));
const pen = canvas.getContext("2d");
const HOSTS = 210, MARGIN = 24, AXIS = 28, ROW = 14, MOST_ROWS = 12, LABEL_WIDTH = 90;
const STEPS = [.001, .002, .005, .01, .02, .05, .1, .2, .5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];
const KINDS = {robots: "robots.txt", page: "page", hop: "redirect hop", retry: "retry", probe: "probe"};
const COLOURS = ["green", "blue", "grey", "amber", "red", "ink"];  // a later one is drawn over an earlier
const SHAPES = {
  page: "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
  robots: "M0-6.5L6.5 0L0 6.5L-6.5 0z",
  hop: "M-5-6L6 0L-5 6z",
  retry: "M-5.5 0a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0-11 0M-3 0a3 3 0 1 1 6 0a3 3 0 1 1-6 0",
  probe: "M0-8L2-2.3L8-2L3.3 1.7L5 8L0 4.3L-5 8L-3.3 1.7L-8-2L-2-2.3z",
  challenge: "M-6-4L-4-6L0-2L4-6L6-4L2 0L6 4L4 6L0 2L-4 6L-6 4L-2 0z",
};
for (const name in SHAPES) SHAPES[name] = new Path2D(SHAPES[name]);

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function duration(seconds) {
  const [unit, size] = [["days", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${+(seconds / size).toFixed(seconds >= 10 ? 1 : 3)} ${unit}`;
}

function clock(time, step) {
  const decimals = Math.max(0, -Math.floor(Math.log10(step)));
  const whole = Math.floor(time + 1e-6), two = number => String(number).padStart(2, "0");
  const minutes = whole < 3600 ? Math.floor(whole / 60) : Math.floor(whole / 3600) + ":" + two(Math.floor(whole / 60) % 60);
  return minutes + ":" + two(whole % 60) + Math.abs(time - whole).toFixed(decimals).slice(1);
}

function read(line) {
  const [host, start, seconds, kind, status, error, request, bytes, delay, pause, rest, ...headers] = JSON.parse(line);
  const colour = error === "blocked" ? "ink" : error || !status ? "grey" :
    status < 300 ? "green" : status < 400 ? "blue" : status < 500 ? "amber" : "red";
  return {host, start, end: start + seconds, kind, status, error, request, bytes, delay, pause, rest, headers, colour};
}

// What follows the last line break is empty, or was cut short.
const lines = document.querySelector("#exchanges").textContent.split("\n").slice(0, -1);
const all = lines.filter(Boolean).map(read).sort((one, other) => one.start - other.start);
const length = all.reduce((last, each) => Math.max(last, each.end), 0) || 1;
let lanes = [], from = 0, isDrawDue = false;

function arrange() {
  const wanted = filter.value.trim().toLowerCase(), byHost = new Map();
  const matches = each => `${each.request} ${each.status} ${each.error}`.toLowerCase().includes(wanted);
  const shown = wanted ? all.filter(matches) : all;
  const totals = Object.fromEntries(Object.keys(KINDS).map(kind => [kind, 0]));
  for (const each of shown) {
    if (!byHost.has(each.host)) byHost.set(each.host, {host: each.host, log: [], busyUntil: [], troubles: 0});
    const lane = byHost.get(each.host), free = lane.busyUntil.findIndex(end => end <= each.start + 2e-4);
    each.row = free >= 0 ? free : Math.min(lane.busyUntil.length, MOST_ROWS - 1);  // overlapping ones get a row each
    lane.busyUntil[each.row] = each.end;
    lane.log.push(each);
    lane.troubles += each.error || each.status >= 500 || each.status === 429 ? 1 : 0;
    totals[each.kind]++;
  }
  lanes = [...byHost.values()].sort((one, other) => other.troubles - one.troubles || (one.host < other.host ? -1 : 1));
  let top = AXIS;
  for (const lane of lanes) {
    Object.assign(lane, {top, height: 26 + lane.busyUntil.length * ROW});
    top += lane.height;
  }
  spacer.style.height = top + "px";
  for (const kind in totals) document.getElementById(kind).textContent = totals[kind].toLocaleString("en");
  summary.textContent = (wanted ? `${shown.length.toLocaleString("en")} of ` : "") +
    `${counted(all.length, "exchange")} with ${counted(lanes.length, "host")}` + (all.length ? `, in ${duration(length)}` : "");
  redraw();
}

const trackWidth = () => Math.max(1, view.clientWidth - HOSTS - 2 * MARGIN);
const scale = () => trackWidth() * 2 ** zoom.value / length;  // pixels a second
const timeAt = x => from + (x - HOSTS - MARGIN) / scale();
const rowAt = (lane, row) => lane.top - view.scrollTop + 20 + row * ROW;

function redraw() {
  from = Math.max(0, Math.min(from, length - length / 2 ** zoom.value));
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

function draw() {
  isDrawDue = false;
  const width = view.clientWidth, height = view.clientHeight, style = getComputedStyle(view), pixels = scale();
  const use = name => pen.fillStyle = style.getPropertyValue("--" + name);
  const place = time => HOSTS + MARGIN + (time - from) * pixels;
  Object.assign(canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
  Object.assign(canvas.style, {width: width + "px", height: height + "px"});
  pen.scale(devicePixelRatio, devicePixelRatio);
  const step = STEPS.find(step => step * pixels >= LABEL_WIDTH) ?? 86400 * Math.ceil(LABEL_WIDTH / pixels / 86400);
  const ticks = [];
  for (let n = Math.ceil(from / step); place(n * step) < width - MARGIN / 2; n++) ticks.push(n * step);
  use("line");
  for (const time of ticks) pen.fillRect(Math.round(place(time)), AXIS, 1, height);
  for (const lane of lanes) {
    const top = lane.top - view.scrollTop;
    if (top + lane.height < AXIS || top > height) continue;
    drawWaits(lane, top, place, use, width);
    drawExchanges(lane, place, use, width);
    use("card"), pen.fillRect(0, top, HOSTS, lane.height);
    use("line"), pen.fillRect(0, top, width, 1), pen.fillRect(HOSTS, top, 1, lane.height);
    use("ink"), pen.font = "600 13px system-ui, sans-serif";
    pen.fillText(lane.host.length > 28 ? lane.host.slice(0, 27) + "…" : lane.host, 12, top + 17, HOSTS - 20);
    use("soft"), pen.font = "11px system-ui, sans-serif";
    pen.fillText(`${counted(lane.log.length, "exchange")}, delay ${lane.log.at(-1).delay} s`, 12, top + 32, HOSTS - 20);
  }
  use("card"), pen.fillRect(0, 0, width, AXIS);
  use("soft"), pen.font = "11px system-ui, sans-serif";
  pen.fillText("time since the run began", 12, 18);
  pen.textAlign = "center";
  for (const time of ticks) pen.fillText(clock(time, step), place(time), 18);
}

function drawWaits(lane, top, place, use, width) {
  for (const kind of ["rest", "pause"]) {
    let covered = HOSTS;  // the bands are translucent, so none is drawn twice
    use(kind);
    for (const each of lane.log) {
      if (!each[kind]) continue;
      const left = Math.max(covered, place(each.end)), right = Math.min(width, place(each.end + each[kind]));
      if (right > left) pen.fillRect(left, top, (covered = Math.max(right, left + 1)) - left, lane.height);
    }
  }
}

function drawExchanges(lane, place, use, width) {
  const byColour = Object.fromEntries(COLOURS.map(colour => [colour, []]));
  for (const each of lane.log) {
    if (place(each.end) > HOSTS && place(each.start) < width) byColour[each.colour].push(each);
  }
  const isCrowded = Object.values(byColour).flat().length > width / 4 * lane.busyUntil.length;
  for (const colour of COLOURS) {
    const covered = [];  // by row: marks that fall on one pixel are drawn once
    const isThin = isCrowded && (colour === "green" || byColour[colour].length > width / 8);
    use(colour);
    for (const each of byColour[colour]) {
      const x = Math.max(0, place(each.start)), end = Math.min(width, place(each.end)), y = rowAt(lane, each.row);
      if (end < covered[each.row]) continue;
      covered[each.row] = Math.floor(end) + 1;
      pen.fillRect(x, y - 1.5, end - x, 3);
      if (isThin) {
        pen.fillRect(Math.floor(x), y - 4, covered[each.row] - Math.floor(x), 8);
      } else {
        pen.translate(x, y);
        pen.fill(SHAPES[colour === "ink" ? "challenge" : each.kind]);
        pen.translate(-x, -y);
      }
    }
  }
}

function describe(x, y) {
  const lane = y > AXIS && lanes.find(lane => y + view.scrollTop < lane.top + lane.height);
  if (!lane || x < HOSTS) return lane?.host;
  const time = timeAt(x), pixels = scale();
  let best, least = 9;
  for (const each of lane.log) {
    const gap = Math.hypot(Math.max(0, each.start - time, time - each.end) * pixels, y - rowAt(lane, each.row));
    const distance = gap + (each.colour === "green" ? 2 : 0);  // in a crowd, the odd one is meant
    if (distance < least) [best, least] = [each, distance];
  }
  if (best) return [
    best.request,
    `${KINDS[best.kind]}: ${best.status || "no answer"}${best.error && `, error: ${best.error}`}`,
    `began at ${clock(best.start, .001)}, took ${duration(best.end - best.start)}, ${counted(best.bytes, "byte")}`,
    ...best.headers,
  ].join("\n");
  for (const [kind, words] of [["pause", "The host asked for a pause of"], ["rest", "The crawler gave it a rest of"]]) {
    const cause = lane.log.find(each => each[kind] && each.end <= time && time <= each.end + each[kind]);
    if (cause) return `${words} ${duration(cause[kind])}`;
  }
}

let level = 0;
function zoomAround(x, newLevel) {
  zoom.value = level;
  const time = timeAt(x);
  zoom.value = newLevel;
  level = +zoom.value;
  from += time - timeAt(x);
  redraw();
}

zoom.max = Math.max(1, Math.ceil(Math.log2(length / .02)));
zoom.oninput = () => zoomAround(HOSTS + MARGIN + trackWidth() / 2, zoom.value);
canvas.ondblclick = event => zoomAround(event.offsetX, level + (event.shiftKey ? -2 : 2));
canvas.onwheel = event => {
  if (event.ctrlKey) zoomAround(event.offsetX, level - Math.sign(event.deltaY) * .3);
  else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) from += event.deltaX / scale(), redraw();
  else return;
  event.preventDefault();
};
view.onkeydown = event => {
  from += ({ArrowLeft: -1, ArrowRight: 1}[event.key] ?? 0) * trackWidth() / 8 / scale();
  redraw();
};
canvas.onpointermove = event => {
  if (event.buttons) from -= event.movementX / scale(), redraw();
  const text = event.buttons ? "" : describe(event.offsetX, event.offsetY);
  tip.hidden = !text;
  tip.textContent = text || "";
  tip.style.left = 0;
  tip.style.left = Math.max(4, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)) + "px";
  const below = event.clientY + 18;
  tip.style.top = (below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 10) + "px";
};
canvas.onpointerleave = () => tip.hidden = true;
filter.oninput = () => {
  canvas.style.height = view.scrollTop = 0;
  arrange();
};
view.onscroll = onresize = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
arrange();
