-- Oldest release: 0.1.0

-- What the columns that it last wrote mean: its key, its time, and how rows may be combined.
alter table millrace.outputs add column schema jsonb;

-- Null unless the run was a reset.
alter table millrace.run_outputs add column rows_removed bigint;

-- The first run that the request started.
alter table millrace.audit add column run_id bigint;
update millrace.audit set run_id = substring(detail from '^run (\d{1,18})$')::bigint where detail like 'run %';
