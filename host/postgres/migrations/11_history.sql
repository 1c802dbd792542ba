-- Oldest release: 0.1.0

-- The columns by which the table's rows are told apart. Null until the output has run.
alter table millrace.outputs add column key jsonb;

-- Another program filled the table, and may have counted any source row up to this position.
alter table millrace.outputs add column adopted_through bigint;

update millrace.outputs o
set adopted_through = (select max(position) from millrace.checkpoints where output_id = o.id and generation is null)
where not created;

-- Whether a rebuild made its rows, so that none of them is another program's.
alter table millrace.checkpoints add column rebuilt boolean not null default false;
