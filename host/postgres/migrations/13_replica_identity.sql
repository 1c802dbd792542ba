-- Oldest release: 0.1.0

-- Under a publication of all tables, a table with no replica identity refuses updates and deletes. That goes for
-- those here that have no primary key, such as an unfinished reset's, and for the outputs that Millrace created.
do $$
declare
    unidentified regclass;
begin
    for unidentified in
        select c.oid from pg_class c join pg_namespace n on n.oid = c.relnamespace
        where c.relkind = 'r' and c.relreplident = 'd' and pg_has_role(c.relowner, 'usage')
          and not exists (select from pg_index where indrelid = c.oid and indisprimary)
          and (n.nspname = 'millrace'
               or format('%I.%I', n.nspname, c.relname) in (select table_name from millrace.outputs where created))
    loop
        execute format('alter table %s replica identity full', unidentified);
    end loop;
end $$;
