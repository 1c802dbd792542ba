-- Oldest release: 0.1.0

-- What each output has counted, for each range of its rows' ages: microseconds of `time`, or else cursor positions.
create table millrace.digests (
    output_id bigint not null references millrace.outputs on delete cascade,
    starts bigint not null,
    ends bigint not null,
    earliest bigint not null,
    latest bigint not null,
    least_position bigint not null,
    rows bigint not null,
    -- The sum of the rows' hashes, modulo 2^62.
    hash bigint not null,
    generation bigint references millrace.rebuilds on delete cascade,
    -- False once rows in it were replaced without their old hashes being known. `rows` is then a lower bound.
    is_exact boolean not null,
    shard text not null,
    tenant text,
    unique nulls not distinct (output_id, generation, shard, tenant, starts)
);
create index on millrace.digests (generation) where generation is not null;

-- A fingerprint of what the checkpoint's digests cover. Null before its first row, empty if its rows were counted
-- without digests, and `mixed` if with several.
alter table millrace.checkpoints add column digested text default '';

-- Why the rows differ from the source although no logic has changed, each as a sentence.
alter table millrace.checkpoints add column unrepaired text[] not null default '{}';

-- Whether the output has taken over rows that have no digests yet.
alter table millrace.outputs add column awaits_digests boolean not null default false;

-- Whether the table had rows when it was last written.
alter table millrace.outputs add column had_rows boolean not null default false;

-- Whether its rows are known to keep the source's times apart.
alter table millrace.outputs add column has_time boolean not null default false;

-- The columns that it last wrote.
alter table millrace.outputs add column written text[];

-- Columns that were added after the table's first rows. In rows from before that time, a null there stays.
alter table millrace.outputs add column unfilled text[] not null default '{}';
alter table millrace.outputs add column unfilled_before timestamptz;

-- Buckets that count rows which have gone, beside those behind `removals`. An end that is null is open.
create table millrace.seals (
    output_id bigint not null references millrace.outputs on delete cascade,
    tenant text,
    starts timestamptz,
    ends timestamptz,
    unique nulls not distinct (output_id, tenant, starts, ends)
);

-- Each tenant's oldest counted row. While that is there, there has been no purge.
create table millrace.oldest_rows (
    project text not null,
    pipeline text not null,
    shard text not null,
    tenant text,
    -- The columns that find it, and their values.
    finders text[] not null,
    found_by text[] not null,
    age bigint not null,
    unique nulls not distinct (project, pipeline, shard, tenant)
);

-- The parents that rows have been joined to. `versions` has pairs of a position and the values for the rows past it.
create table millrace.parents (
    project text not null,
    pipeline text not null,
    shard text not null,
    "join" text not null,
    -- Of `key`, which may be too long for an index.
    hash uuid not null,
    key jsonb not null,
    versions jsonb not null,
    primary key (project, pipeline, shard, "join", hash)
);
create index on millrace.parents (project, pipeline, shard, "join", hash)
    where versions -> -1 -> 'values' = 'null' or versions -> -1 ? 'is_purged';

-- How far each shard of a source has been checked against its digests.
create table millrace.checks (
    project text not null,
    pipeline text not null,
    shard text not null,
    -- Rises with each sign that counted rows, or their parents, have changed.
    signs bigint not null default 0,
    -- Its value when the last check of the whole source began, and the time then.
    checked_signs bigint not null default 0,
    checked_at timestamptz,
    -- Its value when Millrace itself last removed rows from the source, which is another pipeline's table.
    removal_signs bigint not null default 0,
    -- Its value when a parent last changed.
    parent_signs bigint not null default 0,
    state jsonb not null default '{}',
    primary key (project, pipeline, shard)
);

create table millrace.repairs (
    id bigint generated always as identity primary key,
    run_id bigint not null references millrace.runs on delete cascade,
    table_name text not null,
    cause text not null,
    region jsonb not null,
    rows_read bigint not null,
    added bigint not null,
    removed bigint not null,
    changed bigint not null
);
create index on millrace.repairs (run_id);

-- The rows that a repair changed or removed, as they were.
create table millrace.replaced_rows (
    repair_id bigint not null references millrace.repairs on delete cascade,
    data jsonb not null
);
create index on millrace.replaced_rows (repair_id);

alter table millrace.digests replica identity full;
alter table millrace.seals replica identity full;
alter table millrace.oldest_rows replica identity full;
alter table millrace.replaced_rows replica identity full;

-- `parents` takes their place.
delete from millrace.ledger where kind = 'orphan';

-- How many builds and sessions each group of Drill4J had in the metrics when a run last looked.
create table millrace.drill4j_counts (
    project text,
    group_id text,
    builds bigint not null,
    sessions bigint not null,
    primary key (project, group_id)
);
