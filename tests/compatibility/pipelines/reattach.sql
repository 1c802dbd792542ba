-- Gives a restored dump what an upgrade in place would find, and a dump cannot hold: the replication slot, and the
-- stored identities of the server, the databases, the publication and the table's file. It runs before any migration.
-- The test sets `kept.shard` to the second database's name.
set search_path = public;

update millrace.sources
set state = jsonb_set(state, '{database}', jsonb_build_array(
    (select system_identifier from pg_control_system()),
    case shard when 'second' then current_setting('kept.shard') else current_database() end))
where jsonb_typeof(state -> 'database') = 'array';

do $$
declare
    here text := format('[%s,"%s"]', (select system_identifier from pg_control_system()), current_database());
    digest bytea := sha256(convert_to(format('[%s,"kept","captured","",%1$s]', here), 'utf8'));
    slot text := 'millrace_captured_' || left(encode(digest, 'hex'), 16);
begin
    execute format('alter publication %I rename to %I', (select name from millrace.slots), slot);
    update millrace.slots set name = slot;
end $$;
update millrace.slots set layout = layout || jsonb_build_object(
    'publication', (select concat_ws('/', p.xmin, r.oid) from pg_publication p join pg_publication_rel r on prpubid = p.oid),
    'files', array[pg_relation_filenode('tickets')::text]);
commit;

select set_config('kept.position', (lsn - '0/0')::text, false)
from millrace.slots, pg_create_logical_replication_slot(name, 'pgoutput');
commit;

update millrace.checkpoints set position = current_setting('kept.position')::bigint
where output_id in (select id from millrace.outputs where pipeline = 'captured');
