// The parts of the API's replies that the console reads. /api/v1/openapi.json describes them.

type Role = "read" | "operate" | "admin";
type RunState = "waiting" | "processing" | "complete" | "error" | "aborted" | "timeout";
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
  joins?: { table?: string | null }[];
}
interface Definition {
  schedule?: Schedule | Schedule[] | null;
  after?: string[];
  source: Source;
  steps?: Step[];
  outputs: Record<string, Output>;
  on_error?: string;
  retention?: { raw?: string | null; metrics?: string | null; query?: string | null } | null;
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
}
interface Pipeline {
  name: string;
  definition: Definition;
  updated_at: string;
  updated_by: string;
  enabled: boolean;
  paused: boolean;
  next_start: string | null;
  last_run: Run | null;
  running: Run[];
  failed_retention: Run | null;
  caught_up_at: string | null;
  held_by: string | null;
  null_cursors: number;
  reset: { started_at: string } | null;
  stale: boolean;
  problem: string | null;
  outputs: { name: string; table: string; checkpoints: Checkpoint[] }[];
  shares: Share[];
}
interface RowsRead {
  started_at: string;
  rows_read: number;
}
interface OutputRows extends Page<(string | null)[]> {
  table: string;
  columns: string[];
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

interface RetentionSetting {
  tenant: string | null;
  raw: string | null;
  metrics: string | null;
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
}
