// A figure with its history under it. Pointing at the curve reads off a value.
import { el, shape } from "./dom.js";
import { number, time } from "./format.js";

// ceiling returns a round number of at least n.
export function ceiling(n) {
  const power = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return power * [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= n);
}

// rates returns the growth per second of a count, at each sample.
export function rates(history, name) {
  const points = history.slice(1).flatMap((now, i) => {
    // A job's last sample may come just after another, which would make a spike of a few items.
    const before = history[now.seconds - history[i].seconds < 0.5 ? Math.max(i - 1, 0) : i];
    const seconds = now.seconds - before.seconds;
    return seconds > 0 ? [[now.seconds, Math.max(0, now[name] - before[name]) / seconds]] : [];
  });
  return points.length ? [[history[0].seconds, points[0][1]], ...points] : [];
}

// plot fills a card, and returns the function that draws a total, a note and [seconds, value] points in it.
export function plot(card, unit) {
  const [total, note, top, start, end] = ["b", "span", "span", "span", "span"].map((tag) => el(tag));
  const [area, curve, cursor] = ["area", "curve", "cursor"].map((name) => shape("path", { class: name }));
  const svg = shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true });
  svg.append(shape("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100" }), area, curve, cursor);
  card.append(el("div", { className: "figure" }, total, note), el("div", { className: "scale" }, top), svg,
    el("div", { className: "scale" }, start, end));

  let shown = { count: 0, remark: "", points: [] };
  let pointer = null; // from 0 to 100

  function draw() {
    const { count, remark, points } = shown;
    const [first, last] = [points[0]?.[0] ?? 0, points.at(-1)?.[0] ?? 0];
    const most = ceiling(Math.max(0, ...points.map(([, value]) => value)));
    const x = (seconds) => (100 * (seconds - first)) / (last - first || 1);
    const line = points.map(([seconds, value]) => `${x(seconds)} ${100 - (100 * value) / most}`).join("L");
    const distance = ([seconds]) => Math.abs(x(seconds) - pointer);
    const picked = pointer !== null && points.toSorted((a, b) => distance(a) - distance(b))[0];

    curve.setAttribute("d", line && `M${line}`);
    area.setAttribute("d", line && `M0 100L${line}V100Z`);
    cursor.setAttribute("d", picked ? `M${x(picked[0])} 0V100` : "");
    total.textContent = number(count);
    note.textContent = picked ? `${number(picked[1])}${unit} at ${time(picked[0])}` : remark;
    top.textContent = line ? `${number(most)}${unit}` : "Nothing to plot yet";
    start.textContent = first ? time(first) : "0";
    end.textContent = last ? time(last) : "";
  }

  svg.onpointermove = (event) => {
    const box = svg.getBoundingClientRect();
    pointer = (100 * (event.clientX - box.left)) / box.width;
    draw();
  };
  svg.onpointerleave = () => {
    pointer = null;
    draw();
  };
  return (count, remark, points) => {
    shown = { count, remark, points };
    draw();
  };
}
