-- Oldest release: 0.1.0

-- Versions of a plugin that have the same value here, and the same `behaviour`, are known to give the same rows.
-- Null stands for one value, so that versions from before this column go by their `behaviour` alone.
alter table millrace.plugin_versions add column results text;

-- Whether a rollback has left it, and nothing has activated it since.
alter table millrace.plugin_versions add column rolled_back boolean not null default false;

-- The conditions of its `when` whose beginning a destination has been told of, and not yet their end.
alter table millrace.destinations add column alerts jsonb not null default '[]';

-- Rises with each change of `alerts`.
alter table millrace.destinations add column alerts_revision bigint not null default 0;
