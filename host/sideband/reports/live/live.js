// Asks the monitor how things are, and draws that. With no answer, everything is stale.

import { html, series, spectrum, states, stems } from "./charts.js";

const REFRESH_MS = 1500, TREND_MS = 10000, PATIENCE_MS = 8000;
const SILENT = "The monitor does not answer, so nothing is known of the motors now.";
// Measure, caption, factor, and the least span of its axis.
const TRENDS = [
  ["current_amps", "Current, A rms", 1, 0.1],
  ["confidence", "Confidence, %", 100, 10],
  ["rotor_db", "Rotor line at rated load, dB", 1, 10],
  ["negative", "Unbalance (negative sequence), %", 100, 1],
  ["shaft_db", "Shaft sidebands, dB", 1, 10],
  ["slip", "Slip, %", 100, 1],
  ["supply_hz", "Supply, Hz", 1, 1],
];

const part = id => document.getElementById(id);
const when = time => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
const sentence = text => text.charAt(0).toUpperCase() + text.slice(1);
const badge = state => html("span", { class: `state ${state}` }, state);

let cards = [], chosen = null, answeredAt = Date.now(), turn = 0;
const drawn = new Map();

// Only a change redraws, which keeps focus and selected text.
async function show(id, key, make) {
  const text = JSON.stringify(key);
  if (drawn.get(id) === text) return;
  const mine = turn, children = await make();
  if (mine !== turn) return;
  part(id).replaceChildren(...children.flat().filter(Boolean));
  drawn.set(id, text);
}

async function ask(path, method = "GET", patience = PATIENCE_MS) {
  const reply = await fetch(`api/motors${path}`, { method, signal: AbortSignal.timeout(patience) });
  if (!reply.ok) throw new Error(reply.statusText);
  return reply.json();
}

function say(id, text) {
  part(id).textContent = text ?? "";
  part(id).hidden = !text;
}

function lastHeard(now) {
  if (now.last_time) return `Last heard ${when(now.last_time)}, as ${now.last_state}.`;
  return now.state === "stale" ? "" : when(now.time);
}

function card(motor) {
  const link = motor.serial ? { href: `#${motor.serial}` } : {};
  return html("a", { class: `banner ${motor.state}`, ...link },
    html("div", { class: "title" }, html("b", {}, motor.name), badge(motor.state)),
    html("div", {}, sentence(motor.summary)),
    motor.source === "virtual" && html("div", { class: "muted" }, "Virtual board"),
    motor.last_time && html("div", { class: "muted" }, lastHeard(motor)));
}

function showCards() {
  const counts = {};
  for (const { state } of cards) counts[state] = (counts[state] ?? 0) + 1;
  const tally = Object.entries(counts).map(([state, count]) => `${count} ${state}`).join(", ");
  say("tally", tally);
  document.title = `${tally} – Sideband`;
  part("motors").hidden = Boolean(chosen);
  part("motor").hidden = !chosen;
  part("back").hidden = cards.length < 2;
  return show("motors", cards, () => cards.map(card));
}

function tiles(now) {
  const amps = now.rms_amps?.length && now.rms_amps.reduce((a, b) => a + b) / now.rms_amps.length;
  const known = [
    ["Current", amps && `${Number(amps.toPrecision(3))} A`],
    ["Supply", now.supply_hz && `${now.supply_hz.toFixed(2)} Hz`],
    ["Slip", now.slip && `${(100 * now.slip).toFixed(2)} %`],
    ["Speed", now.rpm && `${now.rpm.toFixed(0)} rpm`],
    ["Load", now.load && `${(100 * now.load).toFixed(0)} %`],
  ].filter(([, value]) => value);
  return html("div", { class: "tiles" },
    known.map(([name, value]) => html("div", { class: "tile" }, name, html("b", {}, value))));
}

function present({ now, profile, notes, titles }) {
  const findings = Object.entries(now.findings).filter(([, finding]) => finding.code);
  return [
    html("h2", { class: "name" }, now.name),
    html("p", { class: "muted" }, `${profile.name ? profile.serial : "A board with no name"} on ${profile.port}, running ${profile.analysis}. `, notes.join(" ")),
    html("div", { class: `banner ${now.state}` },
      html("div", { class: "title" }, html("b", {}, sentence(now.summary)), badge(now.state)),
      html("div", { class: "muted" }, lastHeard(now))),
    tiles(now),
    findings.map(([name, finding]) => html("div", { class: "row" },
      html("div", { class: "title" }, html("b", {}, titles[name]), badge(finding.state)),
      html("div", {}, `${sentence(finding.reason)}. `,
        finding.state !== "ok" && html(finding.state === "unknown" ? "span" : "b", {}, finding.advice)))),
  ];
}

function showSpectra({ now, lines, capture_time, capture_wanted }, serial, width) {
  const flagged = name => ["watch", "alarm"].find(state => state === now.findings[name]?.state);
  const coloured = marks => marks.map(mark => ({ ...mark, state: flagged(mark.finding) ?? "unknown" }));
  part("capture").disabled = capture_wanted || now.state === "stale";
  part("download").hidden = !capture_time;
  part("download").href = `api/motors/${serial}/capture.csv`;
  say("capture-note", capture_wanted ? "The capture follows the window that is under way."
    : (capture_time ? `Captured ${when(capture_time)}. ` : "")
      + "A capture gives the whole spectrum, and takes the board from its watch for about 4 s.");
  const key = "Fault lines in the last window: dB over the supply line f, by Hz. s is the slip, fr the shaft.";
  return [
    show("lines", [lines, now.state, width], () => [lines.length && stems(key, coloured(lines), width)]),
    show("spectra", [serial, capture_time, width, Object.keys(now.findings).map(flagged)], async () => {
      const charts = capture_time ? await ask(`/${serial}/spectra`, "GET", 4 * PATIENCE_MS) : [];
      if (capture_time && !charts.length) return [html("p", {}, "The capture shows no running motor.")];
      return charts.map(chart => spectrum(`${chart.title}: dB, by Hz`, chart, coloured(chart.marks), width));
    }),
  ];
}

function showTrends(serial, width) {
  const span = part("span").value;
  return show("trends", [serial, span, width, Math.floor(Date.now() / TREND_MS)], async () => {
    const trend = await ask(`/${serial}/trend/${span}`);
    return [
      states("Worst state: green ok, amber watch, red alarm, grey unknown, blue stopped, blank unheard", trend, width),
      TRENDS.map(([name, caption, factor, least]) =>
        series(caption, trend, trend.points[name].map(value => value && value * factor), least, width)),
    ];
  });
}

function eventRow({ time_s, text }) {
  const time = time_s ? when(1000 * time_s) : "Before a restart";
  return html("div", { class: "row" }, html("div", { class: "muted" }, time), html("div", {}, sentence(text)));
}

async function showMotor(serial) {
  const mine = turn, detail = await ask(`/${serial}`), width = document.querySelector("header").clientWidth;
  if (mine !== turn) return;
  await Promise.all([
    show("now", { ...detail, now: { ...detail.now, time: lastHeard(detail.now) } }, () => present(detail)),
    show("events", detail.events, () => detail.events.length ? detail.events.map(eventRow) : ["None yet."]),
    showTrends(serial, width),
    ...showSpectra(detail, serial, width),
  ]);
}

function showSilence() {
  say("trouble", SILENT);
  say("broker", null);
  chosen = null;
  cards = cards.map(motor => ({ ...motor, state: "stale", summary: "no word from the monitor" }));
  return showCards();
}

async function refresh() {
  const mine = ++turn;
  try {
    // A tab that has slept must not show what it knew before.
    if (Date.now() - answeredAt > 2 * PATIENCE_MS) await showSilence();
    const { motors, broker } = await ask("");
    if (mine !== turn) return;
    const wanted = motors.length === 1 ? motors[0].serial : location.hash.slice(1);
    cards = motors.map(motor => ({ ...motor, time: null }));
    answeredAt = Date.now();
    say("trouble", null);
    say("broker", broker && `MQTT messages are queued: ${broker}.`);
    const next = motors.find(motor => motor.serial && motor.serial === wanted)?.serial;
    if (next !== chosen) part("motor").hidden = true;
    chosen = next;
    if (chosen) await showMotor(chosen);
    await showCards();
  } catch (error) {
    console.warn(error);
    if (mine === turn) await showSilence();
  }
  setTimeout(() => mine === turn && refresh(), REFRESH_MS);
}

part("capture").onclick = () => ask(`/${chosen}/capture`, "POST").catch(console.warn).then(refresh);
part("span").onchange = window.onhashchange = document.onvisibilitychange = refresh;
refresh();
