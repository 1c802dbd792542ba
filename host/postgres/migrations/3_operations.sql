-- The name that an orchestrator gave the runs that belong together.
alter table millrace.runs add column chain text;
-- The `tenant`, `from` and `to` that it was limited to; null if it covered everything.
alter table millrace.runs add column scope jsonb;

-- The chains that have started and not finished.
create table millrace.chains (
    project text not null,
    name text not null,
    started_at timestamptz not null default clock_timestamp(),
    primary key (project, name)
);

-- Where each pipeline stands: its latest incremental run that has ended, or reset that has succeeded.
create table millrace.last_runs (
    project text not null,
    pipeline text not null,
    run_id bigint not null,
    kind text not null,
    trigger text not null,
    state text not null,
    started_at timestamptz not null,
    finished_at timestamptz not null,
    rows_read bigint not null,
    error text,
    -- When the latest one that succeeded ended.
    succeeded_at timestamptz,
    -- All that was committed in the source before this has been read.
    caught_up_at timestamptz,
    primary key (project, pipeline)
);

-- Sums over all runs, which outlast their history.
create table millrace.totals (
    project text not null,
    pipeline text not null,
    measure text not null,
    -- The state, output or plugin that it is for, if any.
    part text not null,
    value float8 not null,
    primary key (project, pipeline, measure, part)
);

-- How far each schedule has been served. A server may start a duty only by moving its mark.
create table millrace.schedule_marks (
    project text not null,
    pipeline text not null,
    duty text not null,
    -- The schedule that it is a place in. A new one starts afresh.
    schedule text not null,
    at timestamptz not null,
    -- armed: nothing started then. started: something did. owed: it was cut short by its server, and is due again.
    state text not null check (state in ('armed', 'started', 'owed')),
    primary key (project, pipeline, duty),
    foreign key (project, pipeline) references millrace.pipelines on delete cascade
);

-- Who is owed events. Addresses and secrets stay in the project file.
create table millrace.destinations (
    id bigint generated always as identity primary key,
    project text not null,
    name text not null,
    -- Whether it is the `on_success` of the pipeline with that name.
    is_hook boolean not null,
    events text[] not null default '{}',
    -- Nobody may begin to send before this: another process is at it, or the last try failed.
    due_at timestamptz not null default now(),
    failures integer not null default 0,
    error text,
    dropped bigint not null default 0,
    unique (project, name, is_hook)
);

create table millrace.outbox (
    destination_id bigint not null references millrace.destinations on delete cascade,
    id bigint generated always as identity,
    -- The same on every try, so that a receiver can tell a repeat.
    event_id uuid not null default gen_random_uuid(),
    -- The run that it tells of, which is kept until it has been sent.
    run_id bigint,
    facts json not null,
    created_at timestamptz not null default now(),
    -- Later than `created_at` if the destination refused this event in particular.
    due_at timestamptz not null default now(),
    primary key (destination_id, id)
);

create index on millrace.outbox (run_id);

-- A trigger, so that it commits with the run's end whoever ends it, and whichever project file they have.
create function millrace.note_end_of_run() returns trigger language plpgsql as $$
declare
    succeeded constant boolean := new.state = 'complete';
    defined json;
begin
    insert into millrace.totals as t
    select new.project, new.pipeline, measure, part, sum(value) from (
        values ('runs', new.state, 1::float8), ('rows_read', '', new.rows_read), ('bytes_read', '', new.bytes_read),
               ('run_seconds', '', extract(epoch from new.finished_at - new.started_at))
        union all
        select 'rows_written', output, rows_written from millrace.run_outputs
        where run_id = new.id and new.kind in ('incremental', 'reset')
        union all
        select 'plugin_seconds', used ->> 'name', (used ->> 'busy_seconds')::float8 from jsonb_array_elements(new.plugins) used
    ) added (measure, part, value)
    group by measure, part order by measure, part
    on conflict (project, pipeline, measure, part) do update set value = t.value + excluded.value;

    insert into millrace.totals
    select new.project, new.pipeline, 'plugin_memory', used ->> 'name', max((used ->> 'peak_memory_bytes')::float8)
    from jsonb_array_elements(new.plugins) used group by 4 order by 4
    on conflict (project, pipeline, measure, part) do update set value = excluded.value;

    if new.kind not in ('incremental', 'reset') then
        return null;
    end if;

    select definition into defined from millrace.pipelines where (project, name) = (new.project, new.pipeline);
    if succeeded and defined -> 'on_success' ->> 'url' is not null then
        insert into millrace.destinations (project, name, is_hook) values (new.project, new.pipeline, true)
        on conflict do nothing;
    end if;
    insert into millrace.outbox (destination_id, run_id, facts)
    select id, new.id, json_build_object(
        'source', coalesce(defined -> 'source' ->> 'table',
                           case when defined -> 'source' ->> 'files' is null then 'query' else 'files' end),
        -- A folder's definition may hold an account, and its claim does not.
        'target', (select string_agg(coalesce(e.value ->> 'table', o.table_name), ', ' order by e.ordinality)
                   from json_each(defined -> 'outputs') with ordinality e
                   left join millrace.outputs o on (o.project, o.pipeline, o.name) = (new.project, new.pipeline, e.key)))
    from millrace.destinations
    where project = new.project
      and ('run' = any (events)
           or is_hook and name = new.pipeline and succeeded and defined -> 'on_success' ->> 'url' is not null);
    return null;
end $$;

create trigger note_end after update of finished_at on millrace.runs
    for each row when (new.finished_at > coalesce(old.finished_at, '-infinity')) execute function millrace.note_end_of_run();
