// A column of an output over time. The server combines rows, and refuses where that would give a wrong figure.

import { Problem, amended, get, now, orRefusal, path, withQuery } from "../api.js";
import { openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { capital, count, counted, explain } from "../format.js";
import { button, empty, field, filters, input, link, select } from "../parts.js";
import { timePlot } from "../plot.js";
import { act } from "../view.js";
import { openExplanation } from "./explain.js";
import { OutputView, filterText } from "./output.js";
import { named, rowTable } from "./rows.js";

/** @import { Child } from "../dom.js" */
/** @import { Route } from "../view.js" */
/** @typedef {{ view: OutputView, shape: OutputTable, time: OutputTime, column: OutputColumn | undefined }} Subject */

/** Stands for the number of rows where a column is chosen. */
const ROWS = "*";
const ROWS_OF_A_POINT = 10;
const HOUR_MS = 3_600_000;
/** @type {Record<string, [label: string, hours: number]>} */
const RANGES = {
  "1h": ["Last hour", 1],
  "24h": ["Last 24 hours", 24],
  "7d": ["Last 7 days", 7 * 24],
  "30d": ["Last 30 days", 30 * 24],
  "365d": ["Last 365 days", 365 * 24],
};
/** @type {Record<Aggregate, string>} */
const AGGREGATES = { avg: "average", sum: "sum", min: "least", max: "greatest" };

/** @type {(pipeline: Pipeline, route: Route) => Promise<Child>} */
export async function outputChart(pipeline, route) {
  const outputs = OutputView.choices(pipeline);
  const name = route.query.output ?? (outputs.find((it) => it.has_time) ?? outputs[0])?.name;
  if (!name) return h("div.card", {}, empty("No tables", "None of this pipeline's outputs writes a table."));
  const view = new OutputView(pipeline, route, name);
  /** @type {OutputTable} */
  const shape = await view.get("");
  const { time } = shape;
  if (!time) {
    const help =
      "A table gets a chart once a run has written rows to it, if it has a time, such as day(at) in a rollup.";
    return h("div.card", {}, filters(toQuery, view.picker(outputs)), empty("Nothing to chart", help));
  }

  const { aggregate, split, grain, range, to, filter } = route.query;
  const chosen = route.query.column ?? firstFigure(shape)?.name ?? ROWS;
  const subject = { view, shape, time, column: shape.columns.find((it) => it.name === chosen) };
  const hours = RANGES[range ?? ""]?.[1];
  const from = hours ? wallClock(new Date(now() - hours * HOUR_MS), time.zone).slice(0, 16) : route.query.from;
  const query = { column: chosen === ROWS ? null : chosen, aggregate, split, grain, from, to, filter };
  /** @type {Chart | Problem} */
  const chart = await orRefusal(view.get("/series", query));
  return h(
    "div.card",
    {},
    filters(toQuery, view.picker(outputs), controls(subject)),
    view.conditionBar(shape),
    chart instanceof Problem ? refusal(subject, chart) : figure(subject, chart),
  );
}

/**
 * Numbers that tell rows apart are ids, not figures.
 * @param {OutputTable} shape
 */
const figuresOf = ({ columns, key }) => columns.filter((it) => it.is_number && !key.includes(it.name));

/**
 * Whether it keeps source rows one by one, so that any column may be one to group by.
 * @param {OutputTable} shape
 */
const hasSourceRows = (shape) => shape.columns.some((it) => it.aggregates.length > 1) || !figuresOf(shape).length;

/** @param {OutputTable} shape */
function firstFigure(shape) {
  const figures = hasSourceRows(shape) ? [] : figuresOf(shape);
  return figures.find((it) => it.aggregates.length) ?? figures[0];
}

/**
 * Also drops the choices that depend on the one that changed.
 * @type {(values: Record<string, string>, changed: string) => Query}
 */
function toQuery(values, changed) {
  const chosen = { [changed]: values[changed] };
  if (changed === "output") return { column: null, aggregate: null, split: null, grain: null, filter: null, ...chosen };
  if (changed === "column") return { aggregate: null, grain: null, ...chosen };
  return changed === "range" ? { from: null, to: null, ...chosen } : chosen;
}

/** @param {Subject} subject */
function controls({ view, shape, time, column }) {
  const { query } = view.route;
  /** @type {(label: string, name: string, options: [string, string][], value?: string) => Child} */
  const choice = (label, name, options, value = query[name] ?? options[0]?.[0]) =>
    field(label, select({ name, value, key: name }, options));
  /** @type {(names: string[]) => [string, string][]} */
  const asThemselves = (names) => names.map((name) => [name, name]);
  const aggregates = column?.aggregates ?? [];
  const splits = (hasSourceRows(shape) ? shape.columns.map((it) => it.name) : shape.key).filter(
    (it) => it !== time.column,
  );
  const range = query.from || query.to ? "custom" : (query.range ?? "");
  const limit = (/** @type {string} */ name) =>
    input({ name, type: "datetime-local", step: "any", value: query[name] });
  /** @type {[string, string][]} */
  const ranges = Object.entries(RANGES).map(([value, [label]]) => [value, label]);
  return [
    choice(
      "Column",
      "column",
      [...asThemselves(figuresOf(shape).map((it) => it.name)), [ROWS, "Number of rows"]],
      column?.name ?? ROWS,
    ),
    aggregates.length > 1 &&
      choice(
        "Combine by",
        "aggregate",
        aggregates.map((it) => [it, capital(AGGREGATES[it])]),
      ),
    splits.length > 0 && choice("Split by", "split", [["", "Nothing"], ...asThemselves(splits)]),
    (!column || aggregates.length > 0) && choice("Per", "grain", [["", "Automatic"], ...asThemselves(time.grains)]),
    choice("Range", "range", [["", "All time"], ...ranges, ["custom", "Custom"]], range),
    range === "custom" && [field("From", limit("from")), field("Before", limit("to"))],
  ];
}

/** @type {(subject: Subject, problem: Problem) => Child} */
function refusal({ view: { route }, shape, time }, problem) {
  const [key] = shape.key.filter((name) => name !== time.column && problem.message.includes(`\`${name}\``));
  const split = () => (location.hash = amended({ split: key }));
  const canSplit = key && !route.query.split && problem.status === 409;
  return empty("This cannot be charted as it is", explain(problem), canSplit && button(`Split by ${key}`, split));
}

/** @type {(subject: Subject, chart: Chart) => Child} */
function figure(subject, chart) {
  const { view, time, column } = subject;
  const { query } = view.route;
  if (!chart.series.length) {
    return empty("Nothing to chart", "No point begins in this range and has rows that meet the filters.");
  }
  const title = titleOf(subject, chart);
  const label = (/** @type {string | null} */ key) =>
    query.split ? (key === "" ? "“”" : (key ?? "null")) : (column?.name ?? "rows");
  // By name, so that a series keeps its colour when another overtakes it.
  const series = chart.series.toSorted((a, b) =>
    label(a.key).localeCompare(label(b.key), undefined, { numeric: true }),
  );
  const latest = Math.max(...series.map(({ points }) => Date.parse(points.at(-1)?.time ?? "")));
  const plot = timePlot({
    label: title,
    series: series.map(({ key, points }) => ({ label: label(key), points })),
    zone: time.zone ?? "UTC",
    pointSeconds: chart.point_seconds,
    choose: (index, point) => void act(() => openPoint(subject, series[index]?.key ?? null, point)),
    zoom(start, end) {
      const [from, to] = [start, end].map((limit) => wallClock(limit, time.zone ?? "UTC"));
      location.hash = amended({ range: null, from, to });
    },
  });
  const remarks = [
    chart.omitted_series > 0 &&
      `The ${chart.series.length} greatest of ${count(chart.series.length + chart.omitted_series)} series are shown.`,
    time.zone ? `Times are in ${time.zone}.` : "Times are as stored.",
    latest + (chart.point_seconds ?? 0) * 1000 > now() && "The last point's time has not ended.",
    "Choose a point to explain it, or drag to zoom.",
  ];
  return h(
    "figure",
    {},
    h("figcaption", {}, h("h2", {}, title), h("small", {}, remarks.filter(Boolean).join(" "))),
    plot,
  );
}

/**
 * Says just what was worked out.
 * @type {(subject: Subject, chart: Chart) => string}
 */
function titleOf({ view, shape, time, column }, { series, aggregate, grain }) {
  const { split } = view.route.query;
  const isCombined = series.some(({ points }) => points.some((point) => point.rows > 1));
  const what = !column
    ? "Number of rows"
    : aggregate && isCombined
      ? `${capital(AGGREGATES[aggregate])} of ${column.name}`
      : column.name;
  const isFixed = (/** @type {string} */ name) =>
    view.conditions.some((it) => it.column === name && (it.op ?? "eq") === "eq");
  const over = shape.key.filter((name) => name !== time.column && name !== split && !isFixed(name));
  const across = isCombined && column?.aggregates.length === 1 && over.length > 0 ? ` across ${over.join(", ")}` : "";
  return `${what}${across}, ${grain ? `per ${grain}` : `by ${time.column}`}${split ? ` and ${split}` : ""}`;
}

/**
 * Explains the row behind a point, or lists them if there are several.
 * @type {(subject: Subject, key: string | null, point: Point) => Promise<null>}
 */
async function openPoint({ view, shape, time }, key, point) {
  const { split } = view.route.query;
  /** @type {Condition[]} */
  const conditions = [...view.conditions];
  if (point.first === point.last) conditions.push({ column: time.column, op: "eq", value: point.first });
  else
    conditions.push(
      { column: time.column, op: "ge", value: point.first },
      { column: time.column, op: "le", value: point.last },
    );
  if (split) conditions.push({ column: split, op: "eq", value: key });
  if (shape.gone) conditions.push({ column: shape.gone, op: "eq", value: null });
  const filter = filterText(conditions);
  /** @type {OutputRows} */
  const rows = await get(`${view.address}/rows`, { filter, count: true, limit: ROWS_OF_A_POINT });
  const [only] = rows.items;
  if (only && rows.total === 1) openExplanation(view.address, shape, named(rows, only));
  else {
    const all = withQuery(path`/pipelines/${view.pipeline.name}/rows`, { output: view.name, filter });
    openDialog({
      title: `This point combines ${rows.exceeds_total ? "over " : ""}${counted(rows.total, "row")}`,
      wide: true,
      body: () => [
        h("section", {}, rowTable(view, shape, rows)),
        h("p", {}, "Choose one to explain it, or ", link(all, "see them all"), "."),
      ],
    });
  }
  return null;
}

/**
 * What the clocks of a zone show, as a `datetime-local` field has it. Default: the browser's.
 * @type {(date: Date, zone: string | null) => string}
 */
const wallClock = (date, zone) => date.toLocaleString("sv-SE", { timeZone: zone ?? undefined }).replace(" ", "T");
