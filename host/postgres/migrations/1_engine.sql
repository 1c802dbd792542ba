-- Definitions in force. `applied` is what the project file last said, so that `apply` can tell a change made
-- there from one made by API. They are json, not jsonb, because the order of keys is the order of columns.
create table millrace.pipelines (
    project text not null,
    name text not null,
    ordinal bigint generated always as identity,
    definition json not null,
    applied json,
    paused boolean not null default false,
    -- Removed by API though the file has it. The row stays, so that applying the same file does not bring it back.
    removed boolean not null default false,
    updated_at timestamptz not null default now(),
    updated_by text not null,
    primary key (project, name)
);

create table millrace.plugin_code (
    digest text primary key,
    wasm bytea not null
);

create table millrace.plugins (
    project text not null,
    name text not null,
    -- The versions that were activated and not rolled back; the last is the active one.
    activated integer[] not null default '{}',
    -- Numbers are never used again, even after a version is deleted.
    last_version integer not null default 0,
    -- The digest of the file that the project file last named.
    applied text,
    primary key (project, name)
);

create table millrace.plugin_versions (
    project text not null,
    name text not null,
    version integer not null,
    digest text not null references millrace.plugin_code,
    created_at timestamptz not null default now(),
    created_by text not null,
    -- Whether it first came by API, and not from a project file.
    pushed boolean not null,
    primary key (project, name, version),
    unique (project, name, digest),
    foreign key (project, name) references millrace.plugins on delete cascade
);

-- What the last run learnt about a source.
create table millrace.sources (
    project text not null,
    pipeline text not null,
    shard text not null default '',
    state jsonb not null,
    primary key (project, pipeline, shard)
);

-- Every output that has a claim on a table.
create table millrace.outputs (
    id bigint generated always as identity primary key,
    project text not null,
    pipeline text not null,
    name text not null,
    table_name text not null,
    -- Whether Millrace created the table, and so may add columns to it.
    created boolean not null,
    -- What its checkpoints are positions in. If this changes, they mean nothing.
    basis text not null,
    -- The format of the columns that its plugin merges.
    state_format text not null,
    -- Where a new tenant starts, if the output adopted rows that must not be counted again.
    adopted_at bigint,
    unique (project, pipeline, name)
);

-- A rebuild that is under way, or was interrupted and can go on. Its id is the generation of its checkpoints.
create table millrace.rebuilds (
    id bigint generated always as identity primary key,
    project text not null,
    kind text not null,
    pipelines text[] not null,
    scope jsonb not null,
    -- Covers everything that decides its rows. Only a rebuild with the same one may go on from it.
    fingerprint text not null,
    started_at timestamptz not null default now()
);

create table millrace.checkpoints (
    id bigint generated always as identity primary key,
    output_id bigint not null references millrace.outputs on delete cascade,
    shard text not null default '',
    -- Null for the live tables.
    generation bigint references millrace.rebuilds on delete cascade,
    tenant text,
    -- Null before the first row.
    position bigint,
    -- Rows after this, up to `position`, that were read are in the ledger as seen. Without a window the two are equal.
    settled bigint,
    -- Rises with every commit. A commit needs the revision that its run began with.
    revision bigint not null default 0,
    -- A fingerprint of each thing that decides the rows, as it was for the first of them.
    made_with jsonb,
    -- Why the rows differ from what a rebuild would give, whatever is in force now.
    stale text[] not null default '{}',
    updated_at timestamptz not null default now(),
    unique nulls not distinct (output_id, generation, shard, tenant)
);

-- Rows that a checkpoint has passed but not finished with. It has no foreign key, which would treble the cost of
-- writing it; the trigger below stands in.
create table millrace.ledger (
    checkpoint_id bigint not null,
    -- waiting: for a parent. orphan: one of the rows that gave up on a parent. set_aside: refused by a step or by
    -- the table. replay: set aside, and to be tried again. seen: read already, though inside the window.
    kind text not null check (kind in ('waiting', 'orphan', 'set_aside', 'replay', 'seen')),
    -- A JSON array of the identity's columns as text.
    identity text collate "C" not null,
    position bigint,
    happened_at timestamptz,
    parent text,
    parent_key text collate "C",
    due_at timestamptz,
    error text,
    data json,
    recorded_at timestamptz not null default now(),
    primary key (checkpoint_id, kind, identity)
);

create function millrace.clear_ledger() returns trigger language plpgsql as $$
begin
    delete from millrace.ledger where checkpoint_id in (select id from gone);
    return null;
end $$;

create trigger clear_ledger after delete on millrace.checkpoints
    referencing old table as gone execute function millrace.clear_ledger();

create table millrace.runs (
    id bigint generated always as identity primary key,
    project text not null,
    pipeline text not null,
    -- incremental, reset, verify, diff, retention or count.
    kind text not null,
    -- What started it, such as cli, api or schedule.
    trigger text not null,
    -- The command or request, as it was given.
    call text not null,
    node text not null,
    state text not null check (state in ('waiting', 'processing', 'complete', 'error', 'aborted', 'timeout')),
    started_at timestamptz not null default clock_timestamp(),
    finished_at timestamptz,
    rows_expected bigint not null default 0,
    rows_read bigint not null default 0,
    bytes_read bigint not null default 0,
    -- The version and digest of each plugin that it used.
    plugins jsonb not null default '[]',
    error text,
    log text[] not null default '{}',
    abort_requested boolean not null default false
);

create index on millrace.runs (project, pipeline, id);
create index on millrace.runs (project) where finished_at is null;

-- Each output's balance, committed with its rows.
create table millrace.run_outputs (
    run_id bigint not null references millrace.runs on delete cascade,
    output text not null,
    table_name text not null,
    rows_read bigint not null,
    rows_ignored bigint not null,
    rows_waiting bigint not null,
    rows_set_aside bigint not null,
    rows_passed bigint not null,
    rows_written bigint not null,
    primary key (run_id, output),
    check (rows_read = rows_ignored + rows_waiting + rows_set_aside + rows_passed)
);

create table millrace.run_stages (
    run_id bigint not null references millrace.runs on delete cascade,
    -- Null for a stage that all outputs share.
    output text,
    stage text not null,
    started_at timestamptz not null,
    finished_at timestamptz not null,
    -- Less than the time between those two where stages overlap or repeat.
    busy interval not null,
    rows bigint not null,
    bytes bigint not null
);

create index on millrace.run_stages (run_id);
