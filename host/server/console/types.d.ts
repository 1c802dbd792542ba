// The parts of the API's replies that the console reads. /api/v1/openapi.json describes them.

type Role = "read" | "operate" | "admin";
type RunState = "waiting" | "processing" | "complete" | "error" | "aborted" | "timeout";
type Freshness = "failing" | "behind" | "not_loaded" | "unscheduled" | "fresh";
type Query = Record<string, string | number | boolean | null | undefined>;

interface Caller {
  name: string;
  role: Role;
}
interface Page<T> {
  items: T[];
  next: number | null;
}

type Schedule = string | { cron: string; zone?: string | null };
interface Step {
  plugin: string;
  version?: number | null;
  with?: Record<string, unknown>;
}
interface Output {
  table?: string | null;
  from?: string | null;
  steps?: Step[];
}
interface Source {
  table?: string | null;
  mode?: string;
  cursor?: string | null;
  time?: string | null;
  tenant?: string | null;
  where?: string | null;
  files?: object | null;
  shards?: unknown[];
  joins?: { table?: string | null }[];
}
interface Definition {
  schedule?: Schedule | Schedule[] | null;
  after?: string[];
  source: Source;
  steps?: Step[];
  outputs: Record<string, Output>;
  on_error?: string;
  rebuild_stale?: boolean;
  retention?: { schedule?: Schedule | Schedule[] | null } | null;
}
/** What some work is limited to. A tenant that is null is that of the rows which have none. */
interface Scope {
  tenant?: string | null;
  from?: string | null;
  to?: string | null;
}

interface ServingNode {
  name: string;
  release: string;
  state: "serving" | "standby" | "silent" | "lost";
  tasks: number;
  joined_at: string;
  renewed_at: string;
}
interface Placement {
  pipeline: string;
  shard: string;
  node: string | null;
  preferred_node: string | null;
  connection: "connected" | "unreachable" | "unknown";
  connection_error: string | null;
  lag_seconds: number | null;
  error: string | null;
  failed_at: string | null;
}
interface Share extends Placement {
  tasks: number;
  failing: number;
}
interface Task extends Placement {
  tenant: string | null;
  checkpoint: string | null;
  run_id: number | null;
  state: RunState | null;
}

interface Checkpoint {
  shard: string;
  tenant: string | null;
  position: string | null;
  updated_at: string;
  waiting: number;
  overdue: number;
  set_aside: number;
  stale: string[];
  error: string | null;
}
interface OutputStatus {
  name: string;
  table: string;
  unfilled: string[];
  has_time: boolean;
  resets_by_tenant: boolean | null;
  resets_by_time: boolean | null;
  checkpoints: Checkpoint[];
}
interface Pipeline {
  name: string;
  definition: Definition;
  updated_at: string;
  updated_by: string;
  enabled: boolean;
  paused: boolean;
  next_start: string | null;
  freshness: Freshness;
  last_run: Run | null;
  running: Run[];
  failed_retention: Run | null;
  caught_up_at: string | null;
  checked_at: string | null;
  unchecked_changes: boolean;
  sealed: { output: string | null; tenant: string | null; from: string | null; to: string | null }[];
  gone_parents: number;
  held_by: string | null;
  null_cursors: number;
  reset: { started_at: string; scope: Scope } | null;
  stale: boolean;
  problem: string | null;
  slots: { name: string; problem: string | null }[];
  outputs: OutputStatus[];
  shares: Share[];
}
interface RowsRead {
  started_at: string;
  rows_read: number;
}

type Aggregate = "avg" | "sum" | "min" | "max";
type Comparison = "eq" | "ne" | "lt" | "le" | "gt" | "ge" | "contains";
type Cells = (string | null)[];
interface Condition {
  column: string;
  op?: Comparison;
  value: string | null;
}
interface OutputColumn {
  name: string;
  type: string;
  is_number: boolean;
  aggregates: Aggregate[];
}
interface OutputTime {
  column: string;
  zone: string | null;
  grains: string[];
}
interface OutputTable {
  table: string;
  columns: OutputColumn[];
  key: string[];
  time: OutputTime | null;
  gone: string | null;
}
interface OutputRows extends Page<Cells> {
  table: string;
  columns: string[];
  total: number;
  exceeds_total: boolean;
}
interface Point {
  time: string;
  value: string | null;
  rows: number;
  first: string;
  last: string;
}
interface Chart {
  aggregate: Aggregate | null;
  grain: string | null;
  point_seconds: number | null;
  series: { key: string | null; points: Point[] }[];
  omitted_series: number;
}
interface Explanation {
  stored: Row | null;
  recomputed: { row: Row | null; differs_in: string[]; agrees: boolean } | null;
  source: { count: number; unread: number; rows: Row[] } | null;
  sealed: boolean;
  stale: string[];
  earlier: { replaced_at: string; run: number; cause: string; row: Row }[];
  notes: string[];
}
interface SetAsideRow {
  output: string;
  tenant: string | null;
  identity: string;
  error: string;
  data: unknown;
  replaying: boolean;
  recorded_at: string;
}

interface Balance {
  output: string;
  table: string;
  rows_read: number;
  rows_ignored: number;
  rows_waiting: number;
  rows_set_aside: number;
  rows_passed: number;
  rows_written: number;
  rows_removed: number | null;
}
interface Repair {
  table: string;
  cause: string;
  region: Scope;
  added: number;
  removed: number;
  changed: number;
}
interface PastRepair extends Repair {
  run: number;
  started_at: string;
}
interface Stage {
  output: string | null;
  stage: string;
  started_at: string;
  finished_at: string;
  busy_seconds: number;
  rows: number;
}
interface Run {
  id: number;
  pipeline: string;
  kind: string;
  trigger: string;
  call: string;
  node: string;
  scope: Scope | null;
  state: RunState;
  started_at: string;
  finished_at: string | null;
  rows_expected: number;
  rows_read: number;
  bytes_read: number;
  seconds_left: number | null;
  error: string | null;
  log: string[];
  outputs: Balance[];
  stages: Stage[];
  repairs: Repair[];
  plugins: { name: string; version: number | null; digest: string; busy_seconds: number; peak_memory_bytes: number }[];
}

type Row = Record<string, string | null>;
interface RowChange {
  change: "added" | "removed" | "changed";
  before: Row | null;
  after: Row | null;
}
interface TableDifference {
  table: string;
  added: number;
  removed: number;
  changed: number;
  changed_columns: Record<string, number>;
  added_columns: string[];
  unwritten_columns: string[];
  samples: RowChange[];
}
interface RunReport extends Run {
  tables: TableDifference[];
}

interface StoredPlugin {
  name: string;
  active: number | null;
  previous: number | null;
  latest: number | null;
  used_by: string[];
  has_standard_name: boolean;
}
interface PluginVersion {
  name: string;
  version: number;
  digest: string;
  bytes: number;
  active: boolean;
  created_at: string;
  created_by: string;
}
interface PluginLog {
  run: number;
  pipeline: string;
  started_at: string;
  lines: string[];
}

interface Mistake {
  message: string;
  help: string | null;
}
interface Periods {
  raw: string | null;
  metrics: string | null;
}
interface Expired {
  table: string;
  shard: string;
  cutoff: string | null;
  removed: number;
  held: number;
  held_by: Record<string, number>;
}
interface PreviewedPeriods extends Periods {
  tables: Expired[] | null;
  warnings: Mistake[];
}
interface PeriodInForce {
  length: string;
  origin: "setting" | "query" | "default" | "other";
  other: string | null;
}
interface PeriodsInForce {
  is_default: boolean;
  tenant: string | null;
  raw: PeriodInForce | null;
  metrics: PeriodInForce | null;
}
interface RetentionSetting extends Periods {
  tenant: string | null;
  updated_at: string;
  updated_by: string;
}
interface AuditEntry {
  id: number;
  at: string;
  actor: string;
  action: string;
  target: string;
  status: number | null;
  detail: string | null;
  run: number | null;
  run_state: RunState | null;
  run_error: string | null;
}
