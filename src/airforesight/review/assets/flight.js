// A flight: everything on the page follows one slider. Live, it asks for new events, and keeps to the newest.

const AMBER = "#ffbe1e", BLUE = "#6cb6ff", GREEN = "#6fd08c", INK = "#f0f0f0", FAINT = "#a0a8b4";
const TITLES = {
  front: "Front", left: "Left", right: "Right", rear: "Rear", down: "Down",
  current: "Imagined map, now", future: "Imagined map, ahead", belief: "Search belief",
};
const CHARTS = [
  { title: "Energy, Wh", kind: "budget", lines: { left: ["left", BLUE], home: ["way home", AMBER], margin: ["margin", GREEN] } },
  { title: "Camera to setpoint, ms", kind: "latency", lines: { ms: ["latency", BLUE] } },
  { title: "Height, m", kind: "pose", lines: { z: ["height", BLUE] } },
  { title: "Stop belief", kind: "waypoint", lines: { stop: ["belief", BLUE] }, top: 1 },
];

const { about, backdrop } = data;
const series = {};
const all = (kind) => series[kind] ?? [];
const at = (kind, time) => all(kind).findLast((event) => event.t <= time);

const heading = make("h1", { id: "instruction" }, "Waiting for a goal");
const ending = make("p", { id: "ending" });
const origin = make("p", { className: "faint" });
const play = make("button", {}, "Play");
const slider = make("input", { id: "time", type: "range", min: 0, max: 0, step: "any", ariaLabel: "Time" });
const clock = make("output", { id: "clock" });
const figures = Object.fromEntries(
  Object.entries(TITLES).map(([name, title]) => [
    name, make("figure", { hidden: true }, make("img", { id: name, alt: "" }), make("figcaption", {}, title)),
  ]),
);
const key = make("p", { className: "key faint", hidden: true }, ...Object.entries(data.key).map(([name, rgb]) => {
  const entry = make("span", {}, name);
  entry.style.borderColor = `rgb(${rgb})`;
  return entry;
}));
const map = make("canvas", { id: "map", width: 1100, height: 1100 });
const canvases = CHARTS.map(() => make("canvas", { width: 1100, height: 264 }));
const log = table(["Time, s", "Event", ""], []);
const finds = make("div", { className: "pictures" });
const town = backdrop && make("img", { src: backdrop.source, onload: () => draw() });
const settings = Object.entries(about.parameters).flatMap(([node, values]) => Object.entries(values).map((pair) => [node, ...pair]));

document.body.append(
  heading, ending, ...data.warnings.map((warning) => make("p", { className: "bad" }, warning)), origin,
  make("div", { className: "controls" }, play, slider, clock),
  make("div", { className: "pictures" }, ...Object.values(figures)), key,
  make("div", { className: "columns" }, make("div", {}, map), make("div", {}, ...canvases)),
  finds, make("h2", {}, "What happened"), log,
  make("details", {}, make("summary", {}, "Parameters"), table(["Node", "Parameter", "Value"], settings)),
);

function take(events) {
  const wasAtEnd = Number(slider.value) >= Number(slider.max);
  for (const event of events) {
    (series[event.kind === "picture" ? event.name : event.kind] ??= []).push(event);
    slider.max = Math.max(slider.max, event.t);
    const told = {
      order: [event.phase, event.method === "navigate" ? "" : event.method],
      fault: [verdict(event.name, false), event.message],
      find: ["found", event.description],
      result: [verdict(event.result, event.result === "arrived"), event.message],
    }[event.kind];
    // What the nodes waited for while they started is of no interest once the vehicle is off.
    if (event.phase === "takeoff") for (const waited of log.querySelectorAll(".fault")) waited.remove();
    if (told) log.append(Object.assign(row([event.t.toFixed(1), ...told]), { className: event.kind }));
    if (event.kind === "find") finds.append(make("figure", {}, make("img", { src: event.source }), make("figcaption", {}, event.description)));
  }
  if (wasAtEnd) slider.value = data.live ? slider.max : (all("order").find((each) => each.phase === "brake")?.t ?? slider.max);
  const [order] = all("order"), [result] = all("result"), [backend] = all("backend");
  if (order) document.title = heading.textContent = order.instruction;
  if (result) ending.replaceChildren(verdict(result.result, result.result === "arrived"), ` ${result.message}`);
  else ending.textContent = data.live ? "Live. This page cannot command the vehicle." : "The recording ends before the goal does.";
  origin.textContent = `${describeWorld()}, in ${about.namespace}. Model ${about.model}, weights ${about.weights}` + (backend ? `, on ${backend.name}.` : ".");
  draw();
}

function describeWorld() {
  if (about.vehicle === "px4") return "PX4";
  const { site, suite, photos, seed } = about.parameters.simulator;
  if (site) return `Simulated over the site ${site}, seed ${seed}`;
  return suite === "photo" ? `Simulated over the photographs in ${photos}, seed ${seed}` : `Simulated town ${seed}`;
}

function draw() {
  const time = Number(slider.value);
  clock.value = `${time.toFixed(1)} s, ${at("order", time)?.phase.replace("_", " ") ?? "starting"}`;
  for (const [name, figure] of Object.entries(figures)) {
    const picture = at(name, time), image = figure.firstChild;
    figure.hidden = !all(name).length;
    if (!picture) image.removeAttribute("src");
    else if (image.src !== picture.source) image.src = picture.source;
    // The maps are imagined only while the model flies.
    image.style.opacity = picture && name !== "belief" && time - picture.t > 3 + slider.max / 400 ? 0.35 : 1;
  }
  key.hidden = figures.current.hidden && figures.future.hidden;
  drawMap(time);
  CHARTS.forEach((chart, index) => drawChart(canvases[index], chart, time));
}

function penOf(canvas) {
  const pen = canvas.getContext("2d");
  pen.clearRect(0, 0, canvas.width, canvas.height);
  return Object.assign(pen, { font: "24px system-ui, sans-serif", lineJoin: "round", textAlign: "left" });
}

function line(pen, points, colour, width) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
}

function write(pen, text, x, y, colour = INK) {
  Object.assign(pen, { strokeStyle: "#181b21", lineWidth: 5, fillStyle: colour }).strokeText(text, x, y);
  pen.fillText(text, x, y);
  return pen.measureText(text).width;
}

function rangeOf(values) {
  return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

function drawMap(time) {
  const pen = penOf(map), poses = all("pose"), places = [...poses, ...all("find")];
  if (backdrop) for (const sign of [-1, 1]) places.push({ x: backdrop.middle[0] + sign * backdrop.side / 2, y: backdrop.middle[1] + sign * backdrop.side / 2 });
  if (!places.length) return;
  const [west, east] = rangeOf(places.map((each) => each.x)), [south, north] = rangeOf(places.map((each) => each.y));
  const side = Math.max(east - west, north - south) + (backdrop ? 0 : 40), scale = map.width / side;
  const pixel = ({ x, y }) => [(x - (west + east) / 2) * scale + map.width / 2, map.height / 2 - (y - (south + north) / 2) * scale];
  const mark = (place, text, radius = 14) => {
    const [x, y] = pixel(place);
    Object.assign(pen, { strokeStyle: INK, lineWidth: 3, textAlign: "center" }).beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.stroke();
    write(pen, text, x, y + radius + 26);
  };
  if (town?.complete) {
    const [x, y] = backdrop.middle, half = backdrop.side / 2;
    pen.drawImage(town, ...pixel({ x: x - half, y: y + half }), backdrop.side * scale, backdrop.side * scale);
  }
  line(pen, poses.map(pixel), "#181b21", 8);
  line(pen, poses.map(pixel), FAINT, 3);
  line(pen, poses.filter((each) => each.t <= time).map(pixel), AMBER, 5);
  if (backdrop?.target) mark({ x: backdrop.target[0], y: backdrop.target[1] }, `the target: ${backdrop.description}`, 20);
  if (poses.length) mark(poses[0], "start");
  for (const find of all("find")) if (find.t <= time) mark(find, find.description);
  const pose = at("pose", time), waypoint = at("waypoint", time);
  if (pose) {
    const [x, y] = pixel(pose);
    if (waypoint && time - waypoint.t < 1) line(pen, [[x, y], pixel(waypoint)], BLUE, 5);
    line(pen, [0, 2.5, -2.5, 0].map((turn) => [x + 18 * Math.cos(pose.yaw + turn), y - 18 * Math.sin(pose.yaw + turn)]), "#181b21", 6);
    Object.assign(pen, { fillStyle: INK }).fill();
  }
  const bar = 10 ** Math.floor(Math.log10(side / 3));
  line(pen, [[30, map.height - 30], [30 + bar * scale, map.height - 30]], INK, 5);
  write(Object.assign(pen, { textAlign: "left" }), `${bar} m, north up`, 30, map.height - 44);
}

function drawChart(canvas, { title, kind, lines, top }, time) {
  const pen = penOf(canvas), events = all(kind), now = at(kind, time);
  const [low, high] = rangeOf([0, top ?? 1e-9, ...Object.keys(lines).flatMap((name) => events.map((each) => each[name]))]);
  const x = (t) => 84 + (t / (Number(slider.max) || 1)) * (canvas.width - 104);
  const y = (value) => canvas.height - 22 - ((value - low) / (high - low)) * (canvas.height - 84);
  for (const level of events.length ? [0, high] : []) {
    line(pen, [[x(0), y(level)], [canvas.width - 20, y(level)]], "#39404d", 2);
    write(pen, Number(level.toPrecision(3)), 14, y(level) + 8, FAINT);
  }
  let left = 44 + write(pen, title, 14, 34);
  for (const [name, [label, colour]] of Object.entries(lines)) {
    line(pen, events.map((each) => [x(each.t), y(each[name])]), colour, 3);
    left += 24 + write(pen, `${label} ${now?.[name]?.toFixed(top ? 2 : 1) ?? "-"}`, left, 34, colour);
  }
  line(pen, [[x(time), y(low)], [x(time), y(high)]], INK, 2);
}

let playing = null;
function toggle() {
  if (!playing && Number(slider.value) >= Number(slider.max)) slider.value = 0;
  playing = playing ? clearInterval(playing) : setInterval(advance, 100);
  play.textContent = playing ? "Pause" : "Play";
}

function advance() {
  slider.value = Number(slider.value) + 0.1;
  draw();
  if (Number(slider.value) >= Number(slider.max)) toggle();
}

async function follow(seen) {
  try {
    const events = await (await fetch(`events/${seen}`)).json();
    take(events);
    setTimeout(follow, 400, seen + events.length);
  } catch {
    if (!all("result").length) ending.textContent = "The flight has ended: see the terminal.";
  }
}

slider.oninput = draw;
play.onclick = toggle;
take(data.events);
if (data.live) follow(data.events.length);
