// Elements and small SVG charts. Text goes in only as text nodes, so no name becomes markup.

const LEFT = 46, RIGHT = 10, TOP = 8, BOTTOM = 20;
const LABEL_ROW = 13, LETTER = 6;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function numberTicks([low, high], count) {
  const rough = (high - low) / count, unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find(factor => factor * unit >= rough);
  const ticks = [];
  for (let at = Math.ceil(low / step); at * step <= high; at++) {
    ticks.push([at * step, String(Number((at * step).toPrecision(6)))]);
  }
  return ticks;
}

// On round local times.
function timeTicks([low, high], count) {
  const steps = [5, 10, 15, 30, 120, 240, 360, 720, 2880, 7200, 14400, 43200, 129600];
  const step = 60 * (steps.find(minutes => 60 * minutes * count >= high - low) ?? steps.at(-1));
  const form = step < 86400 ? { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }
                            : { month: "short", day: "numeric" };
  const zone = 60 * new Date().getTimezoneOffset(), ticks = [];
  for (let at = Math.ceil((low - zone) / step) * step + zone; at <= high; at += step) {
    ticks.push([at, new Date(1000 * at).toLocaleString([], form)]);
  }
  return ticks;
}

// `draw(x, y)` returns the shapes, given the two scales.
function chart({ caption, width, height, xRange, yRange, xTicks = numberTicks }, draw) {
  const floor = height - BOTTOM;
  const scale = ([low, high], from, to) => value => from + (to - from) * (value - low) / (high - low);
  const x = scale(xRange, LEFT, width - RIGHT), y = scale(yRange ?? [0, 1], floor, TOP);
  const across = xTicks(xRange, width / 62).filter(([at]) => x(at) < width - 16).flatMap(([at, text]) => [
    svg("line", { class: "grid", x1: x(at), x2: x(at), y1: TOP, y2: floor }),
    svg("text", { x: x(at), y: height - 5, "text-anchor": "middle" }, text),
  ]);
  const up = (yRange ? numberTicks(yRange, height / 28) : []).flatMap(([at, text]) => [
    svg("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: y(at), y2: y(at) }),
    svg("text", { x: LEFT - 5, y: y(at) + 4, "text-anchor": "end" }, text),
  ]);
  const picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": caption },
    across, up, draw(x, y));
  return html("figure", {}, html("figcaption", {}, caption), picture);
}

// Each label takes the first row in which it touches no other.
function labels(marks, x, width) {
  const ends = [];
  return [...marks].sort((a, b) => a.hz - b.hz).map(mark => {
    const length = LETTER * mark.label.length, start = Math.min(x(mark.hz) + 3, width - length);
    const free = ends.findIndex(end => end < start), row = free < 0 ? ends.length : free;
    ends[row] = start + length;
    const place = { x: start, y: TOP + 10 + LABEL_ROW * row };
    return svg("text", { class: `label ${mark.state}`, ...place }, mark.label);
  });
}

const markLine = (mark, x, y, floor) =>
  svg("line", { class: `mark ${mark.state}`, x1: x(mark.hz), x2: x(mark.hz), y1: TOP, y2: y(floor) });

export function spectrum(caption, { hz, level_db }, marks, width) {
  const sorted = [...level_db].sort((a, b) => a - b);
  const floor = Math.min(-60, Math.max(-120, sorted[Math.floor(sorted.length / 50)] - 5));
  return chart({ caption, width, height: 180, xRange: [hz[0], hz.at(-1)], yRange: [floor, 5] }, (x, y) => [
    ...marks.map(mark => markLine(mark, x, y, floor)),
    svg("polyline", {
      class: "curve",
      points: hz.map((at, n) => `${x(at).toFixed(1)},${y(Math.max(floor, level_db[n])).toFixed(1)}`),
    }),
    ...labels(marks, x, width),
  ]);
}

export function stems(caption, lines, width) {
  const places = lines.map(line => line.hz), low = Math.min(...places), high = Math.max(...places);
  const room = Math.max(2, (high - low) / 6), floor = Math.min(-80, ...lines.map(line => line.level_db - 8));
  const xRange = [Math.max(0, low - room), high + room];
  return chart({ caption, width, height: 200, xRange, yRange: [floor, 28] }, (x, y) => [
    ...lines.flatMap(line => [
      markLine(line, x, y, floor),
      svg("line", { class: `stem ${line.state}`, x1: x(line.hz), x2: x(line.hz), y1: y(floor), y2: y(line.level_db) }),
    ]),
    ...labels(lines, x, width),
  ]);
}

const overTime = (caption, trend, width) =>
  ({ caption, width, xRange: [trend.since_s, trend.until_s], xTicks: timeTicks });

// A window may end just before a step's edge and the next just after another: that is no gap.
const follows = (trend, n) => trend.points.time_s[n] - trend.points.time_s[n - 1] < 2.5 * trend.step_s;

export function states(caption, trend, width) {
  const { time_s, state } = trend.points;
  return chart({ ...overTime(caption, trend, width), height: 50 }, (x, y) => time_s.map((at, n) => {
    const start = x(Math.max(at, trend.since_s));
    const end = x(follows(trend, n + 1) ? time_s[n + 1] : Math.min(at + trend.step_s, trend.until_s));
    return svg("rect", { class: state[n], x: start, width: Math.max(2, end - start), y: y(1), height: y(0) - y(1) });
  }));
}

// The line breaks where there were no readings. It spans `least` or more, so that noise looks small.
export function series(caption, trend, values, least, width) {
  const known = values.filter(value => value !== null);
  if (!known.length) return null;
  const low = Math.min(...known), high = Math.max(...known);
  const room = Math.max(least - (high - low), (high - low) / 5, Math.abs(high) / 50) / 2;
  const yRange = [low >= 0 ? Math.max(0, low - room) : low - room, high + room];
  return chart({ ...overTime(caption, trend, width), height: 110, yRange }, (x, y) => {
    let line = "", dots = "";
    values.forEach((value, n) => {
      if (value === null) return;
      const place = `${x(Math.max(trend.points.time_s[n], trend.since_s)).toFixed(1)},${y(value).toFixed(1)}`;
      const joined = follows(trend, n) && values[n - 1] !== null;
      line += (joined ? "L" : "M") + place;
      if (!joined) dots += `M${place}h0`;
    });
    return [svg("path", { class: "curve", d: line }), svg("path", { class: "dots", d: dots })];
  });
}
