-- A pipeline that reads files. Their rows wait in table millrace.inbox_<id>, each at a position, until every output
-- has them.
create table millrace.inboxes (
    id bigint generated always as identity primary key,
    project text not null,
    pipeline text not null,
    -- The files' columns, in order. Null until the first file with rows, and so is the table missing.
    columns json,
    -- The last position that was given out.
    landed bigint not null default 0,
    -- The outputs that had every closed load at the end of the last run. Any other needs `done/` read again.
    readers text[] not null default '{}',
    -- When a load was last closed, or the outputs were reset.
    news_at timestamptz,
    unique (project, pipeline),
    foreign key (project, pipeline) references millrace.pipelines on delete cascade
);

-- The status of each interval. open: waits for collectors. loaded: takes no more files. closed: is in every output.
create table millrace.intervals (
    project text not null,
    pipeline text not null,
    starts_at timestamptz not null,
    state text not null default 'open' check (state in ('open', 'loaded', 'closed')),
    delivered text[] not null default '{}',
    missing text[] not null default '{}',
    rows bigint not null default 0,
    duplicates bigint not null default 0,
    opened_at timestamptz not null default now(),
    closed_at timestamptz,
    primary key (project, pipeline, starts_at),
    foreign key (project, pipeline) references millrace.inboxes (project, pipeline) on delete cascade
);

create index on millrace.intervals (project, pipeline) where state <> 'closed';

-- One file, or an interval's files, landed in one transaction at the positions past `after`, up to `through`.
create table millrace.loads (
    id bigint generated always as identity primary key,
    inbox_id bigint not null references millrace.inboxes on delete cascade,
    starts_at timestamptz,
    after bigint not null,
    through bigint not null,
    -- Whether its rows have left the table, apart from any that wait or are set aside.
    trimmed boolean not null default false,
    -- Pairs of a tenant and its newest `time`: what a reset can no longer make once the files have gone.
    newest jsonb not null default '[]',
    closed_at timestamptz
);

create index on millrace.loads (inbox_id, trimmed);

-- The ledger of files.
create table millrace.files (
    id bigint generated always as identity primary key,
    inbox_id bigint not null references millrace.inboxes on delete cascade,
    -- Empty if there are no collectors.
    collector text not null,
    name text not null,
    bytes bigint not null,
    -- Its size with its time or tag, by which it is known without reading it.
    stamp text not null,
    -- SHA-256. Null if it was not read.
    digest text,
    -- The folder that it goes to.
    outcome text not null check (outcome in ('done', 'imperror', 'skipped')),
    -- Why it was not loaded.
    note text,
    load_id bigint references millrace.loads on delete cascade,
    -- Its row n, counted from 1, is at position after + n.
    after bigint not null default 0,
    rows bigint not null default 0,
    -- Its path once moved, which is chosen before the move.
    kept_as text,
    moved boolean not null default false,
    -- Whether it has left `done/`, or was withdrawn before it got there.
    gone boolean not null default false,
    recorded_at timestamptz not null default now(),
    check ((outcome = 'done') = (load_id is not null))
);

create unique index on millrace.files (inbox_id, collector, name, digest) where outcome = 'done';
create index on millrace.files (inbox_id) where not moved;
create index on millrace.files (inbox_id, recorded_at) where outcome = 'done' and not gone;
create index on millrace.files (load_id);

create function millrace.drop_landing() returns trigger language plpgsql as $$
begin
    execute format('drop table if exists millrace.%I', 'inbox_' || old.id);
    return null;
end $$;

create trigger drop_landing after delete on millrace.inboxes for each row execute function millrace.drop_landing();

-- A pipeline that is removed by API keeps its row, but loses its checkpoints, and so its ledger too.
create function millrace.drop_inbox() returns trigger language plpgsql as $$
begin
    delete from millrace.inboxes where (project, pipeline) = (new.project, new.name);
    return null;
end $$;

create trigger drop_inbox after update of removed on millrace.pipelines
    for each row when (new.removed) execute function millrace.drop_inbox();
