-- Oldest release: 0.1.0

-- What differed at the last look from what the rows were made with. Undoing the change clears it.
alter table millrace.checkpoints add column outdated text[] not null default '{}';

-- Why that look failed.
alter table millrace.sources add column problem text;

-- The replication slot, as it was last seen.
alter table millrace.sources add column slot jsonb;

-- How the last run of each of the Drill4J preset's pipelines ended for each group. Release 0.1.0 made it on first use.
create table if not exists millrace.drill4j_progress (
    project text,
    group_id text,
    pipeline text,
    run_id bigint not null,
    run_at timestamptz not null,
    duration_ms bigint not null,
    rows bigint not null,
    -- All that was committed before then is loaded. Null until a run has got that far.
    processed_at timestamptz,
    error text,
    primary key (project, group_id, pipeline)
);
