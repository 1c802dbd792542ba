-- The shard that an incremental run read. Empty if the source has none, and for a rebuild, which reads them all.
alter table millrace.runs add column shard text not null default '';

-- The rows of a sharded source that an output has counted, in case one is read again from another shard.
create table millrace.counted (
    output_id bigint not null,
    -- Its checkpoint's, or 0 for the live tables.
    generation bigint not null,
    checkpoint_id bigint not null,
    recorded_at timestamptz not null default now(),
    happened_at timestamptz,
    -- A JSON array of the identity's columns as text.
    identity text collate "C" not null,
    primary key (output_id, generation, identity)
);

create index on millrace.counted (checkpoint_id, recorded_at);

create or replace function millrace.clear_ledger() returns trigger language plpgsql as $$
begin
    delete from millrace.ledger where checkpoint_id in (select id from gone);
    delete from millrace.counted where checkpoint_id in (select id from gone);
    return null;
end $$;
