// Draws series over time with uPlot.

import { painted } from "./dom.js";
import uPlot from "./vendor/uplot/uPlot.esm.js";

/**
 * @typedef {object} Plot
 * @property {string} label
 * @property {{ label: string, points: Point[] }[]} series
 * @property {string} zone In which times are shown.
 * @property {number | null} pointSeconds The longest time that one point covers.
 * @property {(series: number, point: Point) => void} choose
 * @property {(from: Date, to: Date) => void} zoom
 */

const HEIGHT = 340;
/** Points are marked while they are no closer than this. */
const POINT_SPACE_PX = 9;
/** Told apart on light and on dark ground. */
const COLOURS = [
  "#1395ad",
  "#e8812c",
  "#8763d6",
  "#3aa35b",
  "#d9477e",
  "#4477e0",
  "#b39412",
  "#d6453d",
  "#8c6d5a",
  "#7a8b96",
];

/** @type {WeakMap<Element, { plot: Plot, content: string, drawn?: uPlot }>} */
const shown = new WeakMap();
const dark = matchMedia("(prefers-color-scheme: dark)");

const sizes = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) {
    const state = shown.get(target);
    if (!target.isConnected) {
      state?.drawn?.destroy();
      sizes.unobserve(target);
    } else if (state?.drawn) state.drawn.setSize({ width: contentRect.width, height: HEIGHT });
    else draw(target);
  }
});

/** @param {Plot} plot */
export const timePlot = (plot) =>
  painted("div.plot", { key: "plot", role: "group", "aria-label": plot.label }, (element) => {
    const content = JSON.stringify([plot, dark.matches]);
    const before = shown.get(element);
    shown.set(element, { plot, content, drawn: before?.drawn });
    if (!before) sizes.observe(element);
    else if (before.drawn && before.content !== content) draw(element);
  });

/**
 * A bucket that no series has gets a time of its own, so that no line is drawn across it.
 * @param {Plot} plot
 */
function timesOf({ series, pointSeconds }) {
  const times = [...new Set(series.flatMap(({ points }) => points.map((point) => Date.parse(point.time))))];
  const longest = (pointSeconds ?? Infinity) * 1000;
  return times
    .sort((a, b) => a - b)
    .flatMap((time, index) => ((times[index + 1] ?? time) - time > 1.5 * longest ? [time, time + longest] : [time]));
}

/** @param {Element} element */
function draw(element) {
  const state = shown.get(element);
  if (!state) return;
  const { plot, drawn: before } = state;
  const hidden = before?.series.filter((it) => !it.show).map((it) => it.label) ?? [];
  const cursor = { left: before?.cursor.left ?? -1, top: before?.cursor.top ?? -1 };
  before?.destroy();

  const times = timesOf(plot);
  const points = plot.series.map((series) => {
    const byTime = new Map(series.points.map((point) => [Date.parse(point.time), point]));
    return times.map((time) => byTime.get(time));
  });
  const figure = (/** @type {Point | undefined} */ point) => {
    const number = Number(point?.value ?? NaN);
    return Number.isFinite(number) ? number : null;
  };
  const { color: ink, borderTopColor: line, fontFamily } = getComputedStyle(element);
  const axis = { stroke: ink, font: `12px ${fontFamily}`, grid: { stroke: line, width: 1 }, ticks: { show: false } };
  const clock = new Intl.DateTimeFormat(undefined, {
    dateStyle: "medium",
    timeStyle: "medium",
    hourCycle: "h23",
    timeZone: plot.zone,
  });
  const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 6 });
  const halfPoint = (plot.pointSeconds ?? 60) * 500;

  /** @type {uPlot.Options} */
  const options = {
    width: element.clientWidth,
    height: HEIGHT,
    ms: 1,
    padding: [12, 24, 0, 0],
    tzDate: (time) => uPlot.tzDate(new Date(time), plot.zone),
    fmtDate: (template) => uPlot.fmtDate(inPlainOrder(template)),
    scales: {
      x: { range: (_, first, last) => (first === last ? [first - halfPoint, last + halfPoint] : [first, last]) },
      y: { range: (_, least, most) => uPlot.rangeNum(Math.min(0, least), Math.max(0, most), 0.1, true) },
    },
    axes: [
      { ...axis, space: 70 },
      { ...axis, size: 56, values: (_, ticks) => ticks.map((tick) => short.format(tick)) },
    ],
    series: [
      { label: "Time", value: (_, time) => (time === null ? "–" : clock.format(time)) },
      ...plot.series.map(({ label }, index) => ({
        label,
        show: !hidden.includes(label),
        stroke: COLOURS[index],
        width: 1.75,
        fill: plot.series.length === 1 ? `${COLOURS[index]}1c` : undefined,
        spanGaps: plot.pointSeconds === null,
        points: { size: 5, space: POINT_SPACE_PX, fill: COLOURS[index], filter: unjoined },
        // As PostgreSQL wrote it, which a float may not hold.
        /** @type {uPlot.Series.Value} */
        value: (_self, _value, _series, at) => (at === null ? null : points[index]?.[at]?.value) ?? "–",
      })),
    ],
    // By default a click is dropped if the pointer has moved by a pixel.
    cursor: { y: false, drag: { x: true, setScale: false, dist: 8, click() {} } },
    hooks: { setSelect: [zoom], ready: [(self) => self.over.addEventListener("click", () => choose(self))] },
  };

  /** @param {uPlot} self */
  function zoom(self) {
    const { left, width } = self.select;
    if (width > 0)
      shown.get(element)?.plot.zoom(new Date(self.posToVal(left, "x")), new Date(self.posToVal(left + width, "x")));
  }

  /** @param {uPlot} self */
  function choose(self) {
    const at = self.cursor.idx ?? -1;
    const candidates = points.flatMap((own, index) => {
      const point = own[at];
      const distance = Math.abs(self.valToPos(figure(point) ?? 0, "y") - (self.cursor.top ?? 0));
      return point && self.series[index + 1]?.show ? [{ index, point, distance }] : [];
    });
    const [nearest] = candidates.sort((a, b) => a.distance - b.distance);
    if (nearest && !self.select.width) shown.get(element)?.plot.choose(nearest.index, nearest.point);
  }

  const data = /** @type {uPlot.AlignedData} */ ([times, ...points.map((own) => own.map(figure))]);
  const drawn = new uPlot(options, data, /** @type {HTMLElement} */ (element));
  state.drawn = drawn;
  if (cursor.left >= 0) queueMicrotask(() => drawn.setCursor(cursor));
}

/**
 * Where points are too close to be marked, still marks those that no line reaches.
 * @type {(self: uPlot, series: number, areAllShown: boolean) => number[] | null}
 */
function unjoined(self, series, areAllShown) {
  const values = [...(self.data[series] ?? [])];
  const isAlone = (/** @type {number} */ at) =>
    values[at] !== null && (values[at - 1] ?? values[at + 1] ?? null) === null;
  return areAllShown || self.series[series]?.spanGaps ? null : [...values.keys()].filter(isAlone);
}

/**
 * uPlot writes `1/2` for a day and `3pm` for an hour, which much of the world would misread.
 * @param {string} template
 */
const inPlainOrder = (template) =>
  template
    .replace("{M}/{D}/{YY}", "{MMM} {D}, {YYYY}")
    .replace("{M}/{D}", "{MMM} {D}")
    .replace("{h}{aa}", "{HH}:{mm}")
    .replace("{h}:{mm}{aa}", "{HH}:{mm}");
