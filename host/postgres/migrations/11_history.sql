-- Oldest release: 0.1.0

-- The columns by which the table's rows are told apart. Null until the output has run.
alter table millrace.outputs add column key jsonb;
