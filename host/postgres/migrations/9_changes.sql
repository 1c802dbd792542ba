-- The replication slots that pipelines have in their sources. A row is written before its slot is made and outlives
-- its pipeline, so that no slot is ever forgotten while it holds back a log.
create table millrace.slots (
    project text not null,
    -- Also the name of its publication.
    name text not null,
    pipeline text not null,
    shard text not null,
    -- The source's URL as the definition has it, without its password. Null for the metrics database.
    database text,
    -- The source table's columns and files as the outputs know them. Null until the slot is ready.
    layout jsonb,
    primary key (project, name)
);
