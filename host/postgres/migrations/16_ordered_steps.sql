-- Oldest release: 0.1.0

-- The groups whose rows have changed in an ordered step's input table since its output was last made from them.
create table millrace.changed_groups (
    input text not null,
    -- The group's columns, and under "#from" and "#to" the times between which it changed. Null stands for all groups.
    span jsonb
);
create index on millrace.changed_groups (input);
create index on millrace.changed_groups (input) where span is null;
alter table millrace.changed_groups replica identity full;

-- Its argument is a query of the spans in the transition table `changed`.
create function millrace.note_changed_groups() returns trigger language plpgsql as $$
begin
    if not exists (select from millrace.changed_groups where input = tg_table_name::text collate "default" and span is null) then
        execute format('insert into millrace.changed_groups select %L, to_jsonb("#span") from (%s) as "#span"',
                       tg_table_name, tg_argv[0]);
    end if;
    return null;
end $$;
