-- An output that writes files or messages claims `folder PATH` or `topic NAME`. No table's name begins so, since one
-- with a space is quoted.
alter table millrace.outputs
    add column is_export boolean not null generated always as (table_name ~ '^(folder|topic) ') stored,
    -- Rises with each reset of a topic. It is a time in microseconds, so that it also rises if this row is made anew.
    add column epoch bigint not null default (extract(epoch from clock_timestamp()) * 1e6);

-- The files of an output, committed with its checkpoint.
create table millrace.export_files (
    output_id bigint not null references millrace.outputs on delete cascade,
    -- Within the output's folder, once it is published.
    path text collate "C" not null,
    -- The rebuild that holds it back from readers, if one does.
    generation bigint references millrace.rebuilds on delete cascade,
    -- staged: to be published. retired: to be removed, before anything is published.
    state text not null check (state in ('staged', 'published', 'retired')),
    -- Null for a file that was found in the folder, and so may hold any tenant and time.
    rows bigint,
    -- Set if the folder is partitioned by tenant.
    tenant text,
    -- The time of its oldest row. Where the folder is partitioned by time, all its rows are in that one's bucket.
    earliest timestamptz,
    committed_at timestamptz,
    primary key (output_id, path)
);

create index on millrace.export_files (output_id, state) where state <> 'published';
create index on millrace.export_files (output_id, committed_at);
create index on millrace.export_files (generation) where generation is not null;

-- Messages that were committed with a checkpoint, until the brokers have them. Each row is a parcel of many.
create table millrace.export_messages (
    id bigint generated always as identity primary key,
    output_id bigint not null references millrace.outputs on delete cascade,
    -- The rebuild that holds it back from consumers, if one does.
    generation bigint references millrace.rebuilds on delete cascade,
    -- With a message's place in the parcel, that message's id. Unlike `id`, it is not given out again after a restore.
    name uuid not null default gen_random_uuid(),
    epoch bigint not null,
    -- The scope of the reset that made it, if one did.
    reset json,
    committed_at timestamptz not null default clock_timestamp(),
    content_type text not null,
    -- Whether the keys choose the partitions. Otherwise the parcel goes to one.
    keyed boolean not null,
    keys bytea[] not null,
    -- A null says that the key's row has gone.
    payloads bytea[] not null
);

-- Parcels are seldom kept for longer than it would take to compress them.
alter table millrace.export_messages alter keys set storage external, alter payloads set storage external;
create index on millrace.export_messages (output_id, epoch, id) where generation is null;
create index on millrace.export_messages (generation) where generation is not null;
