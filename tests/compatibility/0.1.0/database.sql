SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA metrics;
CREATE SCHEMA millrace;
CREATE FUNCTION millrace.clear_ledger() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    delete from millrace.ledger where checkpoint_id in (select id from gone);
    delete from millrace.counted where checkpoint_id in (select id from gone);
    return null;
end $$;
CREATE FUNCTION millrace.define_tasks(text, text, shards text[], preferred_nodes text[], by_tenant boolean) RETURNS void
    LANGUAGE sql
    AS $_$
    select millrace.lock_tasks($1, $2);
    delete from millrace.shards where (project, pipeline) = ($1, $2) and shard <> all ($3);
    insert into millrace.shards select $1, $2, *, $5 from unnest($3, $4)
    on conflict (project, pipeline, shard) do update
    set (preferred_node, by_tenant) = (excluded.preferred_node, excluded.by_tenant);
    select millrace.list_tasks(s, null) from millrace.shards s where (project, pipeline) = ($1, $2);
    select millrace.sum_up_tasks($1, $2);
$_$;
CREATE FUNCTION millrace.drop_inbox() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    delete from millrace.inboxes where (project, pipeline) = (new.project, new.name);
    return null;
end $$;
CREATE FUNCTION millrace.drop_landing() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    execute format('drop table if exists millrace.%I', 'inbox_' || old.id);
    return null;
end $$;
CREATE FUNCTION millrace.has_lapsed(process bigint, renewed_at timestamp with time zone, term interval) RETURNS boolean
    LANGUAGE sql
    AS $$
    select case when renewed_at < clock_timestamp() - term then true
                when renewed_at < clock_timestamp() - term / 4 then pg_try_advisory_xact_lock(~process)
                else false end
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE millrace.shards (
    project text NOT NULL,
    pipeline text NOT NULL,
    shard text NOT NULL,
    preferred_node text,
    by_tenant boolean NOT NULL
);
CREATE FUNCTION millrace.list_tasks(s millrace.shards, due timestamp with time zone) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
declare
    known constant text[] := array(
        select distinct c.tenant from millrace.outputs o join millrace.checkpoints c on c.output_id = o.id
        where s.by_tenant and (o.project, o.pipeline, c.shard) = (s.project, s.pipeline, s.shard) and c.generation is null);
begin
    with had as (select * from millrace.tasks t where (t.project, t.pipeline, t.shard) = (s.project, s.pipeline, s.shard)),
         wanted as (select array[tenant] as key from unnest(case when known = '{}' then '{null}' else known end) tenant),
         differing as (select id, key from had full join wanted on array[tenant] = key where id is null or key is null),
         gone as (delete from millrace.tasks where id = any (array(select id from differing)))
    -- A new tenant had no rows when the others caught up, or they would have found it.
    insert into millrace.tasks (project, pipeline, shard, tenant, due_at, caught_up_at)
    select s.project, s.pipeline, s.shard, key[1],
           coalesce(due, (select max(due_at) from had)), (select min(caught_up_at) from had)
    from differing where id is null;
    return known <> '{}';
end $$;
CREATE FUNCTION millrace.lock_tasks(project text, pipeline text) RETURNS void
    LANGUAGE sql
    AS $$
    select pg_advisory_xact_lock(hashtextextended(concat_ws('/', 'millrace', 'tasks', project, pipeline), 0))
$$;
CREATE FUNCTION millrace.make_tasks_due() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    perform millrace.lock_tasks(new.project, new.pipeline);
    update millrace.tasks set due_at = new.at where (project, pipeline) = (new.project, new.pipeline);
    return null;
end $$;
CREATE FUNCTION millrace.note_caught_up(text, text, shard text, tenants text[], at timestamp with time zone) RETURNS void
    LANGUAGE sql
    AS $_$
    select millrace.lock_tasks($1, $2);
    update millrace.tasks set caught_up_at = greatest(caught_up_at, $5)
    where (project, pipeline, shard) = ($1, $2, $3)
      and ($4 is null or array[tenant] in (select array[given] from unnest($4) given));
    select millrace.sum_up_tasks($1, $2);
$_$;
CREATE FUNCTION millrace.note_end_of_run() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
declare
    succeeded constant boolean := new.state = 'complete';
    defined json;
begin
    insert into millrace.totals as t
    select new.project, new.pipeline, measure, part, sum(value) from (
        values ('runs', new.state, 1::float8), ('rows_read', '', new.rows_read), ('bytes_read', '', new.bytes_read),
               ('run_seconds', '', extract(epoch from new.finished_at - new.started_at))
        union all
        select 'rows_written', output, rows_written from millrace.run_outputs
        where run_id = new.id and new.kind in ('incremental', 'reset')
        union all
        select 'plugin_seconds', used ->> 'name', (used ->> 'busy_seconds')::float8 from jsonb_array_elements(new.plugins) used
    ) added (measure, part, value)
    group by measure, part order by measure, part
    on conflict (project, pipeline, measure, part) do update set value = t.value + excluded.value;
    insert into millrace.totals
    select new.project, new.pipeline, 'plugin_memory', used ->> 'name', max((used ->> 'peak_memory_bytes')::float8)
    from jsonb_array_elements(new.plugins) used group by 4 order by 4
    on conflict (project, pipeline, measure, part) do update set value = excluded.value;
    if new.kind not in ('incremental', 'reset') then
        return null;
    end if;
    select definition into defined from millrace.pipelines where (project, name) = (new.project, new.pipeline);
    if succeeded and defined -> 'on_success' ->> 'url' is not null then
        insert into millrace.destinations (project, name, is_hook) values (new.project, new.pipeline, true)
        on conflict do nothing;
    end if;
    insert into millrace.outbox (destination_id, run_id, facts)
    select id, new.id, json_build_object(
        'source', coalesce(defined -> 'source' ->> 'table',
                           case when defined -> 'source' ->> 'files' is null then 'query' else 'files' end),
        -- A folder's definition may hold an account, and its claim does not.
        'target', (select string_agg(coalesce(e.value ->> 'table', o.table_name), ', ' order by e.ordinality)
                   from json_each(defined -> 'outputs') with ordinality e
                   left join millrace.outputs o on (o.project, o.pipeline, o.name) = (new.project, new.pipeline, e.key)))
    from millrace.destinations
    where project = new.project
      and ('run' = any (events)
           or is_hook and name = new.pipeline and succeeded and defined -> 'on_success' ->> 'url' is not null);
    return null;
end $$;
CREATE FUNCTION millrace.note_run_in_tasks() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
declare
    is_leased constant boolean := new.lease is not null;
    is_served constant boolean := new.seen_through and exists (select from millrace.nodes where lease = new.lease);
    s millrace.shards;
    is_split boolean;
    is_held boolean;
begin
    perform millrace.lock_tasks(new.project, new.pipeline);
    for s in select * from millrace.shards
             where (project, pipeline) = (new.project, new.pipeline) and (new.kind = 'reset' or shard = new.shard)
    loop
        -- A tenant that a node has found, and left to others, is due at once.
        is_split := millrace.list_tasks(s, case when is_leased then new.started_at end);
        is_held := exists (select from millrace.sources
                           where (project, pipeline, shard) = (s.project, s.pipeline, s.shard) and state ->> 'held_by' is not null);
        with ending as (
            select t.id, case when is_split and new.tenant_errors is not null and own is null then 'complete' else new.state end as state,
                   left(coalesce(own ->> 1, new.error), 2000) as error
            from millrace.tasks t
            left join jsonb_array_elements(new.tenant_errors) own on is_split and array[own ->> 0] = array[t.tenant]
            where (t.project, t.pipeline, t.shard) = (s.project, s.pipeline, s.shard)
              and (not is_split or new.tenants is null or array[t.tenant] in (select array[given] from unnest(new.tenants) given))
              -- The end of a lost node's run may be recorded after that of the run which took over.
              and (not is_leased or t.lease = new.lease or (t.started_at > new.started_at) is not true))
        update millrace.tasks t
        set (run_id, state, started_at, finished_at) = (new.id, e.state, new.started_at, new.finished_at),
            due_at = case when is_served then nullif(greatest(t.due_at, new.started_at), new.started_at)
                          when is_leased then coalesce(t.due_at, new.started_at) else t.due_at end,
            succeeded_at = case when e.state = 'complete' then new.finished_at else t.succeeded_at end,
            caught_up_at = greatest(t.caught_up_at, case when e.state = 'complete' and not is_held then new.started_at end),
            error = case when e.state = 'complete' then t.error else e.error end,
            failed_at = case when e.state = 'complete' then t.failed_at else new.finished_at end
        from ending e where e.id = t.id;
    end loop;
    perform millrace.sum_up_tasks(new.project, new.pipeline);
    perform pg_notify('millrace', new.project);
    return null;
end $$;
CREATE FUNCTION millrace.remove_tasks() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    perform millrace.lock_tasks(old.project, old.name);
    delete from millrace.shards where (project, pipeline) = (old.project, old.name);
    return coalesce(new, old);
end $$;
CREATE FUNCTION millrace.sum_up_tasks(text, text) RETURNS void
    LANGUAGE sql
    AS $_$
    insert into millrace.last_runs
    select $1, $2, r.id, r.kind, r.trigger, r.state, r.started_at, r.finished_at, r.rows_read, r.error
    from millrace.runs r
    where r.finished_at is not null and r.id = (
        select run_id from millrace.tasks where (project, pipeline) = ($1, $2) and run_id is not null
        order by state = 'complete', finished_at desc limit 1)
    on conflict (project, pipeline) do update
    set (run_id, kind, trigger, state, started_at, finished_at, rows_read, error) =
        (excluded.run_id, excluded.kind, excluded.trigger, excluded.state, excluded.started_at, excluded.finished_at,
         excluded.rows_read, excluded.error);
    update millrace.last_runs l set (succeeded_at, caught_up_at) = (
        select case when every(t.succeeded_at is not null) then min(t.succeeded_at) else l.succeeded_at end,
               case when every(t.caught_up_at is not null) then min(t.caught_up_at) end
        from millrace.tasks t where (t.project, t.pipeline) = ($1, $2))
    where (project, pipeline) = ($1, $2);
$_$;
CREATE FUNCTION millrace.wake_nodes() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
begin
    perform pg_notify('millrace', coalesce(new.project, old.project));
    return null;
end $$;
CREATE TABLE metrics.customers (
    id integer,
    plan text,
    gone_at timestamp with time zone
);
CREATE TABLE metrics.hourly (
    team text,
    plan text,
    hour timestamp with time zone,
    n bigint,
    total bigint,
    durations bigint,
    durations_sketch bytea,
    p95 double precision,
    p95_sketch bytea
);
CREATE TABLE metrics.slowest (
    path text,
    requests bigint,
    slowest_ms integer,
    slowest_id bigint
);
CREATE TABLE millrace.audit (
    id bigint NOT NULL,
    project text NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    target text NOT NULL,
    status smallint,
    detail text
);
ALTER TABLE millrace.audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.chains (
    project text NOT NULL,
    name text NOT NULL,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
CREATE TABLE millrace.checkpoints (
    id bigint NOT NULL,
    output_id bigint NOT NULL,
    shard text DEFAULT ''::text NOT NULL,
    generation bigint,
    tenant text,
    "position" bigint,
    settled bigint,
    revision bigint DEFAULT 0 NOT NULL,
    made_with jsonb,
    stale text[] DEFAULT '{}'::text[] NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    shared boolean DEFAULT false NOT NULL
);
ALTER TABLE millrace.checkpoints ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.checkpoints_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.counted (
    output_id bigint NOT NULL,
    generation bigint NOT NULL,
    checkpoint_id bigint NOT NULL,
    recorded_at timestamp with time zone DEFAULT now() NOT NULL,
    happened_at timestamp with time zone,
    identity text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE millrace.destinations (
    id bigint NOT NULL,
    project text NOT NULL,
    name text NOT NULL,
    is_hook boolean NOT NULL,
    events text[] DEFAULT '{}'::text[] NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    error text,
    dropped bigint DEFAULT 0 NOT NULL,
    process bigint
);
ALTER TABLE millrace.destinations ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.destinations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.export_files (
    output_id bigint NOT NULL,
    path text NOT NULL COLLATE pg_catalog."C",
    generation bigint,
    state text NOT NULL,
    rows bigint,
    tenant text,
    earliest timestamp with time zone,
    committed_at timestamp with time zone,
    CONSTRAINT export_files_state_check CHECK ((state = ANY (ARRAY['staged'::text, 'published'::text, 'retired'::text])))
);
CREATE TABLE millrace.export_messages (
    id bigint NOT NULL,
    output_id bigint NOT NULL,
    generation bigint,
    name uuid DEFAULT gen_random_uuid() NOT NULL,
    epoch bigint NOT NULL,
    reset json,
    committed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    content_type text NOT NULL,
    keyed boolean NOT NULL,
    keys bytea[] NOT NULL,
    payloads bytea[] NOT NULL
);
ALTER TABLE ONLY millrace.export_messages ALTER COLUMN keys SET STORAGE EXTERNAL;
ALTER TABLE ONLY millrace.export_messages ALTER COLUMN payloads SET STORAGE EXTERNAL;
ALTER TABLE millrace.export_messages ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.export_messages_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.files (
    id bigint NOT NULL,
    inbox_id bigint NOT NULL,
    collector text NOT NULL,
    name text NOT NULL,
    bytes bigint NOT NULL,
    stamp text NOT NULL,
    digest text,
    outcome text NOT NULL,
    note text,
    load_id bigint,
    after bigint DEFAULT 0 NOT NULL,
    rows bigint DEFAULT 0 NOT NULL,
    kept_as text,
    moved boolean DEFAULT false NOT NULL,
    gone boolean DEFAULT false NOT NULL,
    recorded_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT files_check CHECK (((outcome = 'done'::text) = (load_id IS NOT NULL))),
    CONSTRAINT files_outcome_check CHECK ((outcome = ANY (ARRAY['done'::text, 'imperror'::text, 'skipped'::text])))
);
ALTER TABLE millrace.files ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.files_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.inboxes (
    id bigint NOT NULL,
    project text NOT NULL,
    pipeline text NOT NULL,
    columns json,
    landed bigint DEFAULT 0 NOT NULL,
    readers text[] DEFAULT '{}'::text[] NOT NULL,
    news_at timestamp with time zone
);
ALTER TABLE millrace.inboxes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.inboxes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.intervals (
    project text NOT NULL,
    pipeline text NOT NULL,
    starts_at timestamp with time zone NOT NULL,
    state text DEFAULT 'open'::text NOT NULL,
    delivered text[] DEFAULT '{}'::text[] NOT NULL,
    missing text[] DEFAULT '{}'::text[] NOT NULL,
    rows bigint DEFAULT 0 NOT NULL,
    duplicates bigint DEFAULT 0 NOT NULL,
    opened_at timestamp with time zone DEFAULT now() NOT NULL,
    closed_at timestamp with time zone,
    CONSTRAINT intervals_state_check CHECK ((state = ANY (ARRAY['open'::text, 'loaded'::text, 'closed'::text])))
);
CREATE TABLE millrace.keys (
    id bigint NOT NULL,
    project text NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    prefix text NOT NULL,
    hash bytea NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    created_by text NOT NULL,
    revoked_at timestamp with time zone,
    CONSTRAINT keys_role_check CHECK ((role = ANY (ARRAY['read'::text, 'operate'::text, 'admin'::text])))
);
ALTER TABLE millrace.keys ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.keys_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.last_runs (
    project text NOT NULL,
    pipeline text NOT NULL,
    run_id bigint NOT NULL,
    kind text NOT NULL,
    trigger text NOT NULL,
    state text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone NOT NULL,
    rows_read bigint NOT NULL,
    error text,
    succeeded_at timestamp with time zone,
    caught_up_at timestamp with time zone
);
CREATE TABLE millrace.ledger (
    checkpoint_id bigint NOT NULL,
    kind text NOT NULL,
    identity text NOT NULL COLLATE pg_catalog."C",
    "position" bigint,
    happened_at timestamp with time zone,
    parent text,
    parent_key text COLLATE pg_catalog."C",
    due_at timestamp with time zone,
    error text,
    data json,
    recorded_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT ledger_kind_check CHECK ((kind = ANY (ARRAY['waiting'::text, 'orphan'::text, 'set_aside'::text, 'replay'::text, 'seen'::text])))
);
CREATE TABLE millrace.loads (
    id bigint NOT NULL,
    inbox_id bigint NOT NULL,
    starts_at timestamp with time zone,
    after bigint NOT NULL,
    through bigint NOT NULL,
    trimmed boolean DEFAULT false NOT NULL,
    newest jsonb DEFAULT '[]'::jsonb NOT NULL,
    closed_at timestamp with time zone
);
ALTER TABLE millrace.loads ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.loads_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL,
    oldest_release text NOT NULL
);
CREATE TABLE millrace.nodes (
    process bigint NOT NULL,
    project text NOT NULL,
    name text NOT NULL,
    release text NOT NULL,
    lease bigint,
    term interval NOT NULL,
    joined_at timestamp with time zone DEFAULT now() NOT NULL,
    renewed_at timestamp with time zone DEFAULT now() NOT NULL,
    lost_at timestamp with time zone,
    connections jsonb DEFAULT '{}'::jsonb NOT NULL
);
CREATE TABLE millrace.outbox (
    destination_id bigint NOT NULL,
    id bigint NOT NULL,
    event_id uuid DEFAULT gen_random_uuid() NOT NULL,
    run_id bigint,
    facts json NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE millrace.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.outputs (
    id bigint NOT NULL,
    project text NOT NULL,
    pipeline text NOT NULL,
    name text NOT NULL,
    table_name text NOT NULL,
    created boolean NOT NULL,
    basis text NOT NULL,
    state_format text NOT NULL,
    adopted_at bigint,
    is_export boolean GENERATED ALWAYS AS ((table_name ~ '^(folder|topic) '::text)) STORED NOT NULL,
    epoch bigint DEFAULT (EXTRACT(epoch FROM clock_timestamp()) * '1000000'::numeric) NOT NULL
);
ALTER TABLE millrace.outputs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.outputs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.pipelines (
    project text NOT NULL,
    name text NOT NULL,
    ordinal bigint NOT NULL,
    definition json NOT NULL,
    applied json,
    paused boolean DEFAULT false NOT NULL,
    removed boolean DEFAULT false NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_by text NOT NULL
);
ALTER TABLE millrace.pipelines ALTER COLUMN ordinal ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.pipelines_ordinal_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.plugin_code (
    digest text NOT NULL,
    wasm bytea NOT NULL
);
CREATE TABLE millrace.plugin_versions (
    project text NOT NULL,
    name text NOT NULL,
    version integer NOT NULL,
    digest text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    created_by text NOT NULL,
    pushed boolean NOT NULL
);
CREATE TABLE millrace.plugins (
    project text NOT NULL,
    name text NOT NULL,
    activated integer[] DEFAULT '{}'::integer[] NOT NULL,
    last_version integer DEFAULT 0 NOT NULL,
    applied text
);
CREATE TABLE millrace.rebuilds (
    id bigint NOT NULL,
    project text NOT NULL,
    kind text NOT NULL,
    pipelines text[] NOT NULL,
    scope jsonb NOT NULL,
    fingerprint text NOT NULL,
    started_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE millrace.rebuilds ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.rebuilds_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.removals (
    project text NOT NULL,
    pipeline text NOT NULL,
    tenant text,
    newest timestamp with time zone NOT NULL
);
CREATE TABLE millrace.retention_settings (
    project text NOT NULL,
    pipeline text NOT NULL,
    tenant text,
    raw text,
    metrics text,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_by text NOT NULL
);
CREATE TABLE millrace.run_outputs (
    run_id bigint NOT NULL,
    output text NOT NULL,
    table_name text NOT NULL,
    rows_read bigint NOT NULL,
    rows_ignored bigint NOT NULL,
    rows_waiting bigint NOT NULL,
    rows_set_aside bigint NOT NULL,
    rows_passed bigint NOT NULL,
    rows_written bigint NOT NULL,
    CONSTRAINT run_outputs_check CHECK ((rows_read = (((rows_ignored + rows_waiting) + rows_set_aside) + rows_passed)))
);
CREATE TABLE millrace.run_stages (
    run_id bigint NOT NULL,
    output text,
    stage text NOT NULL,
    started_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone NOT NULL,
    busy interval NOT NULL,
    rows bigint NOT NULL,
    bytes bigint NOT NULL
);
CREATE TABLE millrace.runs (
    id bigint NOT NULL,
    project text NOT NULL,
    pipeline text NOT NULL,
    kind text NOT NULL,
    trigger text NOT NULL,
    call text NOT NULL,
    node text NOT NULL,
    state text NOT NULL,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    finished_at timestamp with time zone,
    rows_expected bigint DEFAULT 0 NOT NULL,
    rows_read bigint DEFAULT 0 NOT NULL,
    bytes_read bigint DEFAULT 0 NOT NULL,
    plugins jsonb DEFAULT '[]'::jsonb NOT NULL,
    error text,
    log text[] DEFAULT '{}'::text[] NOT NULL,
    abort_requested boolean DEFAULT false NOT NULL,
    chain text,
    scope jsonb,
    shard text DEFAULT ''::text NOT NULL,
    lease bigint,
    tenants text[],
    seen_through boolean DEFAULT false NOT NULL,
    tenant_errors jsonb,
    CONSTRAINT runs_state_check CHECK ((state = ANY (ARRAY['waiting'::text, 'processing'::text, 'complete'::text, 'error'::text, 'aborted'::text, 'timeout'::text])))
);
ALTER TABLE millrace.runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.schedule_marks (
    project text NOT NULL,
    pipeline text NOT NULL,
    duty text NOT NULL,
    schedule text NOT NULL,
    at timestamp with time zone NOT NULL,
    state text NOT NULL,
    cause text,
    process bigint,
    CONSTRAINT schedule_marks_state_check CHECK ((state = ANY (ARRAY['armed'::text, 'started'::text, 'owed'::text])))
);
CREATE TABLE millrace.sign_ins (
    project text NOT NULL,
    hash bytea NOT NULL,
    key_id bigint,
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE millrace.slots (
    project text NOT NULL,
    name text NOT NULL,
    pipeline text NOT NULL,
    shard text NOT NULL,
    database text,
    layout jsonb
);
CREATE TABLE millrace.sources (
    project text NOT NULL,
    pipeline text NOT NULL,
    shard text DEFAULT ''::text NOT NULL,
    state jsonb NOT NULL
);
CREATE TABLE millrace.tasks (
    id bigint NOT NULL,
    project text NOT NULL,
    pipeline text NOT NULL,
    shard text NOT NULL,
    tenant text,
    lease bigint,
    due_at timestamp with time zone,
    run_id bigint,
    state text,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    succeeded_at timestamp with time zone,
    caught_up_at timestamp with time zone,
    error text,
    failed_at timestamp with time zone
)
WITH (fillfactor='45');
CREATE VIEW millrace.task_status AS
 SELECT t.project,
    t.pipeline,
    t.shard,
    t.tenant,
    n.name AS node,
    s.preferred_node,
        CASE
            WHEN ((n.connections ? place.place) IS NOT TRUE) THEN 'unknown'::text
            WHEN ((n.connections ->> place.place) IS NULL) THEN 'connected'::text
            ELSE 'unreachable'::text
        END AS connection,
    (n.connections ->> place.place) AS connection_error,
    t.due_at,
    t.run_id,
    t.state,
    t.caught_up_at,
    (EXTRACT(epoch FROM (now() - t.caught_up_at)))::double precision AS lag_seconds,
    t.error,
    t.failed_at
   FROM ((millrace.tasks t
     JOIN millrace.shards s USING (project, pipeline, shard))
     LEFT JOIN millrace.nodes n USING (lease)),
    LATERAL concat(t.pipeline, '/', t.shard) place(place);
ALTER TABLE millrace.tasks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME millrace.tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE millrace.totals (
    project text NOT NULL,
    pipeline text NOT NULL,
    measure text NOT NULL,
    part text NOT NULL,
    value double precision NOT NULL
);
CREATE TABLE millrace.watches (
    project text NOT NULL,
    pipeline text NOT NULL,
    fingerprint text NOT NULL,
    tenant text,
    digests bigint[] NOT NULL
);
CREATE TABLE public.customers (
    id integer NOT NULL,
    plan text NOT NULL
);
CREATE TABLE public.requests (
    id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    team text NOT NULL,
    customer_id integer NOT NULL,
    path text NOT NULL,
    ms integer NOT NULL
);
ALTER TABLE public.requests ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.requests_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.small (
    id bigint NOT NULL,
    ms smallint,
    team text
);
INSERT INTO metrics.customers VALUES
	(0, 'free', NULL),
	(1, 'free', NULL),
	(2, 'paid', NULL);
INSERT INTO metrics.hourly VALUES
	('a', 'free', '2026-12-01 08:00:00+00', 6, 736, 6, '\x0201070e030806008827a0045362ba04c271cf05bef4f806f4d3f20bd5221713', 151.5136738879106, '\xa085408800000000008051408c0000000000c0644084d7db1637340b87400ec2f1e7e9ed51f03f00000000000000000906ac032e020c120a'),
	('a', 'free', '2026-12-01 09:00:00+00', 6, 1492, 6, '\x0201070e030806008544fc0600c15e07d1854208f8b08b099613510a3045590b', 280.02439137079807, '\xa085408800000000000065408c000000000000744084e6100017ba5c97400ec2f1e7e9ed51f03f0000000000000000050584040216020e0210030e02'),
	('a', 'paid', '2026-12-01 08:00:00+00', 4, 304, 4, '\x0201070e0308040094c3210435a93104fc90b6057d233c0a', 83.59490791013187, '\xa08440880000000000003c408c0000000000005f4084dab893c1950373400ec2f1e7e9ed51f03f00000000000000000904d0025a1428'),
	('a', 'paid', '2026-12-01 09:00:00+00', 4, 976, 4, '\x0201070e030804004e4dbf04bc1e0407f3a1fa0932e5e40b', 253.6570203547018, '\xa084408800000000008068408c000000000040724084a0ae6c66e7808e400ec2f1e7e9ed51f03f00000000000000000904940412080e'),
	('b', 'free', '2026-12-01 08:00:00+00', 8, 80442, 7, '\x0201070e030807003f904804c1e917058d49ac05c4b59f07a958330940fb0d0e3d48a510', 40000, '\xa08620880000000000001c408c000000000088e340845ef0b74d9ca3f3400ec2f1e7e9ed51f03f00000000000000000507c401026e0252021a024e021c02a60403'),
	('b', 'free', '2026-12-01 09:00:00+00', 6, 1310, 6, '\x0201070e030806003d2d8d066d438b07b8ec6f0979f5740d067def1143175d18', 229.83524955875416, '\xa08540880000000000e065408c0000000000f070408414772294917994400ec2f1e7e9ed51f03f0000000000000000050588040208020e0206031002'),
	('b', 'paid', '2026-12-01 08:00:00+00', 4, 556, 4, '\x0201070e03080400994942049abb6304d6cff10680c1f309', 145.65481519364369, '\xa08440880000000000c056408c000000000060674084a49946f5825c81400ec2f1e7e9ed51f03f00000000000000000904c603260a1a'),
	('b', 'paid', '2026-12-01 09:00:00+00', 2, 558, 2, '\x0201070e03080200d5436e04bc36ca0e', 259, '\xa0038800000000003070408c0000000000b072408400000000007081400ec2f1e7e9ed51f03f00000000000000000902b0040e');
INSERT INTO metrics.slowest VALUES
	('/', 13, 40000, 9),
	('/cart', 14, 280, 40),
	('/health', 13, 266, 38);
INSERT INTO millrace.audit OVERRIDING SYSTEM VALUE VALUES
	(1, 'kept', '2026-12-29 03:38:30.777436+00', 'project file on vm:16070', 'add_plugin', 'slowest', NULL, NULL),
	(2, 'kept', '2026-12-29 03:38:30.777875+00', 'project file on vm:16070', 'add_pipeline', 'requests', NULL, NULL),
	(3, 'kept', '2026-12-29 03:38:30.778028+00', 'project file on vm:16070', 'add_pipeline', 'slowest', NULL, NULL),
	(4, 'kept', '2026-12-29 03:38:30.7782+00', 'project file on vm:16070', 'add_pipeline', 'mirror', NULL, NULL),
	(5, 'kept', '2026-12-29 03:38:31.037028+00', 'command line on vm:16103', 'create_key', 'keeper (key 1)', NULL, NULL),
	(6, 'kept', '2026-12-29 03:38:31.528781+00', 'keeper (key 1)', 'upload_plugin', '/api/v1/plugins/spare', 200, 'version 1, digest 0598222b14e1255ae108343985957970f92e58de04e5f2843ccb24dfe9166029'),
	(7, 'kept', '2026-12-29 03:38:31.579078+00', 'keeper (key 1)', 'start_run', '/api/v1/pipelines/requests/runs?wait=true', 200, 'run 5'),
	(8, 'kept', '2026-12-29 03:38:31.722337+00', 'keeper (key 1)', 'pause_pipeline', '/api/v1/pipelines/mirror/pause', 200, NULL);
INSERT INTO millrace.checkpoints OVERRIDING SYSTEM VALUE VALUES
	(1, 3, 'DATABASE_URL', NULL, NULL, 40, 40, 1, '{"plugin `slowest`": "1abbcaef85c1209e", "the output''s columns": "7ca91547b4c90548", "the source''s definition": "475c95c046d182bd", "the settings of `slowest`": "44136fa355b3678a"}', '{}', '2026-12-29 03:38:30.87355+00', false),
	(2, 1, '', NULL, NULL, NULL, NULL, 2, '{"the output''s columns": "8c6c2a38aed70aab", "the source''s definition": "475c95c046d182bd"}', '{}', '2026-12-29 03:38:30.89292+00', true),
	(7, 5, '', NULL, 'a', 80, 80, 2, '{"plugin `rollup`": "391552c099c101b1", "the output''s columns": "1bbcce242124324a", "plugin `ignore-rules`": "391552c099c101b1", "the source''s definition": "7ee35c1c2d8e19d3", "the settings of `rollup`": "492ffd94a9b79738", "the settings of `ignore-rules`": "574f2d65dc945a14"}', '{}', '2026-12-29 03:38:31.281865+00', false),
	(9, 7, '', NULL, 'a', 80, 80, 2, '{"the output''s columns": "b0122541a8e8edb4", "plugin `ignore-rules`": "391552c099c101b1", "the source''s definition": "7ee35c1c2d8e19d3", "the settings of `ignore-rules`": "574f2d65dc945a14"}', '{}', '2026-12-29 03:38:31.281925+00', false),
	(4, 5, '', NULL, 'b', 80, 80, 2, '{"plugin `rollup`": "391552c099c101b1", "the output''s columns": "1bbcce242124324a", "plugin `ignore-rules`": "391552c099c101b1", "the source''s definition": "7ee35c1c2d8e19d3", "the settings of `rollup`": "492ffd94a9b79738", "the settings of `ignore-rules`": "574f2d65dc945a14"}', '{}', '2026-12-29 03:38:31.651567+00', false),
	(6, 7, '', NULL, 'b', 80, 80, 2, '{"the output''s columns": "b0122541a8e8edb4", "plugin `ignore-rules`": "391552c099c101b1", "the source''s definition": "7ee35c1c2d8e19d3", "the settings of `ignore-rules`": "574f2d65dc945a14"}', '{}', '2026-12-29 03:38:31.652005+00', false);
INSERT INTO millrace.counted VALUES
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["1"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["10"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["11"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["12"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["13"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["14"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["15"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["16"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["17"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["18"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["19"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["2"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["20"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["21"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["22"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["23"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["24"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["25"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["26"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["27"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["28"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["29"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["3"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["30"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["31"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["32"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["33"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["34"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["35"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["36"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["37"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["38"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["39"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["4"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["40"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["5"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["6"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["7"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["8"]'),
	(3, 0, 1, '2026-12-29 03:38:30.87355+00', NULL, '["9"]');
INSERT INTO millrace.keys OVERRIDING SYSTEM VALUE VALUES
	(1, 'kept', 'keeper', 'admin', 'mr_739f6cbcbf35', '\xb9bdaf72bb4af2c2e302fb807269397548da571acfbb727a8393eb74598ea167', '2026-12-29 03:38:31.034894+00', 'command line on vm:16103', NULL);
INSERT INTO millrace.last_runs VALUES
	('kept', 'slowest', 3, 'incremental', 'cli', 'complete', '2026-12-29 03:38:30.799366+00', '2026-12-29 03:38:30.906662+00', 40, NULL, '2026-12-29 03:38:30.906662+00', '2026-12-29 03:38:30.799366+00'),
	('kept', 'mirror', 2, 'incremental', 'cli', 'complete', '2026-12-29 03:38:30.798945+00', '2026-12-29 03:38:30.940223+00', 3, NULL, '2026-12-29 03:38:30.940223+00', '2026-12-29 03:38:30.798945+00'),
	('kept', 'requests', 5, 'incremental', 'api', 'complete', '2026-12-29 03:38:31.588094+00', '2026-12-29 03:38:31.671913+00', 20, NULL, '2026-12-29 03:38:31.671913+00', '2026-12-29 03:38:31.588094+00');
INSERT INTO millrace.ledger VALUES
	(6, 'set_aside', '["9"]', 9, '2026-12-01 08:22:30+00', NULL, NULL, NULL, 'output `small`: column `ms`: the int32 value does not fit the column''s type, int16', '{"id": 9, "at": "2026-12-01T08:22:30Z", "team": "b", "path": "/", "ms": 40000, "plan": "free"}', '2026-12-29 03:38:30.902038+00'),
	(6, 'waiting', '["15"]', 15, '2026-12-01 08:37:30+00', 'public.customers (id)', '["3"]', '2026-12-01 09:37:30+00', NULL, NULL, '2026-12-29 03:38:30.902038+00'),
	(6, 'waiting', '["23"]', 23, '2026-12-01 08:57:30+00', 'public.customers (id)', '["3"]', '2026-12-01 09:57:30+00', NULL, NULL, '2026-12-29 03:38:30.902038+00'),
	(6, 'waiting', '["31"]', 31, '2026-12-01 09:17:30+00', 'public.customers (id)', '["3"]', '2026-12-01 10:17:30+00', NULL, NULL, '2026-12-29 03:38:30.902038+00'),
	(6, 'waiting', '["39"]', 39, '2026-12-01 09:37:30+00', 'public.customers (id)', '["3"]', '2026-12-01 10:37:30+00', NULL, NULL, '2026-12-29 03:38:30.902038+00'),
	(6, 'waiting', '["7"]', 7, '2026-12-01 08:17:30+00', 'public.customers (id)', '["3"]', '2026-12-01 09:17:30+00', NULL, NULL, '2026-12-29 03:38:30.902038+00'),
	(4, 'waiting', '["15"]', 15, '2026-12-01 08:37:30+00', 'public.customers (id)', '["3"]', '2026-12-01 09:37:30+00', NULL, NULL, '2026-12-29 03:38:30.902192+00'),
	(4, 'waiting', '["23"]', 23, '2026-12-01 08:57:30+00', 'public.customers (id)', '["3"]', '2026-12-01 09:57:30+00', NULL, NULL, '2026-12-29 03:38:30.902192+00'),
	(4, 'waiting', '["31"]', 31, '2026-12-01 09:17:30+00', 'public.customers (id)', '["3"]', '2026-12-01 10:17:30+00', NULL, NULL, '2026-12-29 03:38:30.902192+00'),
	(4, 'waiting', '["39"]', 39, '2026-12-01 09:37:30+00', 'public.customers (id)', '["3"]', '2026-12-01 10:37:30+00', NULL, NULL, '2026-12-29 03:38:30.902192+00'),
	(4, 'waiting', '["7"]', 7, '2026-12-01 08:17:30+00', 'public.customers (id)', '["3"]', '2026-12-01 09:17:30+00', NULL, NULL, '2026-12-29 03:38:30.902192+00'),
	(7, 'waiting', '["14"]', 14, '2026-12-01 08:35:00+00', 'public.customers (id)', '["3"]', '2026-12-01 09:35:00+00', NULL, NULL, '2026-12-29 03:38:31.281865+00'),
	(7, 'waiting', '["22"]', 22, '2026-12-01 08:55:00+00', 'public.customers (id)', '["3"]', '2026-12-01 09:55:00+00', NULL, NULL, '2026-12-29 03:38:31.281865+00'),
	(7, 'waiting', '["30"]', 30, '2026-12-01 09:15:00+00', 'public.customers (id)', '["3"]', '2026-12-01 10:15:00+00', NULL, NULL, '2026-12-29 03:38:31.281865+00'),
	(7, 'waiting', '["38"]', 38, '2026-12-01 09:35:00+00', 'public.customers (id)', '["3"]', '2026-12-01 10:35:00+00', NULL, NULL, '2026-12-29 03:38:31.281865+00'),
	(7, 'waiting', '["46"]', 46, '2026-12-01 08:15:00+00', 'public.customers (id)', '["3"]', '2026-12-01 09:15:00+00', NULL, NULL, '2026-12-29 03:38:31.281865+00'),
	(7, 'waiting', '["54"]', 54, '2026-12-01 08:35:00+00', 'public.customers (id)', '["3"]', '2026-12-01 09:35:00+00', NULL, NULL, '2026-12-29 03:38:31.281865+00'),
	(7, 'waiting', '["6"]', 6, '2026-12-01 08:15:00+00', 'public.customers (id)', '["3"]', '2026-12-01 09:15:00+00', NULL, NULL, '2026-12-29 03:38:31.281865+00'),
	(7, 'waiting', '["62"]', 62, '2026-12-01 08:55:00+00', 'public.customers (id)', '["3"]', '2026-12-01 09:55:00+00', NULL, NULL, '2026-12-29 03:38:31.281865+00'),
	(7, 'waiting', '["70"]', 70, '2026-12-01 09:15:00+00', 'public.customers (id)', '["3"]', '2026-12-01 10:15:00+00', NULL, NULL, '2026-12-29 03:38:31.281865+00'),
	(7, 'waiting', '["78"]', 78, '2026-12-01 09:35:00+00', 'public.customers (id)', '["3"]', '2026-12-01 10:35:00+00', NULL, NULL, '2026-12-29 03:38:31.281865+00'),
	(9, 'waiting', '["14"]', 14, '2026-12-01 08:35:00+00', 'public.customers (id)', '["3"]', '2026-12-01 09:35:00+00', NULL, NULL, '2026-12-29 03:38:31.281925+00'),
	(9, 'waiting', '["22"]', 22, '2026-12-01 08:55:00+00', 'public.customers (id)', '["3"]', '2026-12-01 09:55:00+00', NULL, NULL, '2026-12-29 03:38:31.281925+00'),
	(9, 'waiting', '["30"]', 30, '2026-12-01 09:15:00+00', 'public.customers (id)', '["3"]', '2026-12-01 10:15:00+00', NULL, NULL, '2026-12-29 03:38:31.281925+00'),
	(9, 'waiting', '["38"]', 38, '2026-12-01 09:35:00+00', 'public.customers (id)', '["3"]', '2026-12-01 10:35:00+00', NULL, NULL, '2026-12-29 03:38:31.281925+00'),
	(9, 'waiting', '["46"]', 46, '2026-12-01 08:15:00+00', 'public.customers (id)', '["3"]', '2026-12-01 09:15:00+00', NULL, NULL, '2026-12-29 03:38:31.281925+00'),
	(9, 'waiting', '["54"]', 54, '2026-12-01 08:35:00+00', 'public.customers (id)', '["3"]', '2026-12-01 09:35:00+00', NULL, NULL, '2026-12-29 03:38:31.281925+00'),
	(9, 'waiting', '["6"]', 6, '2026-12-01 08:15:00+00', 'public.customers (id)', '["3"]', '2026-12-01 09:15:00+00', NULL, NULL, '2026-12-29 03:38:31.281925+00'),
	(9, 'waiting', '["62"]', 62, '2026-12-01 08:55:00+00', 'public.customers (id)', '["3"]', '2026-12-01 09:55:00+00', NULL, NULL, '2026-12-29 03:38:31.281925+00'),
	(9, 'waiting', '["70"]', 70, '2026-12-01 09:15:00+00', 'public.customers (id)', '["3"]', '2026-12-01 10:15:00+00', NULL, NULL, '2026-12-29 03:38:31.281925+00'),
	(9, 'waiting', '["78"]', 78, '2026-12-01 09:35:00+00', 'public.customers (id)', '["3"]', '2026-12-01 10:35:00+00', NULL, NULL, '2026-12-29 03:38:31.281925+00'),
	(6, 'set_aside', '["49"]', 49, '2026-12-01 08:22:30+00', NULL, NULL, NULL, 'output `small`: column `ms`: the int32 value does not fit the column''s type, int16', '{"id": 49, "at": "2026-12-01T08:22:30Z", "team": "b", "path": "/", "ms": 40000, "plan": "free"}', '2026-12-29 03:38:31.652005+00'),
	(6, 'waiting', '["47"]', 47, '2026-12-01 08:17:30+00', 'public.customers (id)', '["3"]', '2026-12-01 09:17:30+00', NULL, NULL, '2026-12-29 03:38:31.652005+00'),
	(6, 'waiting', '["55"]', 55, '2026-12-01 08:37:30+00', 'public.customers (id)', '["3"]', '2026-12-01 09:37:30+00', NULL, NULL, '2026-12-29 03:38:31.652005+00'),
	(6, 'waiting', '["63"]', 63, '2026-12-01 08:57:30+00', 'public.customers (id)', '["3"]', '2026-12-01 09:57:30+00', NULL, NULL, '2026-12-29 03:38:31.652005+00'),
	(6, 'waiting', '["71"]', 71, '2026-12-01 09:17:30+00', 'public.customers (id)', '["3"]', '2026-12-01 10:17:30+00', NULL, NULL, '2026-12-29 03:38:31.652005+00'),
	(6, 'waiting', '["79"]', 79, '2026-12-01 09:37:30+00', 'public.customers (id)', '["3"]', '2026-12-01 10:37:30+00', NULL, NULL, '2026-12-29 03:38:31.652005+00'),
	(4, 'waiting', '["47"]', 47, '2026-12-01 08:17:30+00', 'public.customers (id)', '["3"]', '2026-12-01 09:17:30+00', NULL, NULL, '2026-12-29 03:38:31.651567+00'),
	(4, 'waiting', '["55"]', 55, '2026-12-01 08:37:30+00', 'public.customers (id)', '["3"]', '2026-12-01 09:37:30+00', NULL, NULL, '2026-12-29 03:38:31.651567+00'),
	(4, 'waiting', '["63"]', 63, '2026-12-01 08:57:30+00', 'public.customers (id)', '["3"]', '2026-12-01 09:57:30+00', NULL, NULL, '2026-12-29 03:38:31.651567+00'),
	(4, 'waiting', '["71"]', 71, '2026-12-01 09:17:30+00', 'public.customers (id)', '["3"]', '2026-12-01 10:17:30+00', NULL, NULL, '2026-12-29 03:38:31.651567+00'),
	(4, 'waiting', '["79"]', 79, '2026-12-01 09:37:30+00', 'public.customers (id)', '["3"]', '2026-12-01 10:37:30+00', NULL, NULL, '2026-12-29 03:38:31.651567+00');
INSERT INTO millrace.migrations VALUES
	(1, '2026-12-29 03:38:30.618002+00', '0.1.0'),
	(2, '2026-12-29 03:38:30.618002+00', '0.1.0'),
	(3, '2026-12-29 03:38:30.618002+00', '0.1.0'),
	(4, '2026-12-29 03:38:30.618002+00', '0.1.0'),
	(5, '2026-12-29 03:38:30.618002+00', '0.1.0'),
	(6, '2026-12-29 03:38:30.618002+00', '0.1.0'),
	(7, '2026-12-29 03:38:30.618002+00', '0.1.0'),
	(8, '2026-12-29 03:38:30.618002+00', '0.1.0'),
	(9, '2026-12-29 03:38:30.618002+00', '0.1.0'),
	(10, '2026-12-29 03:38:30.618002+00', '0.1.0');
INSERT INTO millrace.outputs OVERRIDING SYSTEM VALUE VALUES
	(1, 'kept', 'mirror', 'customers', 'metrics.customers', true, 'table `public.customers`, no cursor', '', NULL, DEFAULT, 1798515510833817),
	(3, 'kept', 'slowest', 'slowest', 'metrics.slowest', true, 'table `public.requests`, cursor `id`, identity `id` across shards', 'slowest-1', NULL, DEFAULT, 1798515510854540),
	(5, 'kept', 'requests', 'hourly', 'metrics.hourly', true, 'table `public.requests`, cursor `id`, tenant `team`', 'rollup-1', NULL, DEFAULT, 1798515510877616),
	(7, 'kept', 'requests', 'small', 'public.small', false, 'table `public.requests`, cursor `id`, tenant `team`', '', NULL, DEFAULT, 1798515510883356);
INSERT INTO millrace.pipelines OVERRIDING SYSTEM VALUE VALUES
	('kept', 'requests', 1, '{"enabled":true,"schedule":{"cron":"0 0 3 1 1 ?","zone":"Europe/Berlin"},"after":[],"on_success":null,"timeout":"10m","node":null,"on_error":"set_aside","source":{"database":null,"shards":[],"moves_within":null,"table":"requests","query":null,"files":null,"mode":"append","cursor":"id","trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":"team","where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[{"table":"customers","query":null,"on":{"customer_id":"id"},"columns":["plan"],"missing":"wait","wait":"1h","expired":"wait"}]},"steps":[{"plugin":"ignore-rules","version":null,"with":{"rules":[{"column":"path","matches":"^/health"}]},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"outputs":{"hourly":{"table":"metrics.hourly","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","plan","hour(at) as hour"],"columns":{"n":"count","total":"sum(ms)","durations":"distinct(ms)","p95":"quantile(ms, 0.95)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false},"small":{"table":"small","files":null,"kafka":null,"from":null,"steps":[],"columns":["id","ms","team"],"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{"plans":{"query":"select id, plan from customers","tenant":null}},"rebuild_stale":false}', '{"enabled":true,"schedule":{"cron":"0 0 3 1 1 ?","zone":"Europe/Berlin"},"after":[],"on_success":null,"timeout":"10m","node":null,"on_error":"set_aside","source":{"database":null,"shards":[],"moves_within":null,"table":"requests","query":null,"files":null,"mode":"append","cursor":"id","trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":"team","where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[{"table":"customers","query":null,"on":{"customer_id":"id"},"columns":["plan"],"missing":"wait","wait":"1h","expired":"wait"}]},"steps":[{"plugin":"ignore-rules","version":null,"with":{"rules":[{"column":"path","matches":"^/health"}]},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"outputs":{"hourly":{"table":"metrics.hourly","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","plan","hour(at) as hour"],"columns":{"n":"count","total":"sum(ms)","durations":"distinct(ms)","p95":"quantile(ms, 0.95)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false},"small":{"table":"small","files":null,"kafka":null,"from":null,"steps":[],"columns":["id","ms","team"],"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{"plans":{"query":"select id, plan from customers","tenant":null}},"rebuild_stale":false}', false, false, '2026-12-29 03:38:30.755659+00', 'project file on vm:16070'),
	('kept', 'slowest', 2, '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":["${DATABASE_URL}"],"moves_within":null,"table":"requests","query":null,"files":null,"mode":"append","cursor":"id","trust_cursor":false,"null_cursor":"fail","identity":["id"],"time":null,"tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"slowest":{"table":"metrics.slowest","files":null,"kafka":null,"from":null,"steps":[{"plugin":"slowest","version":null,"with":{},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":["${DATABASE_URL}"],"moves_within":null,"table":"requests","query":null,"files":null,"mode":"append","cursor":"id","trust_cursor":false,"null_cursor":"fail","identity":["id"],"time":null,"tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"slowest":{"table":"metrics.slowest","files":null,"kafka":null,"from":null,"steps":[{"plugin":"slowest","version":null,"with":{},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', false, false, '2026-12-29 03:38:30.755659+00', 'project file on vm:16070'),
	('kept', 'mirror', 3, '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"customers","query":null,"files":null,"mode":"full","cursor":null,"trust_cursor":false,"null_cursor":"fail","identity":[],"time":null,"tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"customers":{"table":"metrics.customers","files":null,"kafka":null,"from":null,"steps":[],"columns":null,"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":"gone_at","adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"customers","query":null,"files":null,"mode":"full","cursor":null,"trust_cursor":false,"null_cursor":"fail","identity":[],"time":null,"tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"customers":{"table":"metrics.customers","files":null,"kafka":null,"from":null,"steps":[],"columns":null,"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":"gone_at","adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', true, false, '2026-12-29 03:38:30.755659+00', 'project file on vm:16070');
INSERT INTO millrace.plugin_code VALUES
	('0598222b14e1255ae108343985957970f92e58de04e5f2843ccb24dfe9166029', '\x0061736d0d00010007d60401422201707d017079016b01017205066c656e677468790876616c696469747900076f666673657473010676616c75657300046b65797302040006636f6c756d6e03000301700401720204726f77737907636f6c756d6e7305040005626174636803000601720203726f7779076d657373616765730400076261642d726f770300080171030873657474696e677301730003726f77010900056f746865720173000400076661696c75726503000a017202046461746107076f726967696e73010400076465726976656403000c017103046d61736b01000004726f77730107000764657269766564010d000400066f757470757403000e016d040666696c746572036d6170097472616e73666f726d0a61676772656761746f720400046b696e64030010017202046e616d657309747970652d6e616d65730400056669656c6403001201720406636f6c756d6e7305677261696e73047a6f6e657306736f757263657304000b74696d652d6275636b6574030014017073017013016f027373017018016b1501720b046b696e641105726561647316066f7574707574170564726f707316036b657916056d65726765190474696d651a0c73746174652d666f726d617473136f6c6465722d73746174652d666f726d61747316096265686176696f7572730a657874656e73696f6e7319040004706c616e03001b017203046e616d6573066669656c6473170464617461070400066c6f6f6b757003001d01701e0172040873657474696e67730005696e70757417076c6f6f6b7570731f0a657874656e73696f6e7319040007726571756573740300200a2001001b6d696c6c726163653a706c7567696e2f747970657340312e302e300500070d0142010400056572726f7203010a19010014776173693a696f2f6572726f7240302e322e31320501060a01030001056572726f7207ce0201421202030201020400056572726f7203000004000d6f75747075742d73747265616d0301016901017102156c6173742d6f7065726174696f6e2d6661696c656401030006636c6f736564000004000c73747265616d2d6572726f7203000404000c696e7075742d73747265616d0301016802016a017701050140010473656c660700080400215b6d6574686f645d6f75747075742d73747265616d2e636865636b2d7772697465010901707d016a0001050140020473656c660708636f6e74656e74730a000b04001b5b6d6574686f645d6f75747075742d73747265616d2e7772697465010c04002e5b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d77726974652d616e642d666c757368010c0140010473656c6607000b0400245b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d666c757368010d0a1b010016776173693a696f2f73747265616d7340302e322e313205030611010300020c696e7075742d73747265616d0730014205020302010404000c696e7075742d73747265616d03000001690101400000020400096765742d737464696e01030a1a010015776173693a636c692f737464696e40302e322e313205050612010300020d6f75747075742d73747265616d0732014205020302010604000d6f75747075742d73747265616d030000016901014000000204000a6765742d7374646f757401030a1b010016776173693a636c692f7374646f757440302e322e313205070612010300020d6f75747075742d73747265616d0732014205020302010804000d6f75747075742d73747265616d030000016901014000000204000a6765742d73746465727201030a1b010016776173693a636c692f73746465727240302e322e31320509071601420104000e7465726d696e616c2d696e70757403010a2301001e776173693a636c692f7465726d696e616c2d696e70757440302e322e3132050a071701420104000f7465726d696e616c2d6f757470757403010a2401001f776173693a636c692f7465726d696e616c2d6f757470757440302e322e3132050b0613010300060e7465726d696e616c2d696e707574073e014206020302010c04000e7465726d696e616c2d696e707574030000016901016b0201400000030400126765742d7465726d696e616c2d737464696e01040a2301001e776173693a636c692f7465726d696e616c2d737464696e40302e322e3132050d0614010300070f7465726d696e616c2d6f75747075740740014206020302010e04000f7465726d696e616c2d6f7574707574030000016901016b0201400000030400136765742d7465726d696e616c2d7374646f757401040a2401001f776173693a636c692f7465726d696e616c2d7374646f757440302e322e3132050f0614010300070f7465726d696e616c2d6f75747075740740014206020302011004000f7465726d696e616c2d6f7574707574030000016901016b0201400000030400136765742d7465726d696e616c2d73746465727201040a2401001f776173693a636c692f7465726d696e616c2d73746465727240302e322e31320511072a014202017202077365636f6e6473770b6e616e6f7365636f6e6473790400086461746574696d650300000a2201001d776173693a636c6f636b732f77616c6c2d636c6f636b40302e322e31320512062703030002056572726f720300020d6f75747075742d73747265616d03000b086461746574696d6507d60901422902030201130400056572726f72030000016d25066163636573730b776f756c642d626c6f636b07616c72656164790e6261642d64657363726970746f72046275737908646561646c6f636b0571756f74610565786973740e66696c652d746f6f2d6c6172676515696c6c6567616c2d627974652d73657175656e63650b696e2d70726f67726573730b696e74657272757074656407696e76616c696402696f0c69732d6469726563746f7279046c6f6f700e746f6f2d6d616e792d6c696e6b730c6d6573736167652d73697a650d6e616d652d746f6f2d6c6f6e67096e6f2d646576696365086e6f2d656e747279076e6f2d6c6f636b13696e73756666696369656e742d6d656d6f727912696e73756666696369656e742d73706163650d6e6f742d6469726563746f7279096e6f742d656d7074790f6e6f742d7265636f76657261626c650b756e737570706f72746564066e6f2d7474790e6e6f2d737563682d646576696365086f766572666c6f770d6e6f742d7065726d6974746564047069706509726561642d6f6e6c790c696e76616c69642d7365656b0e746578742d66696c652d627573790c63726f73732d64657669636504000a6572726f722d636f64650300020400166469726563746f72792d656e7472792d73747265616d030104000a64657363726970746f720301016e0604726561640577726974651366696c652d696e746567726974792d73796e6313646174612d696e746567726974792d73796e63147265717565737465642d77726974652d73796e63106d75746174652d6469726563746f727904001064657363726970746f722d666c616773030006016d0807756e6b6e6f776e0c626c6f636b2d646576696365106368617261637465722d646576696365096469726563746f7279046669666f0d73796d626f6c69632d6c696e6b0c726567756c61722d66696c6506736f636b657404000f64657363726970746f722d74797065030008020302011404000d6f75747075742d73747265616d03000a017704000866696c6573697a6503000c017704000a6c696e6b2d636f756e7403000e02030201150400086461746574696d65030010016b110172060474797065090a6c696e6b2d636f756e740f0473697a650d15646174612d6163636573732d74696d657374616d70121b646174612d6d6f64696669636174696f6e2d74696d657374616d7012177374617475732d6368616e67652d74696d657374616d701204000f64657363726970746f722d7374617403001301680501690b016a011601030140020473656c6615066f66667365740d00170400235b6d6574686f645d64657363726970746f722e77726974652d7669612d73747265616d01180140010473656c661500170400245b6d6574686f645d64657363726970746f722e617070656e642d7669612d73747265616d0119016a010701030140010473656c6615001a04001c5b6d6574686f645d64657363726970746f722e6765742d666c616773011b016a010901030140010473656c6615001c04001b5b6d6574686f645d64657363726970746f722e6765742d74797065011d016a011401030140010473656c6615001e0400175b6d6574686f645d64657363726970746f722e73746174011f016801016b030140010365727220002104001566696c6573797374656d2d6572726f722d636f646501220a2101001c776173693a66696c6573797374656d2f747970657340302e322e31320516060f0103000c0a64657363726970746f72073c014207020302011704000a64657363726970746f72030000016901016f020273017003014000000404000f6765742d6469726563746f7269657301050a2401001f776173693a66696c6573797374656d2f7072656f70656e7340302e322e3132051801f1b0030061736d01000000018c011560037f7f7f017f60037f7e7f017e60017f0060017f017f60000060027f7f017f60047f7e7f7f017f60047f7f7f7f017f60027f7f006000017f60057f7f7f7f7f017f60037f7f7f0060057f7f7f7f7f0060027c7f017c60027f7f017e60027f7e0060027e7f017e60047f7f7f7f0060067f7f7f7f7f7f017f60087f7f7f7f7f7f7f7f017f60047f7f7e7f00028d010416776173695f736e617073686f745f70726576696577310866645f636c6f7365000316776173695f736e617073686f745f70726576696577310d66645f6664737461745f676574000516776173695f736e617073686f745f70726576696577310766645f7365656b000616776173695f736e617073686f745f70726576696577310866645f7772697465000703595804040302020505080304030003050509040703050607030300000101030000070305000a0b0c040700000005030005050500050d02080e0f02080b1008030200000504030803110902120809130805020800070b0b05140804050170010b0b05030100110609017f01418080c0000b07d30108066d656d6f727902000b5f696e697469616c697a6500050c636162695f7265616c6c6f6300561f6d696c6c726163653a706c7567696e2f7374657040312e302e30236f70656e00501f6d696c6c726163653a706c7567696e2f7374657040312e302e30237075736800551f6d696c6c726163653a706c7567696e2f7374657040312e302e30236e657874004f206d696c6c726163653a706c7567696e2f7374657040312e302e3023666c757368004b206d696c6c726163653a706c7567696e2f7374657040312e302e30236d65726765004d0910010041010b0a1b1d1f212c384746423c0a92fd025802000b08001084808080000b8637010b7f23808080800041106b2201248080808000024041002802c8a3c080000d004100108c8080800041d0b3c080006b220241d900490d004100210302404100280288a7c0800022040d004100427f370294a7c08000410042808084808080c00037028ca7c080004100200141086a41707141d8aad5aa05732204360288a7c080004100410036029ca7c08000410041003602eca6c080000b410020023602f4a6c08000410041d0b3c080003602f0a6c08000410041d0b3c080003602c0a3c08000410020043602d4a3c080004100417f3602d0a3c080000340200341eca3c080006a200341e0a3c080006a22043602002004200341d8a3c080006a2205360200200341e4a3c080006a2005360200200341f4a3c080006a200341e8a3c080006a220536020020052004360200200341fca3c080006a200341f0a3c080006a220436020020042005360200200341f8a3c080006a2004360200200341206a2203418002470d000b41d0b3c08000417841d0b3c080006b410f71410041d0b3c0800041086a410f711b22036a220441046a200241486a220520036b220341017236020041004100280298a7c080003602cca3c08000410020033602bca3c08000410020043602c8a3c0800041d0b3c0800020056a41383602040b024002400240024002400240024002400240024002400240200041ec014b0d00024041002802b0a3c0800022064110200041136a4170712000410b491b22024103762204762203410371450d0020034101712004724101732205410374220041e0a3c080006a280200220441086a21030240024020042802082202200041d8a3c080006a2200470d0041002006417e200577713602b0a3c080000c010b200020023602082002200036020c0b200420054103742205410372360204200420056a220420042802044101723602040c0c0b200241002802b8a3c0800022074d0d0102402003450d0002400240200320047441022004742203410020036b72712203410020036b71417f6a22032003410c764110712203762204410576410871220520037220042005762203410276410471220472200320047622034101764102712204722003200476220341017641017122047220032004766a2205410374220041e0a3c080006a28020022042802082203200041d8a3c080006a2200470d0041002006417e2005777122063602b0a3c080000c010b200020033602082003200036020c0b200441086a2103200420024103723602042004200541037422056a200520026b2205360200200420026a2200200541017236020402402007450d002007410376220841037441d8a3c080006a210241002802c4a3c08000210402400240200641012008742208710d00410020062008723602b0a3c08000200221080c010b200228020821080b2008200436020c200220043602082004200236020c200420083602080b410020003602c4a3c08000410020053602b8a3c080000c0c0b41002802b4a3c080002209450d012009410020096b71417f6a22032003410c764110712203762204410576410871220520037220042005762203410276410471220472200320047622034101764102712204722003200476220341017641017122047220032004766a41027441e0a5c080006a280200220028020441787120026b210420002105024003400240200528021022030d00200541146a2802002203450d020b200328020441787120026b22052004200520044922051b21042003200020051b2100200321050c000b0b2000280218210a0240200028020c22082000460d0041002802c0a3c08000200028020822034b1a200820033602082003200836020c0c0b0b0240200041146a220528020022030d0020002802102203450d03200041106a21050b03402005210b2003220841146a220528020022030d00200841106a2105200828021022030d000b200b41003602000c0a0b417f2102200041bf7f4b0d00200041136a2203417071210241002802b4a3c080002207450d004100210b02402002418002490d00411f210b200241ffffff074b0d002003410876220320034180fe3f6a411076410871220374220420044180e01f6a411076410471220474220520054180800f6a411076410271220574410f7620032004722005726b22034101742002200341156a7641017172411c6a210b0b410020026b21040240024002400240200b41027441e0a5c080006a28020022050d0041002103410021080c010b41002103200241004119200b4101766b200b411f461b7421004100210803400240200528020441787120026b220620044f0d00200621042005210820060d004100210420052108200521030c030b2003200541146a2802002206200620052000411d764104716a41106a2802002205461b200320061b21032000410174210020050d000b0b024020032008720d00410021084102200b742203410020036b722007712203450d032003410020036b71417f6a22032003410c764110712203762205410576410871220020037220052000762203410276410471220572200320057622034101764102712205722003200576220341017641017122057220032005766a41027441e0a5c080006a28020021030b2003450d010b0340200328020441787120026b220620044921000240200328021022050d00200341146a28020021050b2006200420001b21042003200820001b21082005210320050d000b0b2008450d00200441002802b8a3c0800020026b4f0d002008280218210b0240200828020c22002008460d0041002802c0a3c08000200828020822034b1a200020033602082003200036020c0c090b0240200841146a220528020022030d0020082802102203450d03200841106a21050b0340200521062003220041146a220528020022030d00200041106a2105200028021022030d000b200641003602000c080b024041002802b8a3c0800022032002490d0041002802c4a3c08000210402400240200320026b22054110490d00200420026a22002005410172360204410020053602b8a3c08000410020003602c4a3c08000200420036a2005360200200420024103723602040c010b20042003410372360204200420036a22032003280204410172360204410041003602c4a3c08000410041003602b8a3c080000b200441086a21030c0a0b024041002802bca3c08000220020024d0d0041002802c8a3c08000220320026a2204200020026b2205410172360204410020053602bca3c08000410020043602c8a3c0800020032002410372360204200341086a21030c0a0b024002404100280288a7c08000450d004100280290a7c0800021040c010b4100427f370294a7c08000410042808084808080c00037028ca7c0800041002001410c6a41707141d8aad5aa0573360288a7c080004100410036029ca7c08000410041003602eca6c080004180800421040b4100210302402004200241c7006a22076a2206410020046b220b71220820024b0d00410041303602a0a7c080000c0a0b024041002802e8a6c080002203450d00024041002802e0a6c08000220420086a220520044d0d00200520034d0d010b41002103410041303602a0a7c080000c0a0b41002d00eca6c080004104710d0402400240024041002802c8a3c080002204450d0041f0a6c080002103034002402003280200220520044b0d00200520032802046a20044b0d030b200328020822030d000b0b4100108c808080002200417f460d05200821060240410028028ca7c080002203417f6a2204200071450d00200820006b200420006a410020036b716a21060b200620024d0d05200641feffffff074b0d05024041002802e8a6c080002203450d0041002802e0a6c08000220420066a220520044d0d06200520034b0d060b2006108c8080800022032000470d010c070b200620006b200b71220641feffffff074b0d042006108c808080002200200328020020032802046a460d03200021030b02402003417f460d00200241c8006a20064d0d000240200720066b4100280290a7c0800022046a410020046b71220441feffffff074d0d00200321000c070b02402004108c80808000417f460d00200420066a2106200321000c070b410020066b108c808080001a0c040b200321002003417f470d050c030b410021080c070b410021000c050b2000417f470d020b410041002802eca6c080004104723602eca6c080000b200841feffffff074b0d012008108c8080800021004100108c8080800021032000417f460d012003417f460d01200020034f0d01200320006b2206200241386a4d0d010b410041002802e0a6c0800020066a22033602e0a6c080000240200341002802e4a6c080004d0d00410020033602e4a6c080000b024002400240024041002802c8a3c080002204450d0041f0a6c0800021030340200020032802002205200328020422086a460d02200328020822030d000c030b0b0240024041002802c0a3c080002203450d00200020034f0d010b410020003602c0a3c080000b41002103410020063602f4a6c08000410020003602f0a6c080004100417f3602d0a3c0800041004100280288a7c080003602d4a3c08000410041003602fca6c080000340200341eca3c080006a200341e0a3c080006a22043602002004200341d8a3c080006a2205360200200341e4a3c080006a2005360200200341f4a3c080006a200341e8a3c080006a220536020020052004360200200341fca3c080006a200341f0a3c080006a220436020020042005360200200341f8a3c080006a2004360200200341206a2203418002470d000b2000417820006b410f714100200041086a410f711b22036a2204200641486a220520036b220341017236020441004100280298a7c080003602cca3c08000410020033602bca3c08000410020043602c8a3c08000200020056a41383602040c020b20032d000c4108710d00200520044b0d00200020044d0d002004417820046b410f714100200441086a410f711b22056a220041002802bca3c0800020066a220b20056b22054101723602042003200820066a36020441004100280298a7c080003602cca3c08000410020053602bca3c08000410020003602c8a3c080002004200b6a41383602040c010b0240200041002802c0a3c0800022084f0d00410020003602c0a3c08000200021080b200020066a210541f0a6c0800021030240024002400240024002400240034020032802002005460d01200328020822030d000c020b0b20032d000c410871450d010b41f0a6c080002103034002402003280200220520044b0d00200520032802046a220520044b0d030b200328020821030c000b0b200320003602002003200328020420066a3602042000417820006b410f714100200041086a410f711b6a220b20024103723602042005417820056b410f714100200541086a410f711b6a2206200b20026a22026b2105024020042006470d00410020023602c8a3c08000410041002802bca3c0800020056a22033602bca3c08000200220034101723602040c030b024041002802c4a3c080002006470d00410020023602c4a3c08000410041002802b8a3c0800020056a22033602b8a3c0800020022003410172360204200220036a20033602000c030b0240200628020422034103714101470d002003417871210702400240200341ff014b0d00200628020822042003410376220841037441d8a3c080006a2200461a0240200628020c22032004470d00410041002802b0a3c08000417e200877713602b0a3c080000c020b20032000461a200320043602082004200336020c0c010b2006280218210902400240200628020c22002006460d002008200628020822034b1a200020033602082003200036020c0c010b0240200641146a220328020022040d00200641106a220328020022040d00410021000c010b0340200321082004220041146a220328020022040d00200041106a2103200028021022040d000b200841003602000b2009450d0002400240200628021c220441027441e0a5c080006a22032802002006470d002003200036020020000d01410041002802b4a3c08000417e200477713602b4a3c080000c020b20094110411420092802102006461b6a20003602002000450d010b20002009360218024020062802102203450d0020002003360210200320003602180b20062802142203450d00200041146a2003360200200320003602180b200720056a2105200620076a21060b20062006280204417e71360204200220056a2005360200200220054101723602040240200541ff014b0d002005410376220441037441d8a3c080006a21030240024041002802b0a3c08000220541012004742204710d00410020052004723602b0a3c08000200321040c010b200328020821040b2004200236020c200320023602082002200336020c200220043602080c030b411f21030240200541ffffff074b0d002005410876220320034180fe3f6a411076410871220374220420044180e01f6a411076410471220474220020004180800f6a411076410271220074410f7620032004722000726b22034101742005200341156a7641017172411c6a21030b2002200336021c20024200370210200341027441e0a5c080006a2104024041002802b4a3c08000220041012003742208710d0020042002360200410020002008723602b4a3c0800020022004360218200220023602082002200236020c0c030b20054100411920034101766b2003411f461b742103200428020021000340200022042802044178712005460d022003411d76210020034101742103200420004104716a41106a220828020022000d000b20082002360200200220043602182002200236020c200220023602080c020b2000417820006b410f714100200041086a410f711b22036a220b200641486a220820036b2203410172360204200020086a413836020420042005413720056b410f714100200541496a410f711b6a41416a22082008200441106a491b2208412336020441004100280298a7c080003602cca3c08000410020033602bca3c080004100200b3602c8a3c08000200841106a41002902f8a6c08000370200200841002902f0a6c080003702084100200841086a3602f8a6c08000410020063602f4a6c08000410020003602f0a6c08000410041003602fca6c08000200841246a21030340200341073602002005200341046a22034b0d000b20082004460d0320082008280204417e713602042008200820046b2206360200200420064101723602040240200641ff014b0d002006410376220541037441d8a3c080006a21030240024041002802b0a3c08000220041012005742205710d00410020002005723602b0a3c08000200321050c010b200328020821050b2005200436020c200320043602082004200336020c200420053602080c040b411f21030240200641ffffff074b0d002006410876220320034180fe3f6a411076410871220374220520054180e01f6a411076410471220574220020004180800f6a411076410271220074410f7620032005722000726b22034101742006200341156a7641017172411c6a21030b200442003702102004411c6a2003360200200341027441e0a5c080006a2105024041002802b4a3c08000220041012003742208710d0020052004360200410020002008723602b4a3c08000200441186a2005360200200420043602082004200436020c0c040b20064100411920034101766b2003411f461b742103200528020021000340200022052802044178712006460d032003411d76210020034101742103200520004104716a41106a220828020022000d000b20082004360200200441186a20053602002004200436020c200420043602080c030b20042802082203200236020c20042002360208200241003602182002200436020c200220033602080b200b41086a21030c050b20052802082203200436020c20052004360208200441186a41003602002004200536020c200420033602080b41002802bca3c08000220320024d0d0041002802c8a3c08000220420026a2205200320026b2203410172360204410020033602bca3c08000410020053602c8a3c0800020042002410372360204200441086a21030c030b41002103410041303602a0a7c080000c020b0240200b450d00024002402008200828021c220541027441e0a5c080006a2203280200470d002003200036020020000d0141002007417e2005777122073602b4a3c080000c020b200b41104114200b2802102008461b6a20003602002000450d010b2000200b360218024020082802102203450d0020002003360210200320003602180b200841146a2802002203450d00200041146a2003360200200320003602180b024002402004410f4b0d002008200420026a2203410372360204200820036a220320032802044101723602040c010b200820026a2200200441017236020420082002410372360204200020046a20043602000240200441ff014b0d002004410376220441037441d8a3c080006a21030240024041002802b0a3c08000220541012004742204710d00410020052004723602b0a3c08000200321040c010b200328020821040b2004200036020c200320003602082000200336020c200020043602080c010b411f21030240200441ffffff074b0d002004410876220320034180fe3f6a411076410871220374220520054180e01f6a411076410471220574220220024180800f6a411076410271220274410f7620032005722002726b22034101742004200341156a7641017172411c6a21030b2000200336021c20004200370210200341027441e0a5c080006a21050240200741012003742202710d0020052000360200410020072002723602b4a3c0800020002005360218200020003602082000200036020c0c010b20044100411920034101766b2003411f461b7421032005280200210202400340200222052802044178712004460d012003411d76210220034101742103200520024104716a41106a220628020022020d000b20062000360200200020053602182000200036020c200020003602080c010b20052802082203200036020c20052000360208200041003602182000200536020c200020033602080b200841086a21030c010b0240200a450d00024002402000200028021c220541027441e0a5c080006a2203280200470d002003200836020020080d0141002009417e200577713602b4a3c080000c020b200a41104114200a2802102000461b6a20083602002008450d010b2008200a360218024020002802102203450d0020082003360210200320083602180b200041146a2802002203450d00200841146a2003360200200320083602180b024002402004410f4b0d002000200420026a2203410372360204200020036a220320032802044101723602040c010b200020026a2205200441017236020420002002410372360204200520046a200436020002402007450d002007410376220841037441d8a3c080006a210241002802c4a3c08000210302400240410120087422082006710d00410020082006723602b0a3c08000200221080c010b200228020821080b2008200336020c200220033602082003200236020c200320083602080b410020053602c4a3c08000410020043602b8a3c080000b200041086a21030b200141106a24808080800020030b0a0020001088808080000bf00d01077f02402000450d00200041786a22012000417c6a280200220241787122006a2103024020024101710d002002410371450d012001200128020022026b220141002802c0a3c080002204490d01200220006a2100024041002802c4a3c080002001460d000240200241ff014b0d00200128020822042002410376220541037441d8a3c080006a2206461a0240200128020c22022004470d00410041002802b0a3c08000417e200577713602b0a3c080000c030b20022006461a200220043602082004200236020c0c020b2001280218210702400240200128020c22062001460d002004200128020822024b1a200620023602082002200636020c0c010b0240200141146a220228020022040d00200141106a220228020022040d00410021060c010b0340200221052004220641146a220228020022040d00200641106a2102200628021022040d000b200541003602000b2007450d0102400240200128021c220441027441e0a5c080006a22022802002001470d002002200636020020060d01410041002802b4a3c08000417e200477713602b4a3c080000c030b20074110411420072802102001461b6a20063602002006450d020b20062007360218024020012802102202450d0020062002360210200220063602180b20012802142202450d01200641146a2002360200200220063602180c010b200328020422024103714103470d0020032002417e71360204410020003602b8a3c08000200120006a2000360200200120004101723602040f0b200320014d0d0020032802042202410171450d000240024020024102710d00024041002802c8a3c080002003470d00410020013602c8a3c08000410041002802bca3c0800020006a22003602bca3c0800020012000410172360204200141002802c4a3c08000470d03410041003602b8a3c08000410041003602c4a3c080000f0b024041002802c4a3c080002003470d00410020013602c4a3c08000410041002802b8a3c0800020006a22003602b8a3c0800020012000410172360204200120006a20003602000f0b200241787120006a210002400240200241ff014b0d00200328020822042002410376220541037441d8a3c080006a2206461a0240200328020c22022004470d00410041002802b0a3c08000417e200577713602b0a3c080000c020b20022006461a200220043602082004200236020c0c010b2003280218210702400240200328020c22062003460d0041002802c0a3c08000200328020822024b1a200620023602082002200636020c0c010b0240200341146a220228020022040d00200341106a220228020022040d00410021060c010b0340200221052004220641146a220228020022040d00200641106a2102200628021022040d000b200541003602000b2007450d0002400240200328021c220441027441e0a5c080006a22022802002003470d002002200636020020060d01410041002802b4a3c08000417e200477713602b4a3c080000c020b20074110411420072802102003461b6a20063602002006450d010b20062007360218024020032802102202450d0020062002360210200220063602180b20032802142202450d00200641146a2002360200200220063602180b200120006a200036020020012000410172360204200141002802c4a3c08000470d01410020003602b8a3c080000f0b20032002417e71360204200120006a2000360200200120004101723602040b0240200041ff014b0d002000410376220241037441d8a3c080006a21000240024041002802b0a3c08000220441012002742202710d00410020042002723602b0a3c08000200021020c010b200028020821020b2002200136020c200020013602082001200036020c200120023602080f0b411f21020240200041ffffff074b0d002000410876220220024180fe3f6a411076410871220274220420044180e01f6a411076410471220474220620064180800f6a411076410271220674410f7620022004722006726b22024101742000200241156a7641017172411c6a21020b200142003702102001411c6a2002360200200241027441e0a5c080006a21040240024041002802b4a3c08000220641012002742203710d0020042001360200410020062003723602b4a3c08000200141186a2004360200200120013602082001200136020c0c010b20004100411920024101766b2002411f461b7421022004280200210602400340200622042802044178712000460d012002411d76210620024101742102200420064104716a41106a220328020022060d000b20032001360200200141186a20043602002001200136020c200120013602080c010b20042802082200200136020c20042001360208200141186a41003602002001200436020c200120003602080b410041002802d0a3c08000417f6a2201417f20011b3602d0a3c080000b0b6b02017f017e0240024020000d00410021020c010b2000ad2001ad7e2203a72102200120007241808004490d00417f20022003422088a74100471b21020b024020021086808080002200450d002000417c6a2d0000410371450d0020004100200210ae808080001a0b20000be908010b7f024020000d0020011086808080000f0b024020014140490d00410041303602a0a7c0800041000f0b4110200141136a4170712001410b491b21022000417c6a22032802002204417871210502400240024020044103710d002002418002490d0120052002410472490d01200520026b4100280290a7c080004101744d0d020c010b200041786a220620056a2107024020052002490d00200520026b22014110490d0220032002200441017172410272360200200620026a220220014103723602042007200728020441017236020420022001108b8080800020000f0b024041002802c8a3c080002007470d0041002802bca3c0800020056a220520024d0d01200320022004410171724102723602004100200620026a22013602c8a3c080004100200520026b22023602bca3c080002001200241017236020420000f0b024041002802c4a3c080002007470d0041002802b8a3c0800020056a22052002490d0102400240200520026b22014110490d0020032002200441017172410272360200200620026a22022001410172360204200620056a2205200136020020052005280204417e713602040c010b20032004410171200572410272360200200620056a2201200128020441017236020441002101410021020b410020023602c4a3c08000410020013602b8a3c0800020000f0b200728020422084102710d00200841787120056a22092002490d00200920026b210a02400240200841ff014b0d00200728020822012008410376220b41037441d8a3c080006a2208461a0240200728020c22052001470d00410041002802b0a3c08000417e200b77713602b0a3c080000c020b20052008461a200520013602082001200536020c0c010b2007280218210c02400240200728020c22082007460d0041002802c0a3c08000200728020822014b1a200820013602082001200836020c0c010b0240200741146a220128020022050d00200741106a220128020022050d00410021080c010b03402001210b2005220841146a220128020022050d00200841106a2101200828021022050d000b200b41003602000b200c450d0002400240200728021c220541027441e0a5c080006a22012802002007470d002001200836020020080d01410041002802b4a3c08000417e200577713602b4a3c080000c020b200c41104114200c2802102007461b6a20083602002008450d010b2008200c360218024020072802102201450d0020082001360210200120083602180b20072802142201450d00200841146a2001360200200120083602180b0240200a410f4b0d0020032004410171200972410272360200200620096a2201200128020441017236020420000f0b20032002200441017172410272360200200620026a2201200a410372360204200620096a220220022802044101723602042001200a108b8080800020000f0b0240200110868080800022020d0041000f0b20022000417c4178200328020022054103711b20054178716a2205200120052001491b10ad8080800021012000108880808000200121000b20000ba00d01067f200020016a210202400240200028020422034101710d002003410371450d012000280200220320016a21010240024041002802c4a3c08000200020036b2200460d000240200341ff014b0d00200028020822042003410376220541037441d8a3c080006a2206461a200028020c22032004470d02410041002802b0a3c08000417e200577713602b0a3c080000c030b2000280218210702400240200028020c22062000460d0041002802c0a3c08000200028020822034b1a200620033602082003200636020c0c010b0240200041146a220328020022040d00200041106a220328020022040d00410021060c010b0340200321052004220641146a220328020022040d00200641106a2103200628021022040d000b200541003602000b2007450d0202400240200028021c220441027441e0a5c080006a22032802002000470d002003200636020020060d01410041002802b4a3c08000417e200477713602b4a3c080000c040b20074110411420072802102000461b6a20063602002006450d030b20062007360218024020002802102203450d0020062003360210200320063602180b20002802142203450d02200641146a2003360200200320063602180c020b200228020422034103714103470d0120022003417e71360204410020013602b8a3c0800020022001360200200020014101723602040f0b20032006461a200320043602082004200336020c0b02400240200228020422034102710d00024041002802c8a3c080002002470d00410020003602c8a3c08000410041002802bca3c0800020016a22013602bca3c0800020002001410172360204200041002802c4a3c08000470d03410041003602b8a3c08000410041003602c4a3c080000f0b024041002802c4a3c080002002470d00410020003602c4a3c08000410041002802b8a3c0800020016a22013602b8a3c0800020002001410172360204200020016a20013602000f0b200341787120016a210102400240200341ff014b0d00200228020822042003410376220541037441d8a3c080006a2206461a0240200228020c22032004470d00410041002802b0a3c08000417e200577713602b0a3c080000c020b20032006461a200320043602082004200336020c0c010b2002280218210702400240200228020c22062002460d0041002802c0a3c08000200228020822034b1a200620033602082003200636020c0c010b0240200241146a220428020022030d00200241106a220428020022030d00410021060c010b0340200421052003220641146a220428020022030d00200641106a2104200628021022030d000b200541003602000b2007450d0002400240200228021c220441027441e0a5c080006a22032802002002470d002003200636020020060d01410041002802b4a3c08000417e200477713602b4a3c080000c020b20074110411420072802102002461b6a20063602002006450d010b20062007360218024020022802102203450d0020062003360210200320063602180b20022802142203450d00200641146a2003360200200320063602180b200020016a200136020020002001410172360204200041002802c4a3c08000470d01410020013602b8a3c080000f0b20022003417e71360204200020016a2001360200200020014101723602040b0240200141ff014b0d002001410376220341037441d8a3c080006a21010240024041002802b0a3c08000220441012003742203710d00410020042003723602b0a3c08000200121030c010b200128020821030b2003200036020c200120003602082000200136020c200020033602080f0b411f21030240200141ffffff074b0d002001410876220320034180fe3f6a411076410871220374220420044180e01f6a411076410471220474220620064180800f6a411076410271220674410f7620032004722006726b22034101742001200341156a7641017172411c6a21030b200042003702102000411c6a2003360200200341027441e0a5c080006a2104024041002802b4a3c08000220641012003742202710d0020042000360200410020062002723602b4a3c08000200041186a2004360200200020003602082000200036020c0f0b20014100411920034101766b2003411f461b7421032004280200210602400340200622042802044178712001460d012003411d76210620034101742103200420064104716a41106a220228020022060d000b20022000360200200041186a20043602002000200036020c200020003602080f0b20042802082201200036020c20042000360208200041186a41003602002000200436020c200020013602080b0b4e00024020000d003f004110740f0b0240200041ffff03710d002000417f4c0d000240200041107640002200417f470d00410041303602a0a7c08000417f0f0b20004110740f0b108d80808000000b040000000be80201037f024020000d0041002101024041002802a8a3c08000450d0041002802a8a3c08000108e8080800021010b024041002802b0a2c08000450d0041002802b0a2c08000108e8080800020017221010b02401093808080002802002200450d000340024020002802142000280218460d002000410041002000280220118080808000001a0240024020002802140d00417f21020c010b02402000280204220220002802082203460d002000200220036bac41012000280224118180808000001a0b410021022000410036021820004200370310200042003702040b200220017221010b200028023422000d000b0b10948080800020010f0b024020002802142000280218460d002000410041002000280220118080808000001a20002802140d00417f0f0b02402000280204220120002802082202460d002000200120026bac41012000280224118180808000001a0b20004100360218200042003703102000420037020441000b3701017f23808080800041106b22032480808080002003200236020c20002001200210a6808080002102200341106a24808080800020020b5c01017f2000200028023c2201417f6a20017236023c024020002802002201410871450d0020002001412072360200417f0f0b200042003702042000200028022822013602182000200136021420002001200028022c6a36021041000ba40101037f23808080800041106b2202248080808000200220013a000f02400240200028021022030d00417f210320001090808080000d01200028021021030b0240200028021422042003460d002000280240200141ff01712203460d002000200441016a360214200420013a00000c010b417f210320002002410f6a41012000280220118080808000004101470d0020022d000f21030b200241106a24808080800020030b4401027f0240200041ff017122022001280240460d00200128021422032001280210460d002001200341016a360214200320003a000020020f0b200120021091808080000b080041a4a7c080000b02000b7c01017f417f21042000417f36024002400240024020024102470d002000410036022c0c010b200241014b0d0102402001450d0020034108490d002000200341786a36022c2000200141086a3602280b20024101470d00200028022c450d002000410a3602400b2000200028020041c00072360200410021040b20040b0f00200010808080800041ffff03710b11002000200110818080800041ffff03710b1500200020012002200310828080800041ffff03710b1500200020012002200310838080800041ffff03710b21000240200010968080800022000d0041000f0b410020003602a0a7c08000417f0b0d002000280238109a808080000b7101027f23808080800041106b2203248080808000417f2104024002402002417f4a0d004100411c3602a0a7c080000c010b02402000200120022003410c6a1099808080002202450d00410020023602a0a7c08000417f21040c010b200328020c21040b200341106a24808080800020040bc10201077f23808080800041106b22032480808080002003200236020c200320013602082003200028021822013602002003200028021420016b22013602044102210402400240200120026a2205200028023820034102109c808080002206460d0020032101034002402006417f4a0d004100210620004100360218200042003703102000200028020041207236020020044102460d03200220012802046b21060c030b20012006200128020422074b22084103746a2209200928020020062007410020081b6b22076a3602002001410c410420081b6a2209200928020020076b360200200520066b22052000280238200141086a200120081b2201200420086b2204109c808080002206470d000b0b2000200028022822013602182000200136021420002001200028022c6a360210200221060b200341106a24808080800020060b6401017f23808080800041106b22032480808080000240024020002001200241ff0171200341086a1098808080002200450d00410041c6002000200041cc00461b3602a0a7c08000427f21010c010b200329030821010b200341106a24808080800020010b1100200028023820012002109e808080000b6601027f23808080800041206b2201248080808000024002402000200141086a10978080800022000d00413b210020012d00084102470d0020012d00104124710d00410121020c010b41002102410020003602a0a7c080000b200141206a24808080800020020b3b002000418280808000360220024020002d000041c000710d00200028023810a0808080000d002000417f3602400b200020012002109d808080000b860201067f02400240200228021022030d004100210420021090808080000d01200228021021030b02402003200228021422056b20014f0d002002200020012002280220118080808000000f0b4100210602400240200228024041004e0d00200121030c010b4100210620002104410021030340024020012003470d00200121030c020b200341016a2103200420016a21072004417f6a220821042007417f6a2d0000410a470d000b20022000200120036b41016a220620022802201180808080000022042006490d012003417f6a2103200820016a41016a2100200228021421050b20052000200310ad808080001a2002200228021420036a360214200620036a21040b20040ba10201077f200220016c210402400240200328021022050d004100210520031090808080000d01200328021021050b02402005200328021422066b20044f0d0020032000200420032802201180808080000021050c010b4100210702400240200328024041004e0d00200421050c010b200020046a2108410021074100210503400240200420056a0d00200421050c020b200820056a21092005417f6a220a21052009417f6a2d0000410a470d000b200320002004200a6a41016a220720032802201180808080000022052007490d01200a417f7321052008200a6a41016a2100200328021421060b20062000200510ad808080001a2003200328021420056a360214200720056a21050b024020052004470d002002410020011b0f0b200520016e0b5501017f024041002802d0afc0800022010d0041b8afc080002101410041b8afc080003602d0afc080000b41002000200041cc004b1b41017441a08cc080006a2f0100418880c080006a200128021410b4808080000b2401017f200010b0808080002102417f41002002200041012002200110a380808000471b0b8c0301037f23808080800041d0016b2203248080808000200320023602cc01200341a0016a41206a4200370300200341b8016a4200370300200341b0016a4200370300200342003703a801200342003703a001200320023602c8010240024041002001200341c8016a200341d0006a200341a0016a10a78080800041004e0d00417f21000c010b200028020021040240200028023c41004a0d0020002004415f713602000b0240024002400240200028022c0d00200041d00036022c200041003602182000420037031020002802282105200020033602280c010b4100210520002802100d010b417f210220001090808080000d010b20002001200341c8016a200341d0006a200341a0016a10a78080800021020b2004412071210102402005450d002000410041002000280220118080808000001a2000410036022c200020053602282000410036021820002802142105200042003703102002417f20051b21020b200020002802002205200172360200417f200220054120711b21000b200341d0016a24808080800020000b9546051c7f027e017c067f017c23808080800041f0066b2205248080808000200541c4006a410c6a2106200541376a2107417e200541d0006a6b2108200541c4006a410b6a2109200541d0006a410872210a200541d0006a410972210b4176200541c4006a6b210c200541c4006a410a6a210d20054194036a210e200541f0006a410472210f20054190036a2110200541386a2111410021124100211341002114024002400240034020012115201441ffffffff0720136b4a0d01201420136a21130240024002400240024020152d00002214450d00201521010340024002400240201441ff01712214450d0020144125470d02200121140340200141016a2d00004125470d02201441016a2114200141026a22012d00004125460d000c020b0b200121140b201420156b221441ffffffff0720136b22164a0d0802402000450d0020002d00004120710d0020152014200010a2808080001a0b20140d07200141016a2114417f2117024020012c0001221841506a221941094b0d0020012d00024124470d00200141036a211420012c0003211841012112201921170b4100211a0240201841606a2201411f4b0d00410120017422014189d10471450d00201441016a21194100211a03402001201a72211a201922142c0000221841606a220141204f0d01201441016a2119410120017422014189d104710d000b0b02402018412a470d000240024020142c000141506a220141094b0d0020142d00024124470d00200420014102746a410a360200201441036a211920142c000141037420036a41807d6a280200211b410121120c010b20120d06201441016a2119024020000d00410021124100211b0c060b20022002280200220141046a3602002001280200211b410021120b201b417f4a0d044100201b6b211b201a4180c00072211a0c040b4100211b0240201841506a220141094d0d00201421190c040b4100211b03400240201b41cc99b3e6004b0d00417f201b410a6c221920016a200141ffffffff0720196b4b1b211b20142c00012101201441016a22192114200141506a2201410a490d01201b4100480d0a0c050b20142c00012101417f211b201441016a2114200141506a2201410a490d000c090b0b200141016a22012d000021140c000b0b20000d07024020120d00410021130c080b02400240200428020422010d00410121010c010b200341086a2001200210a8808080000240200428020822010d00410221010c010b200341106a2001200210a8808080000240200428020c22010d00410321010c010b200341186a2001200210a8808080000240200428021022010d00410421010c010b200341206a2001200210a8808080000240200428021422010d00410521010c010b200341286a2001200210a8808080000240200428021822010d00410621010c010b200341306a2001200210a8808080000240200428021c22010d00410721010c010b200341386a2001200210a8808080000240200428022022010d00410821010c010b200341c0006a2001200210a8808080000240200428022422010d00410921010c010b200341c8006a2001200210a880808000410121130c080b200141027421010340200420016a2802000d02200141046a22014128470d000b410121130c070b41002114417f21180240024020192d0000412e460d00201921014100211c0c010b024020192c00012218412a470d000240024020192c000241506a220141094b0d0020192d00034124470d00200420014102746a410a360200201941046a210120192c000241037420036a41807d6a28020021180c010b20120d03201941026a2101024020000d00410021180c010b20022002280200221941046a360200201928020021180b2018417f73411f76211c0c010b201941016a21010240201841506a221d41094d0d004101211c410021180c010b410021190340417f21180240201941cc99b3e6004b0d00417f2019410a6c2219201d6a201d41ffffffff0720196b4b1b21180b4101211c20182119200141016a22012c000041506a221d410a490d000b0b03402014211920012c0000221441857f6a4146490d01200141016a210120142019413a6c6a41cf99c080006a2d00002214417f6a4108490d000b0240024002402014411b460d002014450d03024020174100480d00200420174102746a20143602002005200320174103746a2903003703380c020b024020000d00410021130c0a0b200541386a2014200210a8808080000c020b2017417f4a0d020b410021142000450d040b201a41ffff7b71221d201a201a4180c000711b211e02400240024002400240024002400240024002400240024002400240024002400240024002402001417f6a2c00002214415f7120142014410f714103461b201420191b221f41bf7f6a0e3810110d1110101011111111111111111111110c111111110311111111111111111011080510101011051111110901040211110a1100111103110b4100211741f58dc080002120200529033821210c050b410021140240024002400240024002400240201941ff01710e0800010203041b05061b0b200528023820133602000c1a0b200528023820133602000c190b20052802382013ac3703000c180b200528023820133b01000c170b200528023820133a00000c160b200528023820133602000c150b20052802382013ac3703000c140b20184108201841084b1b2118201e410872211e41f800211f0b4100211741f58dc08000212002402005290338222150450d00201121150c040b201f41207121192011211503402015417f6a22152021a7410f7141e09dc080006a2d00002019723a00002021420f5621142021420488212120140d000b201e410871450d03201f41047541f58dc080006a2120410221170c030b20112115024020052903382221500d002011211503402015417f6a22152021a74107714130723a0000202142075621142021420388212120140d000b0b4100211741f58dc080002120201e410871450d022018201120156b221441016a201820144a1b21180c020b024020052903382221427f550d002005420020217d22213703384101211741f58dc0800021200c010b0240201e41801071450d004101211741f68dc0800021200c010b41f78dc0800041f58dc08000201e41017122171b21200b0240024020214280808080105a0d0020212122201121150c010b2011211503402015417f6a221520212021420a802222420a7e7da74130723a0000202142ffffffff9f015621142022212120140d000b0b2022a72214450d0003402015417f6a221520142014410a6e2219410a6c6b4130723a0000201441094b211a20192114201a0d000b0b0240201c450d0020184100480d100b201e41ffff7b71201e201c1b211d0240200529033822214200520d004100211a20180d0020112115201121140c0b0b2018201120156b2021506a2214201820144a1b211a201121140c0a0b200520052903383c00374100211741f58dc0800021204101211a20072115201121140c090b41002802a0a7c0800010a48080800021150c010b2005280238221441d598c0800020141b21150b410021172015201541ffffffff07201820184100481b10b280808000221a6a211441f58dc0800021202018417f4a0d0620142d0000450d060c0b0b2005280238211920180d01410021140c020b2005410036020c200520052903383e02082005200541086a360238417f2118200541086a21190b41002114201921150240034020152802002216450d010240200541046a201610b6808080002216410048221a0d002016201820146b4b0d00201541046a21152018201620146a22144b0d010c020b0b201a0d0a0b20144100480d080b0240201e4180c00471221a0d00201b20144c0d00200541f0006a4120201b20146b221541800220154180024922161b10ae808080001a024020160d000340024020002d00004120710d00200541f0006a418002200010a2808080001a0b201541807e6a221541ff014b0d000b0b20002d00004120710d00200541f0006a2015200010a2808080001a0b02402014450d0041002115034020192802002216450d01200541046a201610b680808000221620156a221520144b0d01024020002d00004120710d00200541046a2016200010a2808080001a0b201941046a211920152014490d000b0b0240201a4180c000470d00201b20144c0d00200541f0006a4120201b20146b221541800220154180024922161b10ae808080001a024020160d000340024020002d00004120710d00200541f0006a418002200010a2808080001a0b201541807e6a221541ff014b0d000b0b20002d00004120710d00200541f0006a2015200010a2808080001a0b201b2014201b20144a1b21140c060b0240201c450d0020184100480d070b20052b033821232005410036026c024002402023bd427f550d0020239a2123410121244100212541ff8dc0800021260c010b0240201e41801071450d00410121244100212541828ec0800021260c010b41858ec0800041808ec08000201e41017122241b212620244521250b024020239944000000000000f07f630d00202441036a21150240201e4180c000710d00201b20154c0d00200541f0046a4120201b20156b221441800220144180024922161b10ae808080001a024020160d000340024020002d00004120710d00200541f0046a418002200010a2808080001a0b201441807e6a221441ff014b0d000b0b20002d00004120710d00200541f0046a2014200010a2808080001a0b0240200028020022144120710d0020262024200010a2808080001a200028020021140b024020144120710d00419593c08000419f98c08000201f41207122141b41c993c0800041a398c0800020141b20232023621b4103200010a2808080001a0b0240201e4180c004714180c000470d00201b20154c0d00200541f0046a4120201b20156b221441800220144180024922161b10ae808080001a024020160d000340024020002d00004120710d00200541f0046a418002200010a2808080001a0b201441807e6a221441ff014b0d000b0b20002d00004120710d00200541f0046a2014200010a2808080001a0b201b2015201b20154a1b21140c060b0240024002402023200541ec006a10b78080800022232023a02223440000000000000000610d002005200528026c2214417f6a36026c201f412072222741e100470d010c060b201f412072222741e100460d054106201820184100481b2117200528026c21190c010b2005201441636a221936026c4106201820184100481b2117202344000000000000b041a221230b200541f0006a2010201941004822281b22202115034002400240202344000000000000f0416320234400000000000000006671450d002023ab21140c010b410021140b20152014360200201541046a211520232014b8a1440000000065cdcd41a22223440000000000000000620d000b02400240201941014e0d0020152114202021160c010b2020211603402019411d2019411d491b211902402015417c6a22142016490d002019ad212242002121034020142014350200202286202142ffffffff0f837c22212021428094ebdc03802221428094ebdc037e7d3e02002014417c6a221420164f0d000b2021a72214450d002016417c6a221620143602000b024003402015221420164d0d012014417c6a2215280200450d000b0b2005200528026c20196b221936026c20142115201941004a0d000b0b02402019417f4a0d00201741196a41096e41016a21290340410020196b2215410920154109491b21180240024020162014490d00201628020021150c010b418094ebdc03201876211d417f201874417f73211c4100211920162115034020152015280200221a20187620196a360200201a201c71201d6c2119201541046a22152014490d000b201628020021152019450d0020142019360200201441046a21140b2005200528026c20186a221936026c202020162015454102746a2216202741e600461b221520294102746a2014201420156b41027520294a1b211420194100480d000b0b4100211a0240201620144f0d00202020166b41027541096c211a20162802002219410a490d00410a21150340201a41016a211a20192015410a6c22154f0d000b0b024020174100201a202741e600461b6b2017410047202741e70046221c716b2215201420206b41027541096c41776a4e0d0020154180c8006a221941096d2218410274200f200e20281b6a22284180606a211d410a211502402019201841096c6b221841074a0d00410820186b22294107712119410a211502402018417f6a4107490d0020294178712118410a2115034020154180c2d72f6c2115201841786a22180d000b0b2019450d0003402015410a6c21152019417f6a22190d000b0b201d41046a212902400240201d2802002219201920156e222720156c6b22180d0020292014460d010b0240024020274101710d0044000000000000404321232015418094ebdc03470d01201d20164d0d01201d417c6a2d0000410171450d010b44010000000000404321230b44000000000000e03f44000000000000f03f44000000000000f83f20292014461b44000000000000f83f201820154101762229461b20182029491b212a024020250d0020262d0000412d470d00202a9a212a20239a21230b201d201920186b22193602002023202aa02023610d00201d201920156a221536020002402015418094ebdc03490d00202841fc5f6a21150340201541046a41003602000240201520164f0d002016417c6a221641003602000b2015201528020041016a22193602002015417c6a2115201941ff93ebdc034b0d000b201541046a211d0b202020166b41027541096c211a20162802002219410a490d00410a21150340201a41016a211a20192015410a6c22154f0d000b0b201d41046a22152014201420154b1b21140b201420206b211502400340201521192014221d20164d22180d012019417c6a2115201d417c6a2214280200450d000b0b02400240201c0d00201e41087121270c010b201a417f73417f2017410120171b2214201a4a201a417b4a7122151b20146a2117417f417e20151b201f6a211f201e41087122270d0041772114024020180d00201d417c6a2802002218450d00410021142018410a700d00410a21154100211403402014417f6a211420182015410a6c221570450d000b0b201941027541096c41776a21150240201f415f7141c600470d00410021272017201520146a22144100201441004a1b221420172014481b21170c010b4100212720172015201a6a20146a22144100201441004a1b221420172014481b21170b201741fdffffff0741feffffff07201720277222251b4a0d06201720254100476a41016a212902400240201f415f7141c6004722280d00201a41ffffffff0720296b4a0d08201a4100201a41004a1b21140c010b20062119200621150240201a201a411f7522146a2014732214450d0003402015417f6a221520142014410a6e2218410a6c6b4130723a00002019417f6a2119201441094b211c20182114201c0d000b0b0240200620196b41014a0d002015200d20196b6a22154130200c20196a10ae808080001a0b2015417e6a221c201f3a00002015417f6a412d412b201a4100481b3a00002006201c6b221441ffffffff0720296b4a0d070b201420296a2214202441ffffffff07734a0d06201420246a21290240201e4180c00471221e0d00201b20294c0d00200541f0046a4120201b20296b221441800220144180024922151b10ae808080001a024020150d000340024020002d00004120710d00200541f0046a418002200010a2808080001a0b201441807e6a221441ff014b0d000b0b20002d00004120710d00200541f0046a2014200010a2808080001a0b024020002d00004120710d0020262024200010a2808080001a0b0240201e41808004470d00201b20294c0d00200541f0046a4130201b20296b221441800220144180024922151b10ae808080001a024020150d000340024020002d00004120710d00200541f0046a418002200010a2808080001a0b201441807e6a221441ff014b0d000b0b20002d00004120710d00200541f0046a2014200010a2808080001a0b0240024020280d0020202016201620204b1b221c2118034002400240201828020022140d00200b2116200b21150c010b200b2116200b211503402015417f6a221520142014410a6e2219410a6c6b4130723a00002016417f6a2116201441094b211a20192114201a0d000b0b024002402018201c460d002015200541d0006a4d0d012015200541d0006a6a20166b221541302016200541d0006a6b10ae808080001a0c010b2015200b470d00200541303a0058200a21150b024020002d00004120710d002015200b20156b200010a2808080001a0b201841046a221820204d0d000b02402025450d0020002d00004120710d0041d398c080004101200010a2808080001a0b024002402018201d490d00201721140c010b0240201741014e0d00201721140c010b0340024002400240201828020022140d00200b2115200b21160c010b200b2116200b211503402015417f6a221520142014410a6e2219410a6c6b4130723a00002016417f6a2116201441094b211a20192114201a0d000b2015200541d0006a4d0d010b2015200541d0006a6a20166b221541302016200541d0006a6b10ae808080001a0b024020002d00004120710d0020152017410920174109481b200010a2808080001a0b201741776a2114201841046a2218201d4f0d01201741094a21152014211720150d000b0b20004130201441096a4109410010a9808080000c010b024020174100480d00201d201641046a201d20164b1b211d2016211803400240024020182802002214450d00410021150340200541d0006a20156a41086a20142014410a6e2219410a6c6b4130723a00002015417f6a2115201441094b211a20192114201a0d000b2015450d00200541d0006a20156a41096a21140c010b200541303a0058200a21140b0240024020182016460d002014200541d0006a4d0d01200541d0006a41302014200541d0006a6b10ae808080001a200541d0006a21140c010b024020002d00004120710d0020144101200010a2808080001a0b201441016a2114024020270d0020174101480d010b20002d00004120710d0041d398c080004101200010a2808080001a0b200b20146b2115024020002d00004120710d00201420152017201720154a1b200010a2808080001a0b201720156b2117201841046a2218201d4f0d012017417f4a0d000b0b20004130201741126a4112410010a98080800020002d00004120710d00201c2006201c6b200010a2808080001a0b0240201e4180c000470d00201b20294c0d00200541f0046a4120201b20296b221441800220144180024922151b10ae808080001a024020150d000340024020002d00004120710d00200541f0046a418002200010a2808080001a0b201441807e6a221441ff014b0d000b0b20002d00004120710d00200541f0046a2014200010a2808080001a0b201b2029201b20294a1b21140c040b4100211741f58dc08000212020112114201e211d2018211a0b201420156b2218201a201a2018481b221c41ffffffff0720176b4a0d042017201c6a2219201b201b2019481b221420164a0d040240201d4180c00471221d0d002019201b4e0d00200541f0006a4120201420196b2216418002201641800249221e1b10ae808080001a0240201e0d000340024020002d00004120710d00200541f0006a418002200010a2808080001a0b201641807e6a221641ff014b0d000b0b20002d00004120710d00200541f0006a2016200010a2808080001a0b024020002d00004120710d0020202017200010a2808080001a0b0240201d41808004470d002019201b4e0d00200541f0006a4130201420196b221641800220164180024922171b10ae808080001a024020170d000340024020002d00004120710d00200541f0006a418002200010a2808080001a0b201641807e6a221641ff014b0d000b0b20002d00004120710d00200541f0006a2016200010a2808080001a0b02402018201a4e0d00200541f0006a4130201c20186b2216418002201641800249221a1b10ae808080001a0240201a0d000340024020002d00004120710d00200541f0006a418002200010a2808080001a0b201641807e6a221641ff014b0d000b0b20002d00004120710d00200541f0006a2016200010a2808080001a0b024020002d00004120710d0020152018200010a2808080001a0b201d4180c000470d032019201b4e0d03200541f0006a4120201420196b221541800220154180024922161b10ae808080001a024020160d000340024020002d00004120710d00200541f0006a418002200010a2808080001a0b201541807e6a221541ff014b0d000b0b20002d00004120710d03200541f0006a2015200010a2808080001a0c030b4100411c3602a0a7c080000c040b2026201f411a74411f754109716a211702402018410b4b0d0002400240410c20186b221441077122150d00440000000000003040212a0c010b201841746a2114440000000000003040212a0340201441016a2114202a440000000000003040a2212a2015417f6a22150d000b410020146b21140b02402018417b6a4107490d000340202a440000000000003040a2440000000000003040a2440000000000003040a2440000000000003040a2440000000000003040a2440000000000003040a2440000000000003040a2440000000000003040a2212a201441786a22140d000b0b024020172d0000412d470d00202a20239a202aa1a09a21230c010b2023202aa0202aa121230b02400240200528026c221a450d00201a201a411f7522146a2014732114410021150340200541c4006a20156a410b6a20142014410a6e2216410a6c6b4130723a00002015417f6a2115201441094b21192016211420190d000b2015450d00200541c4006a20156a410c6a21140c010b200541303a004f200921140b2024410272211c201f41207121162014417e6a221d201f410f6a3a00002014417f6a412d412b201a4100481b3a0000201e4108712119200541d0006a21150340201521140240024020239944000000000000e04163450d002023aa21150c010b41808080807821150b2014201541e09dc080006a2d00002016723a000020232015b7a1440000000000003040a221230240201441016a2215200541d0006a6b4101470d00024020190d00201841004a0d002023440000000000000000610d010b2014412e3a0001201441026a21150b2023440000000000000000620d000b41fdffffff072006201d6b2220201c6a22146b2018480d02201841026a2015200541d0006a6b2216200820156a2018481b201620181b221a20146a21150240201e4180c0047122190d00201b20154c0d00200541f0046a4120201b20156b221441800220144180024922181b10ae808080001a024020180d000340024020002d00004120710d00200541f0046a418002200010a2808080001a0b201441807e6a221441ff014b0d000b0b20002d00004120710d00200541f0046a2014200010a2808080001a0b024020002d00004120710d002017201c200010a2808080001a0b0240201941808004470d00201b20154c0d00200541f0046a4130201b20156b221441800220144180024922181b10ae808080001a024020180d000340024020002d00004120710d00200541f0046a418002200010a2808080001a0b201441807e6a221441ff014b0d000b0b20002d00004120710d00200541f0046a2014200010a2808080001a0b024020002d00004120710d00200541d0006a2016200010a2808080001a0b0240201a20166b22144101480d00200541f0046a4130201441800220144180024922161b10ae808080001a024020160d000340024020002d00004120710d00200541f0046a418002200010a2808080001a0b201441807e6a221441ff014b0d000b0b20002d00004120710d00200541f0046a2014200010a2808080001a0b024020002d00004120710d00201d2020200010a2808080001a0b024020194180c000470d00201b20154c0d00200541f0046a4120201b20156b221441800220144180024922161b10ae808080001a024020160d000340024020002d00004120710d00200541f0046a418002200010a2808080001a0b201441807e6a221441ff014b0d000b0b20002d00004120710d00200541f0046a2014200010a2808080001a0b201b2015201b20154a1b21140b201441004e0d000b0b4100413d3602a0a7c080000b417f21130b200541f0066a24808080800020130bb304000240024002400240024002400240024002400240024002400240024002400240024002400240200141776a0e1211000104020305060708090a0b0c0d0e0f10120b20022002280200220141046a360200200020013402003703000f0b20022002280200220141046a360200200020013502003703000f0b20022002280200220141046a360200200020013402003703000f0b20022002280200220141046a360200200020013502003703000f0b2002200228020041076a417871220141086a360200200020012903003703000f0b20022002280200220141046a360200200020013201003703000f0b20022002280200220141046a360200200020013301003703000f0b20022002280200220141046a360200200020013000003703000f0b20022002280200220141046a360200200020013100003703000f0b2002200228020041076a417871220141086a360200200020012903003703000f0b20022002280200220141046a360200200020013502003703000f0b2002200228020041076a417871220141086a360200200020012903003703000f0b2002200228020041076a417871220141086a360200200020012903003703000f0b20022002280200220141046a360200200020013402003703000f0b20022002280200220141046a360200200020013502003703000f0b2002200228020041076a417871220141086a360200200020012b03003903000f0b10aa80808000000b20022002280200220141046a360200200020012802003602000b0b9e0101017f2380808080004180026b22052480808080000240200220034c0d0020044180c004710d0020052001200220036b220241800220024180024922041b10ae808080002103024020040d000340024020002d00004120710d002003418002200010a2808080001a0b200241807e6a220241ff014b0d000b0b20002d00004120710d0020032002200010a2808080001a0b20054180026a2480808080000b1c00418599c0800041c0a1c0800010a5808080001a108d80808000000bad0101027f2380808080004180016b2204248080808000417f210520042001417f6a410020011b36027420042000200441fe006a20011b22003602702004410041f00010ae808080002204417f36024020044185808080003602202004200441f0006a3602442004200441ff006a360228024002402001417f4a0d004100413d3602a0a7c080000c010b200041003a000020042002200310a68080800021050b20044180016a24808080800020050bb70101047f02402000280244220328020422042000280214200028021822056b220620042006491b2206450d0020032802002005200610ad808080001a2003200328020020066a3602002003200328020420066b22043602040b2003280200210602402004200220042002491b2204450d0020062001200410ad808080001a2003200328020020046a22063602002003200328020420046b3602040b200641003a00002000200028022822033602182000200336021420020b900a01067f024002402001410371450d002002450d00200020012d00003a00002002417f6a2103200041016a2104200141016a2205410371450d012003450d01200020012d00013a00012002417e6a2103200041026a2104200141026a2205410371450d012003450d01200020012d00023a00022002417d6a2103200041036a2104200141036a2205410371450d012003450d01200020012d00033a00032002417c6a2103200041046a2104200141046a21050c010b2002210320002104200121050b024002400240200441037122010d000240024020034110490d000240200341706a22014110710d002004200529020037020020042005290208370208200441106a2104200541106a2105200121030b20014110490d01034020042005290200370200200441086a200541086a290200370200200441106a200541106a290200370200200441186a200541186a290200370200200441206a2104200541206a2105200341606a2203410f4b0d000b0b200321010b02402001410871450d0020042005290200370200200541086a2105200441086a21040b02402001410471450d0020042005280200360200200541046a2105200441046a21040b02402001410271450d00200420052f00003b0000200441026a2104200541026a21050b20014101710d010c020b024020034120490d000240024002402001417f6a0e03000102030b2004200528020022063a0000200420064110763a0002200420064108763a00012003417d6a2103200441036a2107410021010340200720016a2204200520016a220241046a2802002208410874200641187672360200200441046a200241086a2802002206410874200841187672360200200441086a2002410c6a28020022084108742006411876723602002004410c6a200241106a2802002206410874200841187672360200200141106a2101200341706a220341104b0d000b200720016a2104200520016a41036a21050c020b2004200528020022063b00002003417e6a2103200441026a2107410021010340200720016a2204200520016a220241046a2802002208411074200641107672360200200441046a200241086a2802002206411074200841107672360200200441086a2002410c6a28020022084110742006411076723602002004410c6a200241106a2802002206411074200841107672360200200141106a2101200341706a220341114b0d000b200720016a2104200520016a41026a21050c010b2004200528020022063a00002003417f6a2103200441016a2107410021010340200720016a2204200520016a220241046a2802002208411874200641087672360200200441046a200241086a2802002206411874200841087672360200200441086a2002410c6a28020022084118742006410876723602002004410c6a200241106a2802002206411874200841087672360200200141106a2101200341706a220341124b0d000b200720016a2104200520016a41016a21050b02402003411071450d00200420052d00003a00002004200528000136000120042005290005370005200420052f000d3b000d200420052d000f3a000f200441106a2104200541106a21050b02402003410871450d0020042005290000370000200441086a2104200541086a21050b02402003410471450d0020042005280000360000200441046a2104200541046a21050b02402003410271450d00200420052f00003b0000200441026a2104200541026a21050b2003410171450d010b200420052d00003a00000b20000bfb0202037f017e02402002450d00200020013a0000200220006a2203417f6a20013a000020024103490d00200020013a0002200020013a00012003417d6a20013a00002003417e6a20013a000020024107490d00200020013a00032003417c6a20013a000020024109490d002000410020006b41037122046a2203200141ff017141818284086c22013602002003200220046b417c7122046a2202417c6a200136020020044109490d002003200136020820032001360204200241786a2001360200200241746a200136020020044119490d002003200136021820032001360214200320013602102003200136020c200241706a20013602002002416c6a2001360200200241686a2001360200200241646a20013602002004200341047141187222056b22024120490d002001ad4281808080107e2106200320056a2101034020012006370300200141186a2006370300200141106a2006370300200141086a2006370300200141206a2101200241606a2202411f4b0d000b0b20000b6701027f20012d00002102024020002d00002203450d002003200241ff0171470d00200041016a2100200141016a2101034020012d0000210220002d00002203450d01200041016a2100200141016a21012003200241ff0171460d000b0b2003200241ff01716b0bb10101027f20002101024002402000410371450d002000210120002d0000450d01200041016a2201410371450d0020012d0000450d01200041026a2201410371450d0020012d0000450d01200041036a2201410371450d0020012d0000450d01200041046a21010b2001417c6a21010340200141046a22012802002202417f73200241fffdfb776a7141808182847871450d000b200241ff0171450d000340200141016a22012d00000d000b0b200120006b0bf20201037f2002410047210302400240024002402000410371450d002002450d00024020002d0000200141ff0171470d0020002104200221050c030b2002417f6a22054100472103200041016a2204410371450d012005450d0120042d0000200141ff0171460d022002417e6a22054100472103200041026a2204410371450d012005450d0120042d0000200141ff0171460d022002417d6a22054100472103200041036a2204410371450d012005450d0120042d0000200141ff0171460d02200041046a21042002417c6a220541004721030c010b20022105200021040b2003450d010b024020042d0000200141ff0171460d0020054104490d00200141ff017141818284086c2100034020042802002000732202417f73200241fffdfb776a71418081828478710d01200441046a21042005417c6a220541034b0d000b0b2005450d00200141ff017121020340024020042d00002002470d0020040f0b200441016a21042005417f6a22050d000b0b41000b1a01017f20004100200110b180808000220220006b200120021b0b040020000b0c002000200110b3808080000bb60201017f4101210302402000450d000240200141ff004b0d00200020013a000041010f0b0240024041002802b8afc080000d000240200141807f714180bf03460d00410041193602a0a7c080000c020b200020013a000041010f0b0240200141ff0f4b0d0020002001413f71418001723a00012000200141067641c001723a000041020f0b0240024020014180b003490d002001418040714180c003470d010b20002001413f71418001723a000220002001410c7641e001723a000020002001410676413f71418001723a000141030f0b024020014180807c6a41ffff3f4b0d0020002001413f71418001723a00032000200141127641f001723a000020002001410676413f71418001723a000220002001410c76413f71418001723a000141040f0b410041193602a0a7c080000b417f21030b20030b1800024020000d0041000f0b20002001410010b5808080000b8f0102017e017f02402000bd2202423488a741ff0f71220341ff0f460d00024020030d0002402000440000000000000000620d002001410036020020000f0b200044000000000000f043a2200110b78080800021002001200128020041406a36020020000f0b200120034182786a360200200242ffffffffffffff87807f834280808080808080f03f84bf21000b20000b850804057f027e017f027e2380808080004180016b2201248080808000024002400240024041002802e0afc0800022022802242203450d0041002802e4afc0800022022802242204450d01024002402003280210220220004b0d00024020032d000c450d00410021020c020b2003280200210320012000360278200120023602742001200336027041cd8ec08000200141f0006a10b980808000000b20002102024020032d00304101470d00200328023420004102746a28020021020b0240200328021c450d00200328021820024103766a2d00002002410771764101710d00410021020c010b02402004280210220220004b0d00024020042d000c450d00410021020c020b2004280200210320012000360268200120023602642001200336026041cd8ec08000200141e0006a10b980808000000b4101210220002105024020042d00304101470d00200428023420004102746a28020021050b200428021c450d004101200541077174200428021820054103766a2d00007141004721020b2003200010ba8080800021062004200010ba80808000210741002802e0afc0800022042802282203450d0241002802e4afc0800022052802282204450d03024002402003280210220520004b0d00024020032d000c450d00410021050c020b2003280200210320012000360258200120053602542001200336025041cd8ec08000200141d0006a10b980808000000b20002105024020032d00304101470d00200328023420004102746a28020021050b0240200328021c450d00200328021820054103766a2d00002005410771764101710d00410021050c010b02402004280210220520004b0d00024020042d000c450d00410021050c020b2004280200210320012000360248200120053602442001200336024041cd8ec08000200141c0006a10b980808000000b4101210520002108024020042d00304101470d00200428023420004102746a28020021080b200428021c450d00200428021820084103766a2d000020084107717641017121050b2006420020021b21062007420020021b21072003200010ba8080800021092004200010ba80808000210a0240024002402005450d00024020022009200657714101460d00200a2107200921060c020b200920062009200651200a2007537122001b2106200a200720001b21070c010b2002450d010b41002802e0afc08000200610bb8080800041002802e4afc08000200710bb808080000b20014180016a2480808080000f0b2001200228020036020041a58fc08000200110b980808000000b2001200228020036021041a58fc08000200141106a10b980808000000b2001200428020036022041a58fc08000200141206a10b980808000000b2001200528020036023041a58fc08000200141306a10b980808000000b7c01027f23808080800041106b2202248080808000410028028480c08000108e808080001a2002200136020c410028028080c0800022032000200110a6808080001a024041002802aca3c080002201417f460d002002200141016a360200200341b093c080002002108f808080001a0b410a20031092808080001a000bf20102027f017e23808080800041206b22022480808080000240024002402000280204220341114b0d004101200374419c0f710d010b20002d000c450d010b200241186a2000200110be80808000200228021821000240024002400240200228021c417e6a0e03000201020b024020000d00420021040c030b200032000021040c020b024020000d00420021040c020b200034000021040c010b024020000d00420021040c010b200029000021040b200241206a24808080800020040f0b200028020021002002200310c180808000360208200220003602042002419a8fc0800036020041c690c08000200210b980808000000bca0201027f23808080800041206b220224808080800002402000280204220341114b0d004101200374419c0f71450d00024002400240024002402000280208417e6a0e03000201020b2001428080027c42808004540d010c020b20014280808080087c42ffffffff0f560d010b20014281c0ddeec102540d0120034108470d010b200220002802003602002002200341047441a09fc080006a28020036020441b291c08000200210d4808080000b4100210320004100360214200041003a000c200041003a00200240200028021841084b0d00200041106a410810bd80808000200028021421030b200028021020036a2001370000200041013a000c20002000280208360214200241206a2480808080000f0b200028020021002002200310c180808000360218200220003602142002418f8fc08000360210419f90c08000200241106a10b980808000000bbf1a04077f027e087f017e23808080800041f0006b22012480808080000240024002400240024041002802ecafc08000450d0041002802aca3c08000417f460d0041004100360290b0c080004100210202404100280294b0c080000d00418cb0c08000410010bd808080004100280290b0c0800021020b41002002360290b0c0800041002802fcafc08000450d0441002102034041002802f8afc0800020024104746a22032d0008210441002802aca3c080002105024002400240024002400240024002400240200328020422060d002004410171450d07410028021020054d0d0720052104024041002d00304101470d00410028023420054102746a28020021040b410028021c450d01410028021820044103766a2d00002004410771764101710d010c070b2004410171450d0102402006280210220420054b0d0020062d000c0d062006280200210620012005360258200120043602542001200636025041cd8ec08000200141d0006a10b980808000000b20052104024020062d00304101470d00200628023420054102746a28020021040b200628021c450d00200628021820044103766a2d0000200441077176410171450d050b200328020c2107200328020021042006200510ba80808000210820062802044107460d022008428180808080808080807f7c4202540d03200741024b0d01200420082008200741037441909ec080006a29030022098120097c2009817d10bb808080000c050b200628023c0d03200141e0006a2006200510be808080000c050b2004200820084280c0ddeec1028122094280c0ddeec1027c2009200942ffbfa291be7d561b7d4280c0ddeec1027f200710bf808080004280c0ddeec1027e10bb808080000c030b2008428080808078510d00200842ffffffff07510d002008200710bf8080800021080b2004200810bb808080000c010b2003280200220428020422072006280204470d04024002400240200428021c0d00200141e8006a2006200510be8080800020012802682207450d0141002105200441003a002020044100360214200441003a000c200441106a210a02402004280218200128026c22064b0d00200a200610bd80808000200428021421050b2004200520066a36021402402006450d00200a28020020056a2007200610ad808080001a0b200441013a000c0c030b02402006280210220a20054b0d0020062d000c0d0120062802002104200120053602382001200a3602342001200436023041cd8ec08000200141306a10b980808000000b2005210a024020062d0030220b4101470d00200628023420054102746a280200210a0b200628021c220c450d012006280218200a4103766a2d0000200a410771764101710d010b20044100360214200441003a000c200441003a00200c010b0240200628023c220d0d0020062d000c450d060b0240200b450d00200628023420054102746a28020021050b02400240200c450d00200628021820054103766a2d00002005410771764101710d00410021074100210e0c010b200628022020054102746a22062802002107200641046a280200210e0b4100210620044100360214200441003a000c200441003a0020200441106a210b024020042802180d00200b410010bd80808000200428021421060b200441013a000c200420063602142007200e4f0d000340200141e8006a200d200710be80808000200128026c2206417f2001280268220c1b210a02402004280218200428021422056b41044b0d00200b410410bd80808000200428021421050b2004200541046a360214200428021020056a200a36000002402004280218200428021422056b20064b0d00200b200610bd80808000200428021421050b2004200520066a36021402402006450d00200b28020020056a200c200610ad808080001a0b200e200741016a2207470d000b0b200141e0006a200328020010c0808080000b20012802642204417f200128026022071b210502404100280294b0c080004100280290b0c0800022066b41044b0d00418cb0c08000410410bd808080004100280290b0c0800021060b4100200641046a360290b0c08000410028028cb0c0800020066a200536000002404100280294b0c080004100280290b0c0800022066b20044b0d00418cb0c08000200410bd808080004100280290b0c0800021060b4100200620046a360290b0c0800002402004450d00410028028cb0c0800020066a2007200410ad808080001a0b200241016a220241002802fcafc080004f0d040c000b0b418192c08000410010b980808000000b20042802002104200710c1808080002105200628020021072001200628020410c18080800036024c20012007360248200120053602442001200436024041ee90c08000200141c0006a10b980808000000b200628020021042001200710c18080800036022820012004360224200141e48dc0800036022041c690c08000200141206a10b980808000000b4100280290b0c0800021020b4100210b41002802e8afc08000210f410028028cb0c0800021030240024002400240024041002802e4b1c0800041017441002802e0b1c08000220e490d0041002802dcb1c08000108780808000410041002802e0b1c08000220441017441800220041b220e3602e0b1c080004101200e41027422044101200441014b1b1089808080002204450d01410020043602dcb1c0800041002802e8b1c08000220a450d00200e417f6a2107034041002802dcb1c080002105200a280204210403402004200771220641016a2104200520064102746a22062802000d000b2006200a360200200a280200220a0d000b0b410821042002ad210920024108490d03200241786a220541037641016a220741037121060240200541184f0d00410021050c030b20024160712105200741fcffffff0371210720032104034020042900002009854295f8a9fa97b7de9b9e7f7e2208422088200441086a290000852008854295f8a9fa97b7de9b9e7f7e2208422088200441106a290000852008854295f8a9fa97b7de9b9e7f7e2208422088200441186a290000852008854295f8a9fa97b7de9b9e7f7e22084220882008852109200441206a21042007417c6a22070d000c020b0b41c68dc08000410010b980808000000b200541087221040b2002417871210b2006450d000340200320056a2900002009854295f8a9fa97b7de9b9e7f7e220842208820088521092004220541086a2104200521052006417f6a22060d000b0b420021080240200b20024f0d002002410371210602400240200b20026b417c4d0d00420021080c010b2002417c71210542002108034020084210862003200b6a220431000042088684200441016a31000084421086200441026a31000042088684200441036a3100008421082005200b41046a220b470d000b0b2006450d002003200b6a2104034020084208862004310000842108200441016a21042006417f6a22060d000b0b02400240024041002802dcb1c080002210200e417f6a20082009854295f8a9fa97b7de9b9e7f7e22084220882008854295f8a9fa97b7de9b9e7f7e2208422088200885a7220d71220c4102746a280200220b450d0041002802e0b1c08000211103400240200b280204200d470d002011210e200b2802082002470d00200b200f6a41106a210a41002104024003400240200441086a220620024d0d00200420024f0d020340200a20046a2d0000200320046a2d0000470d032002200441016a2204470d000c070b0b200320046a2105200a20046a21072006210420072900002005290000510d000b2011210e0c010b2011210e20042002460d030b2010200e417f6a200c41016a71220c4102746a280200220b0d000b0b4101200f20026a41106a22044101200441014b1b108980808000220b450d01200b2002360208200b200d360204200b200f6a41106a2003200210ad808080001a41002802ecb1c0800041e8b1c0800041002802e8b1c080001b200b3602004100200b3602ecb1c08000410041002802e4b1c0800041016a3602e4b1c0800041002802dcb1c08000200c4102746a200b3602000b200b200b29031042017c3703104100210541002802d4afc0800021060240024041002802d8afc080002204280210220720004b0d0020042d000c0d012004280200210420012000360218200120073602142001200436021041cd8ec08000200141106a10b980808000000b20002107024020042d00304101470d00200428023420004102746a28020021070b0240200428021c450d00200428021820074103766a2d0000200741077176410171450d010b02402006280210220720004b0d0020062d000c0d012006280200210420012000360208200120073602042001200436020041cd8ec08000200110b980808000000b4101210520002107024020062d00304101470d00200628023420004102746a28020021070b200628021c450d00200628021820074103766a2d000020074107717641017121050b2004200010ba8080800021082006200010ba80808000210902402005450d000240200b2d00184101470d002008200b2903202212550d0020082012520d012009200b290328590d010b200b2009370328200b2008370320200b20053a00180b200141f0006a2480808080000f0b41c68dc08000410010b980808000000b7301017f02400240200141ffffffff034b0d00200028020422024180808080044f0d002000200120026a20024101766a41c0006a220136020820002802002001108a808080002201450d01200020013602000f0b41c68dc08000410010b980808000000b41c68dc08000410010b980808000000bbd0201037f23808080800041106b220324808080800002400240024002402001280210220420024b0d0020012d000c0d012001280200210120032002360208200320043602042003200136020041cd8ec08000200310b980808000000b024020012d00304101470d00200128023420024102746a28020021020b200128021c450d01200128021820024103766a2d00002002410771764101710d010b200042003702000c010b0240200128020822040d0020002001280228200128022020024102746a220128020022026a3602002000200141046a28020020026b3602040c010b20012802282105024020012802044101470d00200041013602042000200520024103766a2d000020024107717641017141f09ec080006a3602000c010b2000200436020420002005200420026c6a3602000b200341106a2480808080000b870302047e047f0240200141044f0d0020000f0b024020014104470d002000200042037c420781220242077c200220024278561b7d0f0b20004290037e42b1f5087f220242b20f7c2103200242ed027e42fd017c2104034020032202427f7c2103200442937d7c220420022002420481220542047c20052005427b561b7d42047f2002200242e40081220542e4007c20052005429b7f561b7d429c7f7f7c200220024290038122054290037c2005200542ef7c561b7d4290037f7c7c22052000550d000b2004200242017c22022002420481220342047c20032003427b561b7d42047f7c2002200242e40081220442e4007c20042004429b7f561b7d429c7f7f7c200220024290038122044290037c2004200442ef7c561b7d4290037f7c2104417f417d417420014106461b20014105461b2206410c6a21012006410274220741e09ec080006a210803400240200141014e0d0020050f0b2001410146210920083402002102200120066a2101200820076a210820022005200420091b7c22022000550d000b20020b890201057f024020012d00204101470d0041002102410021030240200128021c22042d000c4101470d0020042802142102200428021021030b2002417f20031b2105200141106a210602402001280218200128021422046b41044b0d002006410410bd80808000200128021421040b2001200441046a360214200128021020046a200536000002402001280218200128021422046b20024b0d002006200210bd80808000200128021421040b2001200420026a36021402402002450d00200628020020046a2003200210ad808080001a0b200141003a00200b4100210241002104024020012d000c4101470d0020012802142104200128021021020b20002004360204200020023602000ba00101027f23808080800041206b22012480808080000240024002400240200041800271450d00200041ff7d71220241124f0d02200241047441a49fc080006a21000c010b200041124f0d02200041047441a09fc080006a21000b20002802002100200141206a24808080800020000f0b2001200036021041eb94c08000200141106a10b980808000000b2001200036020041eb94c08000200110b980808000000b5201017e41002802dcafc08000200029030010bb80808000024020002d0008410171450d002000290018210141002802e0afc08000200029001010bb8080800041002802e4afc08000200110bb808080000b0bda0201057f4100210341a296c080002000200110c48080800021000240024041002802e0b2c0800041002802e4b2c080002204410474220541106a22064101200641014b1b108a808080002206450d00410020063602e0b2c08000200620056a2106024020002802002205450d00200510b08080800021030b2006200241027441f09dc080006a280200220710b08080800036020c2006200736020820062003360204200620053602004100200441016a3602e4b2c08000024020024107470d0020002005200110c58080800036022420002000280200200110c5808080003602284100280280b0c080004100280284b0c08000220641027441046a22054101200541014b1b108a808080002205450d0241002005360280b0c080004100200641016a360284b0c08000200520064102746a20003602000b20000f0b41c68dc08000410010b980808000000b41c68dc08000410010b980808000000bd20401067f23808080800041c0006b2203248080808000024002400240024002400240024041002d00a8b2c08000450d000240200241ff7d7122040d0041002d00ccb3c08000450d020b0240024020010d00410021000c010b200110b08080800021000b4101200041016a22054101200541014b1b1089808080002205450d0220052001200010ad808080002206200210d980808000210541002802b4b3c0800041002802b8b3c080002207410274220841046a22014101200141014b1b108a808080002201450d03410020013602b4b3c080004100200741016a3602b8b3c08000200120086a200536020041002802c8b2c0800041002802ccb2c08000220741047441106a22014101200141014b1b108a808080002201450d04410020013602c8b2c0800002400240200241800271450d00200441124f0d07200441047441a49fc080006a21020c010b200241124f0d07200241047441a09fc080006a21020b41002108024020022802002204450d00200410b08080800021080b4100200741016a3602ccb2c08000200120074104746a2202200836020c2002200436020820022000ad4220862006ad84370200200341c0006a24808080800020050f0b2003200036023041e191c08000200341306a10b980808000000b2003200136022041c792c08000200341206a10b980808000000b41c68dc08000410010b980808000000b41c68dc08000410010b980808000000b41c68dc08000410010b980808000000b2003200236021041eb94c08000200341106a10b980808000000b2003200236020041eb94c08000200310b980808000000bdf0101057f23808080800041106b2202248080808000024002400240410141c4001089808080002203450d0041002104024020014180027122050d00200141124f0d02200141047441a89fc080006a28020021040b4101410c1089808080002206450d022003200636024020032004360208200320013602042003200036020002402005450d0020032000200141ff7d7110c58080800036023c0b200241106a24808080800020030f0b41c68dc08000410010b980808000000b2002200136020041eb94c08000200210b980808000000b41c68dc08000410010b980808000000bf10201097f410041003602aca3c08000024041002802bcb3c08000450d00410021000340200041002802ecafc080001182808080008080808000024041002802b8b3c080002201450d004100210241002802b4b3c080002103024020014104490d00200321002001417c712202210403402000410c6a2802002105200041086a2802002106200041046a28020021072000280200220841003a0020200841003a000c20084100360214200741003a0020200741003a000c20074100360214200641003a0020200641003a000c20064100360214200541003a0020200541003a000c20054100360214200041106a21002004417c6a22040d000b20012002460d010b200120026b2106200320024102746a210003402000280200220541003a002020054100360214200541003a000c200041046a21002006417f6a22060d000b0b41002d00ccb3c080000d01410041002802aca3c0800041016a22003602aca3c08000200041002802bcb3c08000490d000b0b0be603010a7f02404100280288b0c080002201450d00034041002d00ccb3c080000d01410028029cb0c080000d0141002001280200360288b0c08000200141106a220241002802f0afc080001182808080008080808000024041002802fcafc080002203450d0041002104200241002802e8afc080006a210541002802f8afc08000210641002107034020052800002108200620046a280200220241003a002020024100360214200241003a000c200541046a2109410020082008417f46220a1b21050240200a0d00200241106a2103410021080240200228021820054b0d002003200510bd8080800041002802f8afc080002106200228021421080b2002200820056a36021402402005450d00200328020020086a41002009200a1b200510ad808080001a0b200241013a000c41002802fcafc0800021030b200920056a2105200441106a2104200741016a22072003490d000b0b41002802b4b3c0800041002802b8b3c0800010c880808000024002404100280298b0c08000220228020441ff3f4b0d0020022802084180808002490d010b41002802b0b0c08000419cb0c08000410028029cb0c080001b2002360200410020023602b0b0c0800041004100360298b0c080000b20011087808080004100280288b0c0800022010d000b0b200010c9808080000bf008010a7f23808080800041106b22022480808080000240024002404100280298b0c0800022030d0041002802b8b3c0800041d0006c2204411c6a2105024041002802acb0c0800022030d00410120051089808080002203450d020b200342003702002003410036021020034100360208410041003602acb0c08000024020044101480d00200320056a21062003413c6a2104034020044100360200200441746a4100360200200441686a4100360200200441606a4100360200200441086a2105200441286a210420052006490d000b0b41002003360298b0c080000b2003411c6a21062001450d01410021070340200241086a200020074102746a280200220810c080808000024020082802080d0020062802140d00410021040240200628021841044b0d00200641106a410410bd80808000200628021421040b2006200441046a360214200628021020046a41003600000b024002400240200828021c2204450d00200228020c210320022802082109024020042802080d00200628023c0d00410021040240200628024041044b0d00200641386a410410bd80808000200628023c21040b2006200441046a36023c200628023820046a41003600000b2009450d01200641286a210a200920036a210b2009210403402004200b4f0d02200a200828021c4100200441046a220320042800002204417f4622051b4100200420051b220410ca80808000200320046a22040d000c020b0b200620082002280208200228020c220410ca808080000c010b2006280228210302402006280218200628021422046b41044b0d00200641106a410410bd80808000200628021421040b2006200441046a360214200628021020046a200336000020062006280200220441016a360200200641046a21030240200441077122050d000240200628020c2006280208220b6b41014b0d002003410110bd808080002006280208210b0b2006200b41016a3602082006280204200b6a41003a00000b200328020020044103766a220420042d00002009410047200574723a0000200228020c21040b4100280298b0c080002203200328020820046a360208200641d0004128200828021c1b6a2106200741016a22072001470d000c020b0b41c68dc08000410010b980808000000b2003200620036b41646a41286d3602182003200328020441016a36020441002107024041002802b8b3c08000220a450d0041002802b4b3c0800021090240200a4104490d0020092104200a417c712207210b03402004410c6a2802002103200441086a2802002105200441046a28020021062004280200220841003a0020200841003a000c20084100360214200641003a0020200641003a000c20064100360214200541003a0020200541003a000c20054100360214200341003a0020200341003a000c20034100360214200441106a2104200b417c6a220b0d000b200a2007460d010b200a20076b2105200920074102746a210403402004280200220341003a002020034100360214200341003a000c200441046a21042005417f6a22050d000b0b200241106a2480808080000bf904020a7f027e41002101024002400240410028029cb0c0800022020d004100280298b0c080002203450d00410020033602b0b0c080004100200336029cb0c0800041004100360298b0c080000c010b2002450d010b4100210441002101024041002802acb0c080002202450d00024041002802b8b3c08000220141ffffffff0771450d00200141017422014101200141014b1b2103200241386a21010340200141686a280200108780808000200141746a2802001087808080002001280200108780808000200141286a21012003417f6a22030d000b0b200228020c21010b200110878080800020021087808080004100410028029cb0c0800022023602acb0c080004100200228020036029cb0c08000410041003602a4b0c0800020022802042105024041002802a8b0c08000200228021841286c22014b0d0041a0b0c08000200110bd8080800041002802acb0c08000210241002802a4b0c0800021040b4100200420016a3602a4b0c0800041002802a0b0c0800020046a4100200110ae808080002106024020022802182207450d0041002103410021040340200220036a2201412c6a28000021082001411c6a2802002109200141306a280000210a200141206a290000210b200141386a290000210c200620036a220141206a4200370200200141146a200c370200200141046a200b370200200141106a200a410276360200200120093602002001411c6a41003a00002001410c6a2008360200200341286a2103200441016a22042002280218490d000b0b200228021021032000200228000c3602102000200736020c2000200636020820002005360204200020034102763602144101210120004102410120031b3a00000b20010b940401037f02400240200128020822040d0002402000280224200028022022016b20034b0d002000411c6a200310bd80808000200028022021010b2000200120036a220436022002402003450d00200028021c20016a2002200310ad808080001a200028022021040b02402000280218200028021422016b41044b0d00200041106a410410bd80808000200028021421010b2000200141046a360214200028021020016a20043600000c010b2000411c6a2103024020012802044101470d00200028020021010240024020020d00410021040c010b20022d000041004721040b0240200141077122050d0002402000280224200028022022066b41014b0d002003410110bd80808000200028022021060b2000200641016a360220200028021c20066a41003a00000b200328020020014103766a220120012d00002004200574723a00000c010b200241e09ec0800020021b210502402000280224200028022022016b20044b0d002003200410bd80808000200028022021010b2000200120046a360220200028021c20016a2005200410ad808080001a0b20002000280200220141016a360200200041046a21030240200141077122040d000240200028020c200028020822056b41014b0d002003410110bd80808000200028020821050b2000200541016a360208200028020420056a41003a00000b200328020020014103766a220020002d00002002410047200474723a00000bcc0101027f23808080800041106b220024808080800041002802e8b1c08000210141002802dcb1c080001087808080004100fd0c00000000000000000000000000000000fd0b02dcb1c0800041002001360288b0c08000410041003602ecb1c08000410028028480c08000108e808080001a410041002d00ccb3c0800022013a00b4b0c0800002402001450d00200010cc8080800041002000fd000200fd0b02b8b0c080000b4100417f3602aca3c08000410041003a00a8b2c08000200041106a24808080800041b4b0c080000bd004010b7f41002802d0b1c08000210141002802ccb1c08000210241002103034041002104024020012003460d00200120036b2105200220036a2106410021040340410121070240200620046a22082c00002209417f4a0d00200941086a41ff017141c801490d02200941ff0171220a411874417f73672207200520046b4b0d0220082d0001220b41c00171418001470d02200b413f7141ff00200776200a71410674220a72210b024020094160490d0020082d0002220941c00171418001470d032009413f71200b410674220a72210b20074103460d0020082d0003220941c00171418001470d032009413f71200b410674220a72210b20074104460d0020082d0004220941c00171418001470d032009413f71200b410674220a72210b20074105460d0020082d0005220941c00171418001470d032009413f71200b410674220a72210b20074106460d0020082d0006220941c00171418001470d032009413f71200b410674220a72210b20074107460d0020082d0007220941c00171418001470d032009413f71200b410674220a72210b0b20074100200b200741027441809fc080006a2802004f1b4100200a4180c07c6a418070491b4100200a418080c400491b21070b200720046a21042007450d0120042005490d000b0b0240200420036a22032001490d000240024041002802d8b1c080002204417f460d002000200136020c410121070c010b4100410241002d00a8b2c080001b210720022104200121020b2000200236020820002004360204200020073a00000f0b41002802ccb1c0800020036a413f3a00000c000b0ba00704017f017e047f027b23808080800041f0006b22062480808080002006413c6a41086a2002360200200641106a41086a2002360200200620013602402006200036023c2006200629023c37031041b4b1c08000200641106a10ce80808000200641306a41086a2005360200200641086a200536020020062004360234200620033602302006200629023037030041c0b1c08000200610ce8080800041002104200641c8006a41086a41002802bcb1c08000360200200641002902b4b1c0800022073703482007a7210802404100280284b0c080002209450d0041002802c4b1c08000210241002802c0b1c08000210a4100280280b0c08000210b200628024c21050340200541106afd000200210c200541206a29020021072005fd000200210d200b20044102746a2203280200280224220120083602102001200dfd0b0214200141346a2007370200200141246a200cfd0b02000240200128023c2201450d0003402005280228210020012005fd000228fd0b0214200541386afd000200210c200541c8006a290200210720012000360210200141346a2007370200200141246a200cfd0b0200200541286a2105200128023c22010d000b0b200241106afd000200210c200241206a29020021072002fd000200210d20032802002802282201200a3602102001200dfd0b0214200141346a2007370200200141246a200cfd0b02000240200128023c2201450d0003402002280228210020012002fd000228fd0b0214200241386afd000200210c200241c8006a290200210720012000360210200141346a2007370200200141246a200cfd0b0200200241286a2102200128023c22010d000b0b200541286a2105200241286a2102200441016a22042009470d000b0b02402008450d0041002d00ccb3c080004101710d004101210203402002417f6a41002802f4afc0800011828080800080808080004100280280b0c080004100280284b0c0800010c880808000200220084f0d01200241016a210241002d00ccb3c08000410171450d000b0b4100200641dc006a200641c8006a200641d8006a10c9808080001b220229020022073702b8b0c080004100200241086a2802003602c0b0c0800020062007370320410028028480c08000108e808080001a410041002d00ccb3c0800022023a00b4b0c0800002402002450d00200641d8006a10cc8080800041002006fd000258fd0b02b8b0c080000b4100417f3602aca3c08000410041003a00a8b2c08000200641f0006a24808080800041b4b0c080000b9c0201057f0240024020002802080d00410021020c010b41002103410021040340410021050240200028020420036a220241086a280200450d00200241046a28020021050b200510878080800041002105410021060240200241106a280200450d002002410c6a28020021060b20061087808080000240200241186a280200450d00200241146a28020021050b200510878080800002402002411c6a2d00004101470d0002400240200241246a2802000d00410021020c010b200241206a28020021020b20021087808080000b200341286a2103200441016a220420002802082202490d000b024020020d00410021020c010b200028020421020b2002108780808000200041086a200141086a280200360200200020012902003702000ba30101027f23808080800041106b2200248080808000410041bcb0c0800041002802c8b3c0800011838080800080808080003a00b8b0c08000410028028480c08000108e808080001a410041002d00ccb3c0800022013a00b4b0c0800002402001450d00200010cc8080800041002000fd000200fd0b02b8b0c080000b4100417f3602aca3c08000410041003a00a8b2c08000200041106a24808080800041b4b0c080000ba80901027f23808080800041d0006b2208248080808000410028028480c0800022094100410141001095808080001a410020053602b8b2c08000410020043602b4b2c08000410020033602b0b2c08000410020023602acb2c08000410041013a00a8b2c08000410020003602f0b1c08000200841206a41879ac0800010d1808080004100200841c0006afd000300fd0b0398b2c080004100200841206a41106afd000300fd0b0388b2c0800041002008fd000320fd0b03f8b1c080004100419f96c08000410410d2808080003602d4afc08000410041f38fc08000410310d2808080003602d8afc0800041d88dc0800041ab93c08000410d10d2808080002204280200200428020410c48080800021030240024002400240024041002802f8afc0800041002802fcafc080002202410474220041106a22054101200541014b1b108a808080002205450d00410020053602f8afc080004100200241016a3602fcafc08000200520006a2205410036020c200541003a0008200520043602042005200336020041002802d8b2c0800041002802dcb2c08000220541037441086a22044101200441014b1b108a808080002204450d01410020043602d8b2c08000200420054103746a210441002102024020032802002203450d00200310b08080800021020b20042002360204200420033602004100200541016a3602dcb2c08000410041dd8fc080004104410010c3808080003602dcafc08000410041eb8fc080004103410710c3808080003602e0afc080004100419796c080004104410710c3808080003602e4afc0800041002d00a8b2c08000450d0241004186808080003602f4afc080004101410a1089808080002205450d0341004109360290b3c080004100200536028cb3c08000200541086a41002d00d198c080003a0000200541002900c998c0800037000041002802c8b3c080000d0441004187808080003602c8b3c0800041004188808080003602c4b3c08000410041033a00bcb2c0800041004189808080003602f0afc080004100418a808080003602ecafc08000410041203602e8afc0800041f8b1c0800010d380808000024041002d00ccb3c0800022050d0041002802c8b3c080000d0041a494c08000410010d48080800041002d00ccb3c0800021050b024020054101710d0041002d00bcb2c0800041ff01714103470d00024041002802e4b2c0800041002802dcb2c080006a41002802b8b3c08000460d0041cd93c08000410010d4808080000b4100280284b0c08000450d0041002802f4afc080000d0020084100280280b0c08000280200280200360200418895c08000200810d4808080000b41b8b0c0800041bcb2c0800041f00010ad808080001a2009108e808080001a410041002d00ccb3c0800022053a00b4b0c0800002402005450d00200841206a10cc8080800041002008fd000220fd0b02b8b0c080000b4100417f3602aca3c08000410041003a00a8b2c08000200841d0006a24808080800041b4b0c080000f0b41c68dc08000410010b980808000000b41c68dc08000410010b980808000000b200841b795c0800036021041e191c08000200841106a10b980808000000b41c68dc08000410010b980808000000b41c095c08000410010b980808000000b841304047f017b037e037f23808080800041106b2202248080808000410041002802f0b1c08000220341016a22043602f0b1c0800002400240024002400240024002400240024002400240024002400240024002400240024002400240024002400240024020032d0000220541807f6a0e800103030303030303030303030303030303040404040404040404040404040404040505050505050505050505050505050505050505050505050505050505050505060e07070808080e0e0e09090a0a0a0a0201000f0e0e0e0e0e0b0b0b0c0c0d0d13131313131313131313131313131313131313131313131313131313131313130e0b2000fd0c000000000000000000000000000000002206fd0b03002003310003210720033100012108200331000221094100200341056a3602f0b1c0800020004102360200200041186a4200370300200041206a2006fd0b0300200041106a20072008421086200942088684844228862003310004422086844220873703000c150b2000fd0c000000000000000000000000000000002206fd0b030020033100012107200331000221084100200341036a3602f0b1c0800020004102360200200041186a4200370300200041206a2006fd0b0300200041106a20074238862008423086844230873703000c140b2000fd0c000000000000000000000000000000002206fd0b0300200330000121074100200341026a3602f0b1c0800020004102360200200041186a4200370300200041206a2006fd0b0300200041106a20073703000c130b200041062005410f71ad200110da808080000c120b200041052005410f71ad200110da808080000c110b2000fd0c000000000000000000000000000000002206fd0b030020004104360200200041106a2006fd0b0300200041206a2006fd0b0300410020042005411f7122056a3602f0b1c080004101200541016a1089808080002203450d0a200020032004200510ad808080003602200c100b2000fd0c000000000000000000000000000000002206fd0b0300200041206a2006fd0b0300200041106a2006fd0b03000c0f0b2000fd0c000000000000000000000000000000002206fd0b0300200041286a4200370300200041186a2006fd0b030020004101360200200041106a2005410171ad3703000c0e0b4101200541bc7e6a220574210a200541014b0d08200a410371210141002103200421050340200341087420052d0000722103200541016a21052001417f6a22010d000c0d0b0b20004104200541b67e6a7410db808080000c0c0b4101200541b47e6a220b74210a420021072004210502400240200b4102490d0002400240200a417c6a220c41044f0d0042002109200421050c010b200341796a2103200c41027641016a41feffffff0771210503402003220141086a21032005417e6a22050d000b200141106a210520033100004218862003310001421086842003310002420886842003310003844210862003310004420886842003310005844210862003310006420886842208200331000784220742108621090b0240200c4104710d00200920053100004208868420053100018442108620053100024208868422082005310003842107200541046a21050b200b41014b0d010b200a41037121030340200742088622082005310000842107200541016a21052003417f6a22030d000b0b41002004200a6a3602f0b1c0800002402008427f550d002000fd0c000000000000000000000000000000002206fd0b0300200041206a2006fd0b0300200041106a4200370300200041186a2007ba390300200041033602000c0c0b2000fd0c000000000000000000000000000000002206fd0b0300200041286a4200370300200041186a2006fd0b0300200041106a2007370300200041023602000c0b0b4101200541a77e6a220574210a200541014b0d06200a410371210141002103200421050340200341087420052d0000722103200541016a21052001417f6a22010d000c090b0b024002404102200541a47e6a220374220a41044f0d0042002107200421050c010b20043100004218862004310001421086842004310002420886842004310003842107200441046a21050b024020030d00200a4102712103034020074208862005310000842107200541016a21052003417f6a22030d000b0b41002004200a6a3602f0b1c08000200041052007200110da808080000c090b024002404102200541a27e6a220374220a41044f0d0042002107200421050c010b20043100004218862004310001421086842004310002420886842004310003842107200441046a21050b024020030d00200a4102712103034020074208862005310000842107200541016a21052003417f6a22030d000b0b41002004200a6a3602f0b1c08000200041062007200110da808080000c080b2005c0417f4a0d042002200536020041928ec08000200210b980808000000b2000fd0c000000000000000000000000000000002206fd0b03002003310003210720033100012108200331000221094100200341096a3602f0b1c0800020004102360200200041186a4200370300200041206a2006fd0b0300200041106a20072008421086200942088684844210862003310004420886842003310005844210862003310006420886842003310007844208862003310008843703000c060b41c68dc08000410010b980808000000b2003200a41fcffffff07716a417d6a280000220541187420054180fe03714108747220054108764180fe03712005411876727221030c030b2003200a41fcffffff07716a417d6a280000220541187420054180fe03714108747220054108764180fe03712005411876727221030c010b2000fd0c000000000000000000000000000000002206fd0b0300200041286a4200370300200041186a2006fd0b0300200041106a2005adc2370300200041023602000c020b2000fd0c000000000000000000000000000000002206fd0b030020004104360200200041106a2006fd0b0300200041206a2006fd0b030041002004200a6a220420036a3602f0b1c0800002404101200341016a22054101200541014b1b1089808080002205450d00200020052004200310ad808080003602200c020b41c68dc08000410010b980808000000b2000fd0c000000000000000000000000000000002206fd0b030020004104360200200041106a2006fd0b0300200041206a2006fd0b030041002004200a6a220420036a3602f0b1c080004101200341016a22054101200541014b1b1089808080002205450d01200020052004200310ad808080003602200b200241106a2480808080000f0b41c68dc08000410010b980808000000be60e020e7f017e23808080800041a0016b220224808080800002400240024002400240024002400240024002400240024041002d00a8b2c08000450d00024041002802b0b3c080002203450d00200141fffdffff007141047441ac9fc080006a21044100210541002802acb3c08000220621070340024020072802002208280200200010af808080000d0020082802042208450d000240200820014622090d002008200173418002710d00200841ff7d71220941124f0d052004280200200976410171450d010c0e0b20090d0d0b200741046a2107200541016a22052003490d000b0b4100210a024041002802b0b2c08000220b0d002002200036020041cb96c08000200210d4808080000c060b41002802acb2c08000210c0340200c200a4104746a220d28000c2105200d28000821084101210e0240034002400240200e41047441a09fc080006a220f28020022060d00410021070c010b200610b08080800021070b024020052007470d004100210703400240200741086a220320054d0d000240200720054f0d000340200820076a2d0000200620076a2d0000470d012005200741016a2207470d000c060b0b20072005470d020c040b200620076a2109200820076a21042003210720042900002009290000510d000b0b02400240200f28020422060d00410021070c010b200610b08080800021070b024020052007470d004100210703400240200741086a220320054d0d0002400240200720054f0d000340200820076a2d0000200620076a2d0000470d012005200741016a2207470d000c020b0b20072005470d030b200e41800272210e0c040b200620076a2109200820076a21042003210720042900002009290000510d000b0b200e41016a220e4112470d000b4100210e0b0240024020000d00410021060c010b200010b08080800021060b0240200d2800042006470d00200d280000210f4100210703400240200741086a220320064d0d0002400240200720064f0d000340200f20076a2d0000200020076a2d0000470d012006200741016a2207470d000c020b0b20072006470d030b200e450d0802400240200e2001460d00200e200173418002710d00200e41ff7d71220741124f0d08200141fffdffff007141047441ac9fc080006a2802002007764101710d010c0a0b200e2001470d090b0240024020000d00410021070c010b200010b08080800021070b4101200741016a22054101200541014b1b1089808080002205450d0720052000200710ad80808000200e10c58080800021070c0a0b200020076a2109200f20076a21042003210720042900002009290000510d000b0b200a41016a220a200b470d000b2002200036027041cb96c08000200241f0006a10d480808000200c2900002110200241ef98c080003602602002201042208937026441ccb1c0800041c296c08000200241e0006a10d780808000200b4101460d05200c41146a2107200b417f6a210503402007417c6a29000021102002418299c080003602502002201042208937025441ccb1c0800041c296c08000200241d0006a10d780808000200741106a21072005417f6a22050d000c060b0b200241b296c080003602900141e191c0800020024190016a10b980808000000b200220083602800141eb94c0800020024180016a10b980808000000b2002200e36024041eb94c08000200241c0006a10b980808000000b41c68dc08000410010b980808000000b02400240024002400240200141800271450d00200141ff7d71220741124f0d02200741047441a49fc080006a21070c010b200141124f0d02200141047441a09fc080006a21070b2002200836022820022005360224200220003602202002200728020036022c418390c08000200241206a10d4808080000240024020000d00410021070c010b200010b08080800021070b4101200741016a22054101200541014b1b1089808080002205450d0220052000200710ad80808000200110c580808000220741013a000c0c040b2002200136023041eb94c08000200241306a10b980808000000b2002200136021041eb94c08000200241106a10b980808000000b41c68dc08000410010b980808000000b0240024020000d00410021070c010b200010b08080800021070b4101200741016a22054101200541014b1b1089808080002205450d0120052000200710ad80808000200110c580808000220741013a000c0b41002802acb3c0800041002802b0b3c080002208410274220341046a22054101200541014b1b108a808080002205450d01410020053602acb3c080004100200841016a3602b0b3c08000200520036a200736020041002802c0b2c0800041002802c4b2c080002209410374220841086a22054101200541014b1b108a808080002205450d02410020053602c0b2c08000200520086a210541002108024020072802002203450d00200310b08080800021080b20052008360204200520033602004100200941016a3602c4b2c080000c040b41c68dc08000410010b980808000000b41c68dc08000410010b980808000000b41c68dc08000410010b980808000000b200620054102746a28020021070b200241a0016a24808080800020070bc80302097f017e23808080800041306b22012480808080000240024020002802004106460d00410021020c010b0240200041f8b1c08000470d00410121020c010b200028022c28020441004721020b02402000280228450d004100210303402000280224200341306c6a21040240024002402002450d00200028022c22052802042206450d0120042802042107200528020021054100210841012109024003402005280200200710af80808000450d01200541086a2105200841016a2208200649210920062008470d000b0b2009410171450d010b200410d3808080000c010b2001200428020836022041e896c08000200141206a10d480808000200028022c2205280204450d002005280200290000210a200141ef98c080003602102001200a42208937021441ccb1c0800041c296c08000200141106a10d780808000200028022c22082802044102490d0041012106410c21050340200828020020056a417c6a290000210a2001418299c080003602002001200a42208937020441ccb1c0800041c296c08000200110d780808000200541086a2105200641016a2206200028022c2208280204490d000b0b200341016a22032000280228490d000b0b200141306a2480808080000b960101027f23808080800041106b220224808080800041002d00ccb3c0800021030240024041002d00a8b2c080000d0020034101710d010b2002200136020c02402003410171450d0041ccb1c0800041869ac08000410010d7808080000b410041013a00ccb3c08000410041002802aca3c080003602d8b1c0800041ccb1c080002000200110d8808080000b200241106a2480808080000bee0304037f017b017e017b23808080800041306b2203248080808000200341146a41086a2002360200200341086a41086a200236020020032001360218200320003602142003200329021437030841a8b1c08000200341086a10ce80808000024041002802b0b3c080002204450d00410021050340200141106afd0002002106200141206a29020021072001fd000200210841002802acb3c0800020054102746a2802002202200036021020022008fd0b0214200241346a2007370200200241246a2006fd0b02000240200228023c2202450d0003402001280228210420022001fd000228fd0b0214200141386afd0002002106200141c8006a290200210720022004360210200241346a2007370200200241246a2006fd0b0200200141286a2101200228023c22020d000b41002802b0b3c0800021040b200141286a2101200541016a22052004490d000b0b410020003602bcb3c08000410041003602c0b3c08000024041002802c4b3c080002201450d00200111848080800080808080000b410028028480c08000108e808080001a410041002d00ccb3c0800022013a00b4b0c0800002402001450d00200341206a10cc8080800041002003fd000220fd0b02b8b0c080000b4100417f3602aca3c08000410041003a00a8b2c08000200341306a24808080800041b4b0c080000b2e0002402003450d002000410020011b2003108a8080800022020d0041c68dc08000410010b980808000000b20020b3301017f23808080800041106b22032480808080002003200236020c20002001200210d880808000200341106a2480808080000bf30101037f23808080800041106b22032480808080002003200236020c2003200236020802402000280208220420002802042202470d002000410010bd8080800020002802082104200028020421020b200020023602040240200028020020026a200420026b22052001200328020c10ab808080002202417f4c0d0002402000280208200028020422046b20024b0d002000200210bd80808000200028020421040b2000200420026a360204024020022005490d00200028020020046a200241016a2001200328020810ab808080001a0b200341106a2480808080000f0b2003200136020041dc98c08000200310b980808000000b950201027f23808080800041206b22022480808080000240024002404101412c1089808080002203450d0002402001418002710d00200141124f0d022002411c6a41003600002003200136020420032000360200200242003700142003200229001137000d2003200141047441a89fc080006a280200360208200341146a200241186a2900003700000c030b2002411c6a4100360000200341003602082003200136020420032000360200200242003700142003200229001137000d200341146a200241186a29000037000020032000200141ff7d7110d98080800036021c0c020b41c68dc08000410010b980808000000b2002200136020041eb94c08000200210b980808000000b200241206a24808080800020030b880402057f017e2380808080004190016b220424808080800020004200370204200020013602002000fd0c00000000000000000000000000000000fd0b0310200041206a4100360200024041012002a7220541306c22064101200641014b1b1089808080002206450d0020002005360228200020063602240240410141081089808080002205450d002000200536022c02402002500d0020014106462107200441d0006a41086a210841012100034002400240024020070d0020084100360200200442003703500c010b200441e0006a41879ac0800010d180808000200428028001210120084100360200200442003703502001450d0020032d000021052004200136021820042003360210200441d398c0800041879ac0800020051b360214200441d0006a41fc8fc08000200441106a10d7808080000c010b20042000417f6a36020420042003360200200441d0006a41fd96c08000200410d780808000410021010b200441206a2004280250220510d180808000200641206a200441206a41206afd000300fd0b0300200641106a200441206a41106afd000300fd0b030020062004fd000320fd0b0300200641086a2005360200200641046a2001360200200641306a21062000ad2109200041016a210020092002540d000b0b20044190016a2480808080000f0b41c68dc08000410010b980808000000b41c68dc08000410010b980808000000b870305017e047f017e027f017b4200210202402001450d0041002802f0b1c0800021032001410371210402400240200141044f0d0042002102200321050c010b024002402001417c6a220641044f0d0042002107200321050c010b200641027641016a41feffffff077121082003210503402005220941086a21052008417e6a22080d000b2009310000421886200931000142108684200931000242088684200931000384421086200931000442088684200931000584421086200931000642088684200931000784220242108621070b20064104710d0020072005310000420886842005310001844210862005310002420886842005310003842102200541046a21050b02402004450d00034020024208862005310000842102200541016a21052004417f6a22040d000b0b4100200320016a3602f0b1c080000b2000fd0c00000000000000000000000000000000220afd0b0300200041206a200afd0b0300200041106a420037030020004103360200200041186a2002a7bebb2002bf20014104461b3903000b0bc3230200418080c0000bc021c0101000381110005375636365737300496c6c6567616c20627974652073657175656e636500446f6d61696e206572726f7200526573756c74206e6f7420726570726573656e7461626c65004e6f74206120747479005065726d697373696f6e2064656e696564004f7065726174696f6e206e6f74207065726d6974746564004e6f20737563682066696c65206f72206469726563746f7279004e6f20737563682070726f636573730046696c65206578697374730056616c756520746f6f206c6172676520666f7220646174612074797065004e6f207370616365206c656674206f6e20646576696365004f7574206f66206d656d6f7279005265736f75726365206275737900496e7465727275707465642073797374656d2063616c6c005265736f757263652074656d706f726172696c7920756e617661696c61626c6500496e76616c6964207365656b0043726f73732d646576696365206c696e6b00526561642d6f6e6c792066696c652073797374656d004469726563746f7279206e6f7420656d70747900436f6e6e656374696f6e2072657365742062792070656572004f7065726174696f6e2074696d6564206f757400436f6e6e656374696f6e207265667573656400486f737420697320756e726561636861626c65004164647265737320696e207573650042726f6b656e207069706500492f4f206572726f72004e6f207375636820646576696365206f722061646472657373004e6f207375636820646576696365004e6f742061206469726563746f72790049732061206469726563746f727900546578742066696c652062757379004578656320666f726d6174206572726f7200496e76616c696420617267756d656e7400417267756d656e74206c69737420746f6f206c6f6e670053796d626f6c6963206c696e6b206c6f6f700046696c656e616d6520746f6f206c6f6e6700546f6f206d616e79206f70656e2066696c657320696e2073797374656d004e6f2066696c652064657363726970746f727320617661696c61626c65004261642066696c652064657363726970746f72004e6f206368696c642070726f636573730042616420616464726573730046696c6520746f6f206c6172676500546f6f206d616e79206c696e6b73004e6f206c6f636b7320617661696c61626c65005265736f7572636520646561646c6f636b20776f756c64206f63637572005374617465206e6f74207265636f76657261626c650050726576696f7573206f776e65722064696564004f7065726174696f6e2063616e63656c65640046756e6374696f6e206e6f7420696d706c656d656e746564004e6f206d657373616765206f6620646573697265642074797065004964656e7469666965722072656d6f766564004c696e6b20686173206265656e20736576657265640050726f746f636f6c206572726f7200426164206d657373616765004e6f74206120736f636b65740044657374696e6174696f6e2061646472657373207265717569726564004d65737361676520746f6f206c617267650050726f746f636f6c2077726f6e67207479706520666f7220736f636b65740050726f746f636f6c206e6f7420617661696c61626c650050726f746f636f6c206e6f7420737570706f72746564004e6f7420737570706f7274656400416464726573732066616d696c79206e6f7420737570706f727465642062792070726f746f636f6c0041646472657373206e6f7420617661696c61626c65004e6574776f726b20697320646f776e004e6574776f726b20756e726561636861626c6500436f6e6e656374696f6e207265736574206279206e6574776f726b00436f6e6e656374696f6e2061626f72746564004e6f2062756666657220737061636520617661696c61626c6500536f636b657420697320636f6e6e656374656400536f636b6574206e6f7420636f6e6e6563746564004f7065726174696f6e20616c726561647920696e2070726f6772657373004f7065726174696f6e20696e2070726f6772657373005374616c652066696c652068616e646c650051756f7461206578636565646564004d756c7469686f7020617474656d70746564004361706162696c697469657320696e73756666696369656e74000000000000000000000075024e00d601e204b90418018e05ed021604f200970301033805af0182014f032f041e00d405a20012031e03c201de030800ac0500016402f101650534028c02cf022d034c04e3059f02f8041c050805b1024b051502780052023c03f103e400c3037d04cc00aa03790524026e016d032204ab044400fb01ae0083036000e501070494045e042b00580139019200c2059b0143024601f60574696d657374616d70747a006f7574206f66206d656d6f727900616e79006d725f67726f75705f6279006d725f6765745f6172726179006d6178002d2b20202030583078002d30582b30582030582d30782b3078203078007468652073657474696e677320686f6c642061204d6573736167655061636b2076616c7565206f6620756e6b6e6f776e2074797065203078257800636f6c756d6e20602573602068617320257520726f777320686572652c20736f20697420686173206e6f20726f772025750074657874006669727374006c617374006d725f7365745f696e74006d725f6765745f696e7400636f6c756d6e2060257360206973206e6f74204d525f504c5547494e2c20736f20606d65726765602063616e6e6f742072656164206974007265717565737473006269747300736c6f776573745f6d730062797465730025732573257300636f6c756d6e206025736020697320252e2a732c206e6f742025730025732063616e6e6f742073657420636f6c756d6e20602573602c2077686963682069732025730025732063616e6e6f74207265616420636f6c756d6e20602573602c207768696368206973202573006d725f636f70792063616e6e6f742073657420636f6c756d6e20602573602c2077686963682069732025732c2066726f6d20602573602c20776869636820697320257300636f6c756d6e20602573603a20616e20696e7465676572206973206f7574206f662072616e676520666f72202573006f6e6c79206d725f6f70656e206d61792063616c6c202573006269745f6f72006f6e6c7920746865206061646460206f66206d725f616767726567617465206d61792063616c6c206d725f67726f75700074696d657374616d70006a736f6e00756e696f6e00636f6c756d6e2060257360206e65656473206120747970653b206d725f747970655f6f662067697665732074686174206f6620616e20696e70757420636f6c756d6e006d696e00706c7567696e006e616e0073756d00626f6f6c00696e74657276616c0070617468002c206f6e20726f77202575206f662074686520626174636800696e6600616e2061676772656761746f72206465636c6172657320636f6c756d6e732077697468206d725f77726974655f6b6579206f72206d725f77726974655f6d65726765642c206e6f742077697468206d725f7772697465006d725f6f70656e206d7573742063616c6c206d725f66696c7465722c206d725f6d61702c206d725f7472616e73666f726d206f72206d725f6167677265676174650064617465002575206973206e6f74206120636f6c756d6e20747970650074696d6500636f6c756d6e2060257360206973204d525f504c5547494e2c20736f206d725f6f70656e206d7573742063616c6c206d725f6d65726765006120706c7567696e2063616c6c73206f6e6c79206f6e65206f66206d725f66696c7465722c206d725f6d61702c206d725f7472616e73666f726d20616e64206d725f6167677265676174652c206f6e6365007575696400736c6f776573745f6964006d725f77726974655f6d6572676564006d725f72656164006e756d6572696300257360252e2a73600074686520696e70757420686173206e6f20636f6c756d6e206025736000756e6b6e6f776e2073657474696e6720602573600025735b257a755d0074696d657374616d70747a5b5d00616e795b5d00746578745b5d00626974735b5d0062797465735b5d0074696d657374616d705b5d006a736f6e5b5d00626f6f6c5b5d00696e74657276616c5b5d00646174655b5d0074696d655b5d00757569645b5d006e756d657269635b5d00696e7431365b5d00696e7436345b5d00666c6f617436345b5d00696e7433325b5d00666c6f617433325b5d004e414e00494e4600696e74313600696e74363400666c6f6174363400696e74333200666c6f6174333200736c6f776573742d31002e00286e756c6c290063616e6e6f7420666f726d61742022257322003b207468652063686f696365732061726520002c2000537570706f727420666f7220666f726d617474696e67206c6f6e6720646f75626c652076616c7565732069732063757272656e746c792064697361626c65642e0a546f20656e61626c652069742c20616464202d6c632d7072696e747363616e2d6c6f6e672d646f75626c6520746f20746865206c696e6b20636f6d6d616e642e0a00000000000000000019000a00191919000000000500000000000009000000000b00000000000000001900110a191919030a0700011b090b18000009060b00000b000619000000191919000000000000000000000000000000000e000000000000000019000a0d191919000d00000200090e00000009000e00000e000000000000000000000000000000000000000000000000000c000000000000000000000013000000001300000000090c00000000000c00000c000000000000000000000000000000000000000000000000001000000000000000000000000f000000040f0000000009100000000000100000100000000000000000000000000000000000000000000000000012000000000000000000000011000000001100000000091200000000001200001200001a0000001a1a1a000000000000000000000000000000000000000000000000001a0000001a1a1a00000000000009000000000000000000000000000000000000000000000000000000000000000000000014000000000000000000000017000000001700000000091400000000001400001400000000000000000000000000000000000000000000000000160000000000000000000000150000000015000000000916000000000016000016000030313233343536373839414243444546990910008a091000f1061000fa08100041091000840710008a0710008e09100040420f0000000000008793030000000000a493d6000000000000000000000000000000001f0000003b0000005a0000007800000097000000b5000000d4000000f300000011010000300100004e01000000000000000000000000000000000000000100000000000000000000000000000000000000000000800000000008000000000100000000000000000000000000d4061000930b100000000000ffffffff9d091000c20b10000100000000000000270c1000f30b100002000000000000003b0c10000d0c100004000000040000002d0c1000fb0b1000080000001c000000410c1000150c10000400000000000000330c1000030c1000080000007c800000660a1000d40b10000400000000000000830a1000db0b1000080000000000000032091000af0b10000800000000000000ba061000850b10000800000000000000a2091000c90b10001000000000000000120b1000e20b100010000000000000007f071000990b10000000000000e000003c091000bb0b100000000000000000003a0b1000e90b10000000000000000000f6071000a70b10000000000000000000e6071000a00b100000000000000000000041c0a1c0000bf00105000000000000000000000001000000000000000000000000000000000000000200000003000000b01310000000000000000000000000000200000000000000ffffffff0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000c01010000000000005000000000000000000000001000000000000000000000000000000000000000400000003000000b813100000040000000000000000000001000000000000000a000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000038111000ffffffff00e909046e616d65000c0b6d6f64756c652e7761736d01ac095c002a5f5f696d706f727465645f776173695f736e617073686f745f70726576696577315f66645f636c6f7365012f5f5f696d706f727465645f776173695f736e617073686f745f70726576696577315f66645f6664737461745f67657402295f5f696d706f727465645f776173695f736e617073686f745f70726576696577315f66645f7365656b032a5f5f696d706f727465645f776173695f736e617073686f745f70726576696577315f66645f777269746504115f5f7761736d5f63616c6c5f63746f7273050b5f696e697469616c697a650608646c6d616c6c6f630704667265650806646c66726565090663616c6c6f630a077265616c6c6f630b0d646973706f73655f6368756e6b0c047362726b0d0561626f72740e0666666c7573680f07667072696e746610095f5f746f7772697465110a5f5f6f766572666c6f7712056670757463130a5f5f6f666c5f6c6f636b140c5f5f6f666c5f756e6c6f636b150773657476627566160f5f5f776173695f66645f636c6f736517145f5f776173695f66645f6664737461745f676574180e5f5f776173695f66645f7365656b190f5f5f776173695f66645f77726974651a05636c6f73651b0d5f5f737464696f5f636c6f73651c067772697465761d0d5f5f737464696f5f77726974651e075f5f6c7365656b1f0c5f5f737464696f5f7365656b20085f5f697361747479210e5f5f7374646f75745f777269746522095f5f66777269746578230666777269746524087374726572726f7225056670757473260876667072696e7466270b7072696e74665f636f72652807706f705f61726729037061642a196c6f6e675f646f75626c655f6e6f745f737570706f727465642b0976736e7072696e74662c08736e5f77726974652d066d656d6370792e066d656d7365742f06737472636d7030067374726c656e31066d656d63687232077374726e6c656e330564756d6d7934095f5f6c637472616e733507776372746f6d6236067763746f6d623705667265787038056d6572676539096d72695f61626f72743a0a6d725f6765745f696e743b0a6d725f7365745f696e743c036164643d0467726f773e0c6d72695f6765745f63656c6c3f0d7472756e636174655f6461797340086d72695f63656c6c410d6d72695f747970655f6e616d65420666696e697368430f6d725f77726974655f6d6572676564440b6d72695f6465636c617265450d6d72695f6e65775f696e70757446047075736847046e657874480b6d72695f6164645f726f77490e6d72695f74616b655f6368756e6b4a0a6164645f7363616c61724b106d72695f6578706f72745f666c7573684c0b6d72695f6661696c7572654d106d72695f6578706f72745f6d657267654e077265706c6163654f0f6d72695f6578706f72745f6e657874500f6d72695f6578706f72745f6f70656e510a74616b655f76616c756552076d725f72656164530e7265706f72745f756e6b6e6f776e540b6d72695f70726f626c656d550f6d72695f6578706f72745f7075736856126d72695f6578706f72745f7265616c6c6f6357096d72695f7072696e74580a6d72695f767072696e74590a6e65775f6f75747075745a0d74616b655f6368696c6472656e5b0a74616b655f666c6f6174071201000f5f5f737461636b5f706f696e74657209110200072e726f6461746101052e6461746100520970726f64756365727302086c616e67756167650103433939000c70726f6365737365642d6279020c44656269616e20636c616e670631342e302e360d7769742d636f6d706f6e656e7407302e3235342e3200520f7461726765745f6665617475726573052b0a6d756c746976616c75652b0f6d757461626c652d676c6f62616c732b0f7265666572656e63652d74797065732b087369676e2d6578742b0773696d6431323801f2640061736d0100000001480c60027f7f0060017f0060047f7f7f7f0060047f7f7f7f017f60057f7f7f7f7f0060037f7e7f0060017f017f6000017f60037f7f7f017f60027f7f017f60047f7e7f7f017f60000002de0a1a03656e76066d656d6f72790200001c776173693a66696c6573797374656d2f747970657340302e322e31321566696c6573797374656d2d6572726f722d636f6465000014776173693a696f2f6572726f7240302e322e3132145b7265736f757263652d64726f705d6572726f72000116776173693a696f2f73747265616d7340302e322e3132215b6d6574686f645d6f75747075742d73747265616d2e636865636b2d7772697465000016776173693a696f2f73747265616d7340302e322e31321b5b6d6574686f645d6f75747075742d73747265616d2e7772697465000216776173693a696f2f73747265616d7340302e322e3132245b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d666c75736800000f5f5f6d61696e5f6d6f64756c655f5f0c636162695f7265616c6c6f6300031c776173693a66696c6573797374656d2f747970657340302e322e3132255b7265736f757263652d64726f705d6469726563746f72792d656e7472792d73747265616d00011c776173693a66696c6573797374656d2f747970657340302e322e31321c5b6d6574686f645d64657363726970746f722e6765742d666c61677300001c776173693a66696c6573797374656d2f747970657340302e322e31321b5b6d6574686f645d64657363726970746f722e6765742d7479706500001e776173693a66696c6573797374656d2f7072656f70656e7340302e322e360f6765742d6469726563746f7269657300011c776173693a66696c6573797374656d2f747970657340302e322e3132195b7265736f757263652d64726f705d64657363726970746f7200011c776173693a66696c6573797374656d2f747970657340302e322e3132245b6d6574686f645d64657363726970746f722e617070656e642d7669612d73747265616d000016776173693a696f2f73747265616d7340302e322e31321c5b7265736f757263652d64726f705d6f75747075742d73747265616d000116776173693a696f2f73747265616d7340302e322e31321b5b7265736f757263652d64726f705d696e7075742d73747265616d000116776173693a636c692f73746465727240302e322e31320a6765742d737464657272000716776173693a696f2f73747265616d7340302e322e31322e5b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d77726974652d616e642d666c75736800021c776173693a66696c6573797374656d2f747970657340302e322e3132235b6d6574686f645d64657363726970746f722e77726974652d7669612d73747265616d000515776173693a636c692f737464696e40302e322e3132096765742d737464696e000716776173693a636c692f7374646f757440302e322e31320a6765742d7374646f757400071e776173693a636c692f7465726d696e616c2d737464696e40302e322e3132126765742d7465726d696e616c2d737464696e00011e776173693a636c692f7465726d696e616c2d696e70757440302e322e31321d5b7265736f757263652d64726f705d7465726d696e616c2d696e70757400011f776173693a636c692f7465726d696e616c2d7374646f757440302e322e3132136765742d7465726d696e616c2d7374646f757400011f776173693a636c692f7465726d696e616c2d6f757470757440302e322e31321e5b7265736f757263652d64726f705d7465726d696e616c2d6f757470757400011f776173693a636c692f7465726d696e616c2d73746465727240302e322e3132136765742d7465726d696e616c2d73746465727200011c776173693a66696c6573797374656d2f747970657340302e322e3132175b6d6574686f645d64657363726970746f722e737461740000032120060608010004020000010007010706090306090600010a03000101070107010b0610037f0141000b7f0141000b7f0141000b07470513636162695f696d706f72745f7265616c6c6f6300290d66645f6664737461745f676574002b0866645f777269746500300866645f636c6f7365002a0766645f7365656b002f0af92d204901027f230041106b2201240020002001410e6a10000240024020012d000e0d00411d21020c010b20012d000f101a21020b02402000417f460d00200010010b200141106a240020020bb10201027f230041106b2101410621020240024002400240024002400240024002400240024002400240024002400240024002400240024002400240024002400240024002400240024002400240024002400240024002400240200041ff01710e2500240102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f20212223000b200141023b010e2001410e6a210020012f010e0f0b41070f0b41080f0b410a0f0b41100f0b41130f0b41140f0b41160f0b41190f0b411a0f0b411b0f0b411c0f0b411d0f0b411f0f0b41200f0b41220f0b41230f0b41250f0b412b0f0b412c0f0b412e0f0b41300f0b41330f0b41360f0b41370f0b41380f0b413a0f0b413b0f0b413c0f0b413d0f0b413f0f0b41c0000f0b41c5000f0b41c6000f0b41ca000f0b41cb0021020b20020b990301037f230041206b220324000240024002402001694101470d00200028020422042001200028020022056a417f6a410020016b7120056b2201490d01200420016b220420024f0d0241d503101c200341bac0003b0003200341036a4102101d2003410a3a001f200341e1e49dab0636001b200342e9e681a1f7ed9b90ec00370013200342efdc819997cddeb22037000b200342e1d8b1fbb6ac98bae900370003200341036a411d101d2003410a3a0003200341036a4101101d000b41df03101c200341bac0003b0003200341036a4102101d200341f4143b0013200342e1d8a5bbe6addbb2ee0037000b200342e9dcd98bc6ad9ab220370003200341036a4112101d2003410a3a0003200341036a4101101d000b41e303101c200341bac0003b0003200341036a4102101d2003410a3a0015200341f4ca013b0013200342efc084e3c6eddbb1e10037000b200342e6c2a5e3d68c9990f400370003200341036a4113101d2003410a3a0003200341036a4101101d000b2000200420026b3602042000200520016a220120026a360200200341206a240020010b7101017f230041306b22012400200141203a002f200141ecd2b9ab0636002b200142e1c88583c7ae99b920370023200142f5e895a386a498ba2037001b200142e2d89583d28cdeb2e300370013200142f5dcc9ab96ec98b4e10037000b2001410b6a4125101d20001032200141306a24000b6101017f230041106b220224002002100e36020c200241046a2002410c6a20002001101f024020022802042201417f460d0020010d0020022802082201417f460d00200110010b0240200228020c2201417f460d002001100c0b200241106a24000b9d0302037f017e230041106b22052400024002402001450d002004210102400240034020052002200320014180202001418020491b2206101f024020052802002207417f460d0020070d022005280204101921010c030b200320066a2103200120066b22010d000b200041003b0100200020043602040c030b411d21010b200041013b0100200020013b01020c010b20022802002005100202400240024020052d0000450d004100210120052d00080d01200528020c101921010c020b2005290308210802402004450d00410621012008500d020b2008a72201200420012004491b21010b20022802002003200120051003024020052d00000d00200228020020051004024020052d00000d00200041003b0100200020013602040c030b0240024020052d0004450d0041002101200041003602040c010b2000200528020810193b0102410121010b200020013b01000c020b0240024020052d0004450d0041002101200041003602040c010b2000200528020810193b0102410121010b200020013b01000c010b200041013b0100200020013b01020b200541106a24000b5201017f230041106b22042400200128020020022003200441046a100f0240024020042d00040d00417f21010c010b2000200428020c36020420042d000841004721010b20002001360200200441106a24000b7901027f23004190306b220224000240024020012802180d002001417f360218200141206a2103024020012802a430417f470d0020022001102120032002419030fc0a000020012802a430417f460d020b2000200141186a3602042000200336020020024190306a24000f0b4185171022000b4189171022000bf00401087f230041c0306b22022400200241003602843010112103200241023a0029200241003a0018200242003703102002410136020020022003ad42208642018437030810122103200241023a0059200241013a0048200242003703382002410136023020022003ad422086420184370340100e210320014188cd033602102001200141b0306a36020c2001280204210420014201370204200241033b018030200241023a008901200241023a0078200242003703682002410136026020022003ad42208642018437037002400240024020044104470d00200242003702903020024190306a1009200228029430210520022802903021032001410436020402402005450d0020024190016a210420024190306a41086a2106410021010340200341086a28020021072003280200220820024190306a100820022d0090300d0320022d00913021092006420037030820064200370300200220073602bc3020024180023b01b830200242003703b030200220093a00ac30200220083602a8302002410136029030200141fd00460d04200420024190306a4130fc0a00002002200141046a3b0180302003410c6a2103200441306a2104200141016a2207210120052007470d000b0b20002002419030fc0a0000200241c0306a24000f0b41b817101c200241bac0003b00903020024190306a4102101d2002410a3a00ac30200241a0e695a3073600a830200242a0c2b193d7ac98b2f9003700a030200242ecd8bd9b968cddb7f20037009830200242e9dac1fba68e9d90e1003700903020024190306a411d101d2002410a3a00903020024190306a4101101d000b41a7011022000b20024190306a102e41a7011022000b2201017f230041106b220124002000101c2001410a3a000f2001410f6a4101101d000b7901027f23004190306b220224000240024020012802180d002001417f360218200141206a2103024020012802a430417f470d0020022001102120032002419030fc0a000020012802a430417f460d020b2000200141186a3602042000200336020020024190306a24000f0b4191171022000b4195171022000b890101017f024010364102470d0041031037410041004108418080041005210041041037200041003602e0ff032000417f3602a43020004100360218200042f5cea18bc200370300200041b8ff036a41004125fc0b00200041f5cea18b023602fcff03200041003a00f8ff03200042003703f0ff03200041aedc003b01e8ff0320000f0b41c9161025000b6201017f230041306b22012400200141203a002f200142f4cac983c2ad9ab7e500370027200142a0c2d183928cd9b0f00037001f200142eec0988b968ddbb2e400370017200142e1e6cdaba68eddb4ef0037000f2001410f6a4121101d20001033000b1501017f0240103422000d001024220010350b20000b3a01017f4100210102400240024002400240200041ff01710e080403030304000102040b41070f0b41040f0b4196141022000b200021010b20010b7202037f017e230041306b22022400410121030240200120002f0180304f0d002000200141306c6a2204280200450d002000290284302105200220044130fc0a0000200420053703084100210320044100360200200041013602843020002001360288302002102e0b200241306a240020030b990402027f017e1038230041306b220424000240024002400240024002400240024002401026220528020041f5cea18b02470d00024020052802fcff0341f5cea18b02470d002005290204210620054104360204200420052802143602102004200529020c370308200420063703002000450d02200120034d0d0320024101460d084196031025000b41aa161025000b41a9161025000b20042802000e050104030206010b4195031025000b200441047220022003101b2100200441043602000c030b2004410c6a2100024020024101460d00200020022003101b21000c030b20042004280204220241016a360204024020022004280208460d002004200429020c370218200441186a41012003101b21000c030b200041012003101b21000c020b024020024101460d002004410c6a20022003101b21000c020b20044104724101200341016a101b21000c010b024020024101460d00200441086a20022003101b21000c010b2004200428020420036a36020420042004290308370218200441186a41012003101b21000b200541046a220520042802103602102005200429030837020820052004290300370200200441306a240020000f0b41bf03101c200441bac0003b0018200441186a4102101d200442e6d29daba7ae99b20a370028200442e1e8bd9387e4d8b7ee00370020200442eede8189c68ddbb7e300370018200441186a4118101d2004410a3a0018200441186a4101101d000bfa0102057f017e1038230041106b22012400024002401026220228020041f5cea18b02470d0020022802fcff0341f5cea18b02470d01200141086a2002102041082103200128020c210402402000200128020822052f0180304f0d002005200041306c6a2802004102460d002004200428020041016a3602000240200020022802e0ff03470d0020022903b8ff032106200242003703b8ff032006a7450d002006422088220642ffffffff0f510d002006a710060b2001200210232001280204210420012802002000102841ffff037141037421030b2004200428020041016a360200200141106a240020030f0b41a9161025000b41aa161025000bc70304047f017e017f017e1038230041106b2202240002400240024002401026220328020041f5cea18b02470d00024020032802fcff0341f5cea18b02470d0020022003102041082104200228020421032000200228020022052f0180304f0d042005200041306c6a22002802004101470d040240024020002d00294102460d0020002802182002410c6a100720022d000d210520022d000c450d012005101a21040c060b2000280210410674200028020841017472ad210620002d0018102c41ff01712104410021000c030b20002802182002410e6a100820022d000f2107024020022d000e450d002007101a21040c050b410321040240200741ff01714103470d0042ffffdfff0021084280fcdf3d2106410021000c040b427f42fdff7e20054101711b2206200642bf7f8320054102711b2106200710272104200541027641027120054101764108717220054102744110717220002d002872411b712205200541047220002d00291b2100200441ff017121040c020b41aa161025000b41a9161025000b200621080b2001200837031020012006370308200120003b0102200120043a0000410021040b2003200328020041016a360200200241106a2400200441ffff03710bb90101027f230041106b2201240002400240024002400240200041ff01710e03000102000b20014200370308200141086a101320012d0008450d0241022100200128020c2202417f460d03200210140c030b20014200370308200141086a101520012d0008450d0141022100200128020c2202417f460d02200210160c020b20014200370308200141086a101720012d0008450d0041022100200128020c2202417f460d01200210160c010b410021000b200141106a240020000bbe0102017f017e230041f0006b220224002001280200200241086a1018427f210320022d00102101024020022d00080d002000200229032037031020002002290318370308200020022802683602582000200229036037035020002002280250360240200020022903483703382000200228023836022820002002290330370320200020022d0040410047ad370330200020022d0028410047ad37031820022d0058410047ad21030b20002003370348200020013a0000200241f0006a24000b6101017f024020002802004101470d0002402000280208450d00200028020c2201417f460d002001100d0b02402000280210450d0020002802142201417f460d002001100c0b20002d00294102460d0020002802182200417f460d002000100a0b0ba50302047f017e1038230041f0006b2204240002400240024002401026220528020041f5cea18b02470d000240024020052802fcff0341f5cea18b02470d00200441086a2005102341082106200428020c21052000200428020822072f0180304f0d0541c60021062007200041306c6a22002802004101470d0520002d00294102460d054108210620002d001c4103460d05411c21060240024020020e03030001070b20014200532000290320220820017c2201200853730d0620014200530d060c050b200441106a200041186a102d2004290358427f510d0320014200532004290320220820017c2201200853730d0520014200590d040c050b41aa161025000b2001427f550d020c030b41a9161025000b20042d0010101a21060c010b200029020821082000420037020802402008a7450d002008422088220842ffffffff0f510d002008a7100d0b200029021021082000420037021002402008a7450d002008422088220842ffffffff0f510d002008a7100c0b2003200137030020002001370320410021060b2005200528020041016a360200200441f0006a2400200641ffff03710bf50301047f1038230041f0006b220424000240024002401036417e6a0e03010001000b20034100360200411d21010c010b0240024002400240024002400240024020024102490d00200120024103746a41786a21050340200141046a28020022060d03200141086a21012002417f6a220241014b0d000b200521010c010b2002450d020b200128020421060b200128020021071026220128020041f5cea18b02470d01024020012802fcff0341f5cea18b02470d00200441086a2001102041082101200428020c21022000200428020822052f0180304f0d052005200041306c6a22002802004101470d05200441106a200041086a103120042f01104101460d0420042802142101024020002d002922054102460d00200441106a2005410171200120072006101e20042f01100d050c040b200441106a4101200120072006101e20042f01100d040c030b41aa161025000b41002101200341003602000c040b41a9161025000b20042802142101024020002d00294102460d00024020002d00280d00200020002903202001ad7c3703200c010b200441106a200041186a102d02402004290358427f520d0020042d0010101a21010c030b200020042903203703200b20032001360200410021010c010b20042f011221010b2002200228020041016a3602000b200441f0006a2400200141ffff03710bfe0103017f017e017f230041106b2202240002400240024020012802080d0002400240024020012d00214102460d00024020012d00144103470d00200041083b01020c020b024020012d00200d00200129031821032002420037030820012802102003200241086a101020022d0008450d03200020022d000c101a3b01020c020b200242003703082001280210200241086a100b20022d0008450d02200020022d000c101a3b01020c010b200041083b01020b410121010c020b200228020c210420012802084101460d022001200436020c200141013602080b20002001410c6a360204410021010b200020013b0100200241106a24000f0b41a7011022000b3e01027f230041106b2201240002402000450d002000410a6e22021032200120002002410a6c6b4130723a000f2001410f6a4101101d0b200141106a24000b0600200010320b040023010b0600200024010b040023020b0600200024020b25002302410046044041012402410041004108418080041005418080046a2400410224020b0b00f329046e616d6501b1293900785f524e764e764e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e67733477617369313066696c6573797374656d357479706573323166696c6573797374656d5f6572726f725f636f646531317769745f696d706f727431017d5f524e764e7658735f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736932696f356572726f724e7442365f354572726f724e744e7442635f335f5f727431325761736d5265736f757263653464726f703464726f70027e5f524e764e764d73615f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736932696f3773747265616d734e7442375f31324f757470757453747265616d3131636865636b5f777269746531317769745f696d706f72743103775f524e764e764d73625f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736932696f3773747265616d734e7442375f31324f757470757453747265616d35777269746531317769745f696d706f7274320481015f524e764e764d73655f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736932696f3773747265616d734e7442375f31324f757470757453747265616d3134626c6f636b696e675f666c75736831317769745f696d706f727431054d5f524e764e764d73385f43736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577314e7442375f355374617465336e65773132636162695f7265616c6c6f630697015f524e764e765873655f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e67733477617369313066696c6573797374656d3574797065734e7442375f32304469726563746f7279456e74727953747265616d4e744e7442645f335f5f727431325761736d5265736f757263653464726f703464726f700780015f524e764e764d736b5f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e67733477617369313066696c6573797374656d3574797065734e7442375f313044657363726970746f72396765745f666c61677331317769745f696d706f727431087f5f524e764e764d736c5f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e67733477617369313066696c6573797374656d3574797065734e7442375f313044657363726970746f72386765745f7479706531317769745f696d706f727431095a5f524e764e7443736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731313164657363726970746f72733331776173695f66696c6573797374656d5f6765745f6469726563746f726965730a8d015f524e764e765873635f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e67733477617369313066696c6573797374656d3574797065734e7442375f313044657363726970746f724e744e7442645f335f5f727431325761736d5265736f757263653464726f703464726f700b89015f524e764e764d73685f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e67733477617369313066696c6573797374656d3574797065734e7442375f313044657363726970746f723137617070656e645f7669615f73747265616d31317769745f696d706f7274310c88015f524e764e765873345f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736932696f3773747265616d734e7442375f31324f757470757453747265616d4e744e7442645f335f5f727431325761736d5265736f757263653464726f703464726f700d87015f524e764e765873325f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736932696f3773747265616d734e7442375f3131496e70757453747265616d4e744e7442645f335f5f727431325761736d5265736f757263653464726f703464726f700e665f524e764e764e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736933636c693673746465727231306765745f73746465727231317769745f696d706f7274300f8b015f524e764e764d73635f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736932696f3773747265616d734e7442375f31324f757470757453747265616d3234626c6f636b696e675f77726974655f616e645f666c75736831317769745f696d706f7274321088015f524e764e764d73675f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e67733477617369313066696c6573797374656d3574797065734e7442375f313044657363726970746f72313677726974655f7669615f73747265616d31317769745f696d706f72743111635f524e764e764e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736933636c6935737464696e396765745f737464696e31317769745f696d706f72743012665f524e764e764e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736933636c69367374646f757431306765745f7374646f757431317769745f696d706f72743013775f524e764e764e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736933636c6931347465726d696e616c5f737464696e31386765745f7465726d696e616c5f737464696e31317769745f696d706f7274311491015f524e764e7658735f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736933636c6931347465726d696e616c5f696e7075744e7442365f31335465726d696e616c496e7075744e744e7442635f335f5f727431325761736d5265736f757263653464726f703464726f7015795f524e764e764e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736933636c6931357465726d696e616c5f7374646f757431396765745f7465726d696e616c5f7374646f757431317769745f696d706f7274311693015f524e764e7658735f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736933636c6931357465726d696e616c5f6f75747075744e7442365f31345465726d696e616c4f75747075744e744e7442635f335f5f727431325761736d5265736f757263653464726f703464726f7017795f524e764e764e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736933636c6931357465726d696e616c5f73746465727231396765745f7465726d696e616c5f73746465727231317769745f696d706f727431187b5f524e764e764d73745f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e67733477617369313066696c6573797374656d3574797065734e7442375f313044657363726970746f72347374617431317769745f696d706f72743119415f524e7643736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731323173747265616d5f6572726f725f746f5f6572726e6f1abe015f524e765873345f43736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577314e744e7443736c78507352676a5a6d58535f3677617369703131336c69625f67656e657261746564354572726e6f494e744e744373614c6c41784741707878545f34636f726537636f6e766572743446726f6d4e744e744e744e744e7442355f3862696e64696e67733477617369313066696c6573797374656d357479706573394572726f72436f6465453466726f6d1b435f524e764d73315f43736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577314e7442355f3942756d70416c6c6f6335616c6c6f631c475f524e764e7443736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731366d6163726f733138657072696e745f756e726561636861626c651d395f524e764e7443736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731366d6163726f73357072696e741e475f524e764d73365f43736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577314e7442355f3132426c6f636b696e674d6f64653577726974651f7c5f524e764d73635f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e6773347761736932696f3773747265616d734e7442355f31324f757470757453747265616d3234626c6f636b696e675f77726974655f616e645f666c75736820465f524e764d73385f43736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577314e7442355f355374617465313164657363726970746f727321535f524e764d73305f4e7443736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731313164657363726970746f72734e7442355f313144657363726970746f7273336e657722405f524e764e7443736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731366d6163726f733131756e726561636861626c65234a5f524e764d73385f43736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577314e7442355f355374617465313564657363726970746f72735f6d7574243d5f524e764d73385f43736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577314e7442355f355374617465336e657725405f524e764e7443736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731366d6163726f7331316173736572745f6661696c263d5f524e764d73385f43736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577314e7442355f3553746174653370747227c7015f524e765873355f43736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577314e744e7443736c78507352676a5a6d58535f3677617369703131336c69625f67656e6572617465643846696c6574797065494e744e744373614c6c41784741707878545f34636f726537636f6e766572743446726f6d4e744e744e744e744e7442355f3862696e64696e67733477617369313066696c6573797374656d357479706573313444657363726970746f7254797065453466726f6d28555f524e764d73305f4e7443736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731313164657363726970746f72734e7442355f313144657363726970746f727335636c6f73652913636162695f696d706f72745f7265616c6c6f632a0866645f636c6f73652b0d66645f6664737461745f6765742c505f524e764d735f4e7443736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731313164657363726970746f72734e7442345f35537464696f3866696c65747970652d6c5f524e764d73745f4e744e744e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f70726576696577313862696e64696e67733477617369313066696c6573797374656d3574797065734e7442355f313044657363726970746f7234737461742e6f5f52494e764e744373614c6c41784741707878545f34636f7265337074723964726f705f676c75654e744e7443736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731313164657363726970746f7273313044657363726970746f724542465f2f0766645f7365656b300866645f777269746531595f524e764d4e7443736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731313164657363726970746f72734e7442325f3753747265616d7331366765745f77726974655f73747265616d32525f524e764e764e7443736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731366d6163726f733130657072696e745f7533323135657072696e745f7533325f696d706c333f5f524e764e7443736a346238305a65635877495f3232776173695f736e617073686f745f7072657669657731366d6163726f733130657072696e745f753332340d6765745f73746174655f707472350d7365745f73746174655f70747236146765745f616c6c6f636174696f6e5f737461746537147365745f616c6c6f636174696f6e5f7374617465380e616c6c6f636174655f737461636b073803000f5f5f737461636b5f706f696e7465720112696e7465726e616c5f73746174655f7074720210616c6c6f636174696f6e5f7374617465004d0970726f64756365727302086c616e6775616765010452757374000c70726f6365737365642d6279010572757374631d312e39372e30202832643831343462373820323032362d30372d30372901cb030061736d0100000001320860017f017f60027f7f017f60047f7e7f7f017f60047f7f7f7f017f60027f7f0060037f7e7f0060047f7f7f7f0060017f0003131200010203040404040504040604060707070704050170011212075c1301300000013100010132000201330003013400040135000501360006013700070138000801390009023130000a023131000b023132000c023133000d023134000e023135000f023136001002313700110824696d706f72747301000ae101120900200041001100000b0b002000200141011101000b0f00200020012002200341021102000b0f00200020012002200341031103000b0b002000200141041104000b0b002000200141051104000b0b002000200141061104000b0b002000200141071104000b0d0020002001200241081105000b0b002000200141091104000b0b0020002001410a1104000b0f002000200120022003410b1106000b0b0020002001410c1104000b0f002000200120022003410d1106000b09002000410e1107000b09002000410f1107000b0900200041101107000b0900200041111107000b002f0970726f647563657273010c70726f6365737365642d6279010d7769742d636f6d706f6e656e7407302e3235342e3201fb010061736d0100000001320860017f017f60027f7f017f60047f7e7f7f017f60047f7f7f7f017f60027f7f0060037f7e7f0060047f7f7f7f0060017f000272130001300000000131000100013200020001330003000134000400013500040001360004000137000400013800050001390004000231300004000231310006000231320004000231330006000231340007000231350007000231360007000231370007000824696d706f72747301700112120918010041000b12000102030405060708090a0b0c0d0e0f1011002f0970726f647563657273010c70726f6365737365642d6279010d7769742d636f6d706f6e656e7407302e3235342e32020401000200064a09030000056261746368030000076661696c757265030000066f757470757403000004706c616e0300000772657175657374000001000130000001000131000001000132000001000133024f0201040866645f636c6f736500000d66645f6664737461745f67657400010766645f7365656b00020866645f7772697465000300000116776173695f736e617073686f745f70726576696577311201060c0100020102066d656d6f7279020c010101066d656d6f7279020006210200000100013403000c166469726563746f72792d656e7472792d73747265616d080301031e061b0300000100013500000100013603000c0a64657363726970746f72080301031f0613030000010001370000010001380000010001390283020101081566696c6573797374656d2d6572726f722d636f64650004255b7265736f757263652d64726f705d6469726563746f72792d656e7472792d73747265616d00051c5b6d6574686f645d64657363726970746f722e6765742d666c61677300061b5b6d6574686f645d64657363726970746f722e6765742d747970650007195b7265736f757263652d64726f705d64657363726970746f720008245b6d6574686f645d64657363726970746f722e617070656e642d7669612d73747265616d0009235b6d6574686f645d64657363726970746f722e77726974652d7669612d73747265616d000a175b6d6574686f645d64657363726970746f722e73746174000b060a01030001056572726f720803010320021a010101145b7265736f757263652d64726f705d6572726f72000c0627040000010002313000000100023131000001000231320300020d6f75747075742d73747265616d08030103210611010300020c696e7075742d73747265616d08030103220608010000010002313302da01010106215b6d6574686f645d6f75747075742d73747265616d2e636865636b2d7772697465000d1b5b6d6574686f645d6f75747075742d73747265616d2e7772697465000e245b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d666c757368000f1c5b7265736f757263652d64726f705d6f75747075742d73747265616d00101b5b7265736f757263652d64726f705d696e7075742d73747265616d00112e5b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d77726974652d616e642d666c7573680012061201000001020c636162695f7265616c6c6f6302120101010c636162695f7265616c6c6f6300130608010000010002313402150101010f6765742d6469726563746f726965730014060f010100050a6765742d7374646572720805010100000002100101010a6765742d7374646572720015060e01010003096765742d737464696e08050101000100020f010101096765742d737464696e0016060f010100040a6765742d7374646f75740805010100020002100101010a6765742d7374646f75740017060801000001000231350218010101126765742d7465726d696e616c2d737464696e00180613010300060e7465726d696e616c2d696e707574080301032302230101011d5b7265736f757263652d64726f705d7465726d696e616c2d696e7075740019060801000001000231360219010101136765742d7465726d696e616c2d7374646f7574001a0614010300070f7465726d696e616c2d6f7574707574080301032402240101011e5b7265736f757263652d64726f705d7465726d696e616c2d6f7574707574001b06080100000100023137029603020101136765742d7465726d696e616c2d737464657272001c00010e03656e7612031c776173693a66696c6573797374656d2f747970657340302e322e3132120414776173693a696f2f6572726f7240302e322e3132120516776173693a696f2f73747265616d7340302e322e313212060f5f5f6d61696e5f6d6f64756c655f5f12071e776173693a66696c6573797374656d2f7072656f70656e7340302e322e36120816776173693a636c692f73746465727240302e322e3132120915776173693a636c692f737464696e40302e322e3132120a16776173693a636c692f7374646f757440302e322e3132120b1e776173693a636c692f7465726d696e616c2d737464696e40302e322e3132120c1e776173693a636c692f7465726d696e616c2d696e70757440302e322e3132120d1f776173693a636c692f7465726d696e616c2d7374646f757440302e322e3132120e1f776173693a636c692f7465726d696e616c2d6f757470757440302e322e3132120f1f776173693a636c692f7465726d696e616c2d73746465727240302e322e31321210067707000101000824696d706f727473000001110866645f636c6f7365000001110d66645f6664737461745f676574000001110766645f7365656b000001110866645f777269746501000c1566696c6573797374656d2d6572726f722d636f64650000011113636162695f696d706f72745f7265616c6c6f6308070101000301030006210101000c1c5b6d6574686f645d64657363726970746f722e6765742d666c61677308070101000401030006200101000c1b5b6d6574686f645d64657363726970746f722e6765742d7479706508070101000501030006290101000c245b6d6574686f645d64657363726970746f722e617070656e642d7669612d73747265616d08070101000601030006280101000c235b6d6574686f645d64657363726970746f722e77726974652d7669612d73747265616d080701010007010300061c0101000c175b6d6574686f645d64657363726970746f722e73746174080701010008010300062601010002215b6d6574686f645d6f75747075742d73747265616d2e636865636b2d77726974650807010100090103000620010100021b5b6d6574686f645d6f75747075742d73747265616d2e777269746508070101000a010300062901010002245b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d666c75736808070101000b0103000633010100022e5b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d77726974652d616e642d666c75736808070101000c01030006140101000d0f6765742d6469726563746f72696573080a0101000d030300042100061701010008126765742d7465726d696e616c2d737464696e08070101000e010300061801010009136765742d7465726d696e616c2d7374646f757408070101000f01030006180101000a136765742d7465726d696e616c2d73746465727208070101001001030002640201130824696d706f72747301000130001d0131001e0132001f0133002001340022013500230136002401370025013800260139002702313000280231310029023132002a023133002b023134002c023135002d023136002e023137002f000301001212061101000001020b5f696e697469616c697a6501180061736d0100000001040160000002050100000000080100020c0201010000300004010012140713026a011c011a400107726571756573741d0025062501000001021f6d696c6c726163653a706c7567696e2f7374657040312e302e30236f70656e080b01000031030300041300260710026a00011a400105696e707574190027062501000001021f6d696c6c726163653a706c7567696e2f7374657040312e302e302370757368080b0100003203030004130028070c036b1b6a0129011a4000002a062501000001021f6d696c6c726163653a706c7567696e2f7374657040312e302e30236e657874080901000033020300002b0705014000002706260100000102206d696c6c726163653a706c7567696e2f7374657040312e302e3023666c757368080901000034020300002c0719026a0119011a40020673746f7265641905667265736819002d06260100000102206d696c6c726163653a706c7567696e2f7374657040312e302e30236d65726765080b010000350303000413002e064b0703000006636f6c756d6e030000076261642d726f770300000764657269766564030000046b696e64030000056669656c640300000b74696d652d6275636b6574030000066c6f6f6b757004ac0a0061736d0d000100073204707d70796b017205066c656e677468790876616c696469747900076f666673657473010676616c75657300046b657973020a18010012696d706f72742d747970652d636f6c756d6e0300030714027004720204726f77737907636f6c756d6e73050a17010011696d706f72742d747970652d6261746368030006071101720203726f7779076d657373616765730a19010013696d706f72742d747970652d6261642d726f77030008071f0171030873657474696e677301730003726f77010900056f746865720173000a19010013696d706f72742d747970652d6661696c75726503000a0712017202046461746107076f726967696e73010a19010013696d706f72742d747970652d6465726976656403000c071e017103046d61736b01000004726f77730107000764657269766564010d000a18010012696d706f72742d747970652d6f757470757403000e0723016d040666696c746572036d6170097472616e73666f726d0a61676772656761746f720a16010010696d706f72742d747970652d6b696e640300100714017202046e616d657309747970652d6e616d65730a17010011696d706f72742d747970652d6669656c64030012072001720406636f6c756d6e7305677261696e73047a6f6e657306736f75726365730a1d010017696d706f72742d747970652d74696d652d6275636b6574030014077706707370136f02737370186b15720b046b696e641105726561647316066f7574707574170564726f707316036b657916056d65726765190474696d651a0c73746174652d666f726d617473136f6c6465722d73746174652d666f726d61747316096265686176696f7572730a657874656e73696f6e73190a16010010696d706f72742d747970652d706c616e03001b0717017203046e616d6573066669656c6473170464617461070a18010012696d706f72742d747970652d6c6f6f6b757003001d072b02701e72040873657474696e67730005696e70757417076c6f6f6b7570731f0a657874656e73696f6e73190a61040013696d706f72742d747970652d726571756573740300200014696d706f72742d747970652d72657175657374300300210011696d706f72742d747970652d706c616e3003001c0014696d706f72742d747970652d6661696c7572653003000b0713026a01230124400107726571756573742200250a2c020010696d706f72742d66756e632d6f70656e01260012696d706f72742d747970652d6261746368300300070710026a000124400105696e7075742700280a2d020010696d706f72742d66756e632d7075736801290013696d706f72742d747970652d6f75747075743003000f070c036b2a6a012b01244000002c0a15010010696d706f72742d66756e632d6e657874012d070501400000280a16010011696d706f72742d66756e632d666c757368012e0719026a0127012440020673746f7265642705667265736827002f0a16010011696d706f72742d66756e632d6d6572676501300b37050005626174636803070000076661696c757265030b0000066f7574707574030f000004706c616e031c000007726571756573740321000713026a01340132400107726571756573743500360b0c0100046f70656e01000101370710026a000132400105696e7075743100380b0c010004707573680101010139070c036b336a013a01324000003b0b0c0100046e657874010201013c070501400000380b0d010005666c757368010301013d0719026a0131013240020673746f7265643105667265736831003e0b0d0100056d65726765010401013f05d1030100001610696d706f72742d66756e632d6f70656e011110696d706f72742d66756e632d70757368011210696d706f72742d66756e632d6e657874011311696d706f72742d66756e632d666c757368011411696d706f72742d66756e632d6d65726765011512696d706f72742d747970652d636f6c756d6e032f11696d706f72742d747970652d6261746368031913696d706f72742d747970652d6261642d726f77033013696d706f72742d747970652d6661696c757265031a13696d706f72742d747970652d64657269766564033112696d706f72742d747970652d6f7574707574031b10696d706f72742d747970652d6b696e64033211696d706f72742d747970652d6669656c64033317696d706f72742d747970652d74696d652d6275636b6574033410696d706f72742d747970652d706c616e031c12696d706f72742d747970652d6c6f6f6b7570033513696d706f72742d747970652d72657175657374031d14696d706f72742d747970652d7265717565737430031d11696d706f72742d747970652d706c616e30031c14696d706f72742d747970652d6661696c75726530031a12696d706f72742d747970652d626174636830031913696d706f72742d747970652d6f757470757430031b0b2001001a6d696c6c726163653a706c7567696e2f7374657040312e302e30050e0000f9290e636f6d706f6e656e742d6e616d6501e212000036002561646170742d776173695f736e617073686f745f70726576696577312d66645f636c6f7365012a61646170742d776173695f736e617073686f745f70726576696577312d66645f6664737461745f676574022461646170742d776173695f736e617073686f745f70726576696577312d66645f7365656b032561646170742d776173695f736e617073686f745f70726576696577312d66645f7772697465043b696e6469726563742d776173693a66696c6573797374656d2f747970657340302e322e31322d66696c6573797374656d2d6572726f722d636f6465050d7265736f757263652e64726f700642696e6469726563742d776173693a66696c6573797374656d2f747970657340302e322e31322d5b6d6574686f645d64657363726970746f722e6765742d666c6167730741696e6469726563742d776173693a66696c6573797374656d2f747970657340302e322e31322d5b6d6574686f645d64657363726970746f722e6765742d74797065080d7265736f757263652e64726f70094a696e6469726563742d776173693a66696c6573797374656d2f747970657340302e322e31322d5b6d6574686f645d64657363726970746f722e617070656e642d7669612d73747265616d0a49696e6469726563742d776173693a66696c6573797374656d2f747970657340302e322e31322d5b6d6574686f645d64657363726970746f722e77726974652d7669612d73747265616d0b3d696e6469726563742d776173693a66696c6573797374656d2f747970657340302e322e31322d5b6d6574686f645d64657363726970746f722e737461740c0d7265736f757263652e64726f700d41696e6469726563742d776173693a696f2f73747265616d7340302e322e31322d5b6d6574686f645d6f75747075742d73747265616d2e636865636b2d77726974650e3b696e6469726563742d776173693a696f2f73747265616d7340302e322e31322d5b6d6574686f645d6f75747075742d73747265616d2e77726974650f44696e6469726563742d776173693a696f2f73747265616d7340302e322e31322d5b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d666c757368100d7265736f757263652e64726f70110d7265736f757263652e64726f70124e696e6469726563742d776173693a696f2f73747265616d7340302e322e31322d5b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d77726974652d616e642d666c757368130c636162695f7265616c6c6f631437696e6469726563742d776173693a66696c6573797374656d2f7072656f70656e7340302e322e362d6765742d6469726563746f72696573150a6765742d73746465727216096765742d737464696e170a6765742d7374646f7574183a696e6469726563742d776173693a636c692f7465726d696e616c2d737464696e40302e322e31322d6765742d7465726d696e616c2d737464696e190d7265736f757263652e64726f701a3c696e6469726563742d776173693a636c692f7465726d696e616c2d7374646f757440302e322e31322d6765742d7465726d696e616c2d7374646f75741b0d7265736f757263652e64726f701c3c696e6469726563742d776173693a636c692f7465726d696e616c2d73746465727240302e322e31322d6765742d7465726d696e616c2d7374646572721d0866645f636c6f73651e0d66645f6664737461745f6765741f0766645f7365656b200866645f777269746521077265616c6c6f63223b696e6469726563742d776173693a66696c6573797374656d2f747970657340302e322e31322d66696c6573797374656d2d6572726f722d636f64652342696e6469726563742d776173693a66696c6573797374656d2f747970657340302e322e31322d5b6d6574686f645d64657363726970746f722e6765742d666c6167732441696e6469726563742d776173693a66696c6573797374656d2f747970657340302e322e31322d5b6d6574686f645d64657363726970746f722e6765742d74797065254a696e6469726563742d776173693a66696c6573797374656d2f747970657340302e322e31322d5b6d6574686f645d64657363726970746f722e617070656e642d7669612d73747265616d2649696e6469726563742d776173693a66696c6573797374656d2f747970657340302e322e31322d5b6d6574686f645d64657363726970746f722e77726974652d7669612d73747265616d273d696e6469726563742d776173693a66696c6573797374656d2f747970657340302e322e31322d5b6d6574686f645d64657363726970746f722e737461742841696e6469726563742d776173693a696f2f73747265616d7340302e322e31322d5b6d6574686f645d6f75747075742d73747265616d2e636865636b2d7772697465293b696e6469726563742d776173693a696f2f73747265616d7340302e322e31322d5b6d6574686f645d6f75747075742d73747265616d2e77726974652a44696e6469726563742d776173693a696f2f73747265616d7340302e322e31322d5b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d666c7573682b4e696e6469726563742d776173693a696f2f73747265616d7340302e322e31322d5b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d77726974652d616e642d666c7573682c37696e6469726563742d776173693a66696c6573797374656d2f7072656f70656e7340302e322e362d6765742d6469726563746f726965732d3a696e6469726563742d776173693a636c692f7465726d696e616c2d737464696e40302e322e31322d6765742d7465726d696e616c2d737464696e2e3c696e6469726563742d776173693a636c692f7465726d696e616c2d7374646f757440302e322e31322d6765742d7465726d696e616c2d7374646f75742f3c696e6469726563742d776173693a636c692f7465726d696e616c2d73746465727240302e322e31322d6765742d7465726d696e616c2d73746465727230057374617274311f6d696c6c726163653a706c7567696e2f7374657040312e302e30236f70656e321f6d696c6c726163653a706c7567696e2f7374657040312e302e302370757368331f6d696c6c726163653a706c7567696e2f7374657040312e302e30236e65787434206d696c6c726163653a706c7567696e2f7374657040312e302e3023666c75736835206d696c6c726163653a706c7567696e2f7374657040312e302e30236d65726765010f000101000a7368696d207461626c65010b00020100066d656d6f7279017a00110500046d61696e012c7769742d636f6d706f6e656e743a616461707465723a776173695f736e617073686f745f707265766965773102197769742d636f6d706f6e656e742d7368696d2d6d6f64756c6503137769742d636f6d706f6e656e742d6669787570041173746172742d7368696d2d6d6f64756c6501fb03001216001b7769742d636f6d706f6e656e742d7368696d2d696e7374616e63650116776173695f736e617073686f745f707265766965773102046d61696e0303656e76041c776173693a66696c6573797374656d2f747970657340302e322e31320514776173693a696f2f6572726f7240302e322e31320616776173693a696f2f73747265616d7340302e322e3132070f5f5f6d61696e5f6d6f64756c655f5f081e776173693a66696c6573797374656d2f7072656f70656e7340302e322e360916776173693a636c692f73746465727240302e322e31320a15776173693a636c692f737464696e40302e322e31320b16776173693a636c692f7374646f757440302e322e31320c1e776173693a636c692f7465726d696e616c2d737464696e40302e322e31320d1e776173693a636c692f7465726d696e616c2d696e70757440302e322e31320e1f776173693a636c692f7465726d696e616c2d7374646f757440302e322e31320f1f776173693a636c692f7465726d696e616c2d6f757470757440302e322e3132101f776173693a636c692f7465726d696e616c2d73746465727240302e322e31321116776173695f736e617073686f745f7072657669657731120a66697875702d6172677313056669787570140f73746172742d7368696d2d61726773151373746172742d7368696d2d696e7374616e636501db030510001b6d696c6c726163653a706c7567696e2f747970657340312e302e300114776173693a696f2f6572726f7240302e322e31320216776173693a696f2f73747265616d7340302e322e31320315776173693a636c692f737464696e40302e322e31320416776173693a636c692f7374646f757440302e322e31320516776173693a636c692f73746465727240302e322e3132061e776173693a636c692f7465726d696e616c2d696e70757440302e322e3132071f776173693a636c692f7465726d696e616c2d6f757470757440302e322e3132081e776173693a636c692f7465726d696e616c2d737464696e40302e322e3132091f776173693a636c692f7465726d696e616c2d7374646f757440302e322e31320a1f776173693a636c692f7465726d696e616c2d73746465727240302e322e31320b1d776173693a636c6f636b732f77616c6c2d636c6f636b40302e322e31320c1c776173693a66696c6573797374656d2f747970657340302e322e31320d1f776173693a66696c6573797374656d2f7072656f70656e7340302e322e31320e286d696c6c726163653a706c7567696e2f7374657040312e302e302d7368696d2d696e7374616e63650f1a6d696c6c726163653a706c7567696e2f7374657040312e302e3001e0030116000a6765742d73746465727201096765742d737464696e020a6765742d7374646f7574031566696c6573797374656d2d6572726f722d636f6465041c5b6d6574686f645d64657363726970746f722e6765742d666c616773051b5b6d6574686f645d64657363726970746f722e6765742d7479706506245b6d6574686f645d64657363726970746f722e617070656e642d7669612d73747265616d07235b6d6574686f645d64657363726970746f722e77726974652d7669612d73747265616d08175b6d6574686f645d64657363726970746f722e7374617409215b6d6574686f645d6f75747075742d73747265616d2e636865636b2d77726974650a1b5b6d6574686f645d6f75747075742d73747265616d2e77726974650b245b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d666c7573680c2e5b6d6574686f645d6f75747075742d73747265616d2e626c6f636b696e672d77726974652d616e642d666c7573680d0f6765742d6469726563746f726965730e126765742d7465726d696e616c2d737464696e0f136765742d7465726d696e616c2d7374646f757410136765742d7465726d696e616c2d73746465727211046f70656e12047075736813046e6578741405666c75736815056d65726765019c06032c001e74792d6d696c6c726163653a706c7567696e2f747970657340312e302e30011774792d776173693a696f2f6572726f7240302e322e313202056572726f72031974792d776173693a696f2f73747265616d7340302e322e3132040c696e7075742d73747265616d051874792d776173693a636c692f737464696e40302e322e3132060d6f75747075742d73747265616d071974792d776173693a636c692f7374646f757440302e322e3132080d6f75747075742d73747265616d091974792d776173693a636c692f73746465727240302e322e31320a2174792d776173693a636c692f7465726d696e616c2d696e70757440302e322e31320b2274792d776173693a636c692f7465726d696e616c2d6f757470757440302e322e31320c0e7465726d696e616c2d696e7075740d2174792d776173693a636c692f7465726d696e616c2d737464696e40302e322e31320e0f7465726d696e616c2d6f75747075740f2274792d776173693a636c692f7465726d696e616c2d7374646f757440302e322e3132100f7465726d696e616c2d6f7574707574112274792d776173693a636c692f7465726d696e616c2d73746465727240302e322e3132122074792d776173693a636c6f636b732f77616c6c2d636c6f636b40302e322e313213056572726f72140d6f75747075742d73747265616d15086461746574696d65161f74792d776173693a66696c6573797374656d2f747970657340302e322e3132170a64657363726970746f72182274792d776173693a66696c6573797374656d2f7072656f70656e7340302e322e3132190562617463681a076661696c7572651b066f75747075741c04706c616e1d07726571756573741e166469726563746f72792d656e7472792d73747265616d1f0a64657363726970746f7220056572726f72210d6f75747075742d73747265616d220c696e7075742d73747265616d230e7465726d696e616c2d696e707574240f7465726d696e616c2d6f75747075742f06636f6c756d6e30076261642d726f7731076465726976656432046b696e6433056669656c64340b74696d652d6275636b657435066c6f6f6b7570012d040100296d696c6c726163653a706c7567696e2f7374657040312e302e302d7368696d2d636f6d706f6e656e7401db030510001b6d696c6c726163653a706c7567696e2f747970657340312e302e300114776173693a696f2f6572726f7240302e322e31320216776173693a696f2f73747265616d7340302e322e31320315776173693a636c692f737464696e40302e322e31320416776173693a636c692f7374646f757440302e322e31320516776173693a636c692f73746465727240302e322e3132061e776173693a636c692f7465726d696e616c2d696e70757440302e322e3132071f776173693a636c692f7465726d696e616c2d6f757470757440302e322e3132081e776173693a636c692f7465726d696e616c2d737464696e40302e322e3132091f776173693a636c692f7465726d696e616c2d7374646f757440302e322e31320a1f776173693a636c692f7465726d696e616c2d73746465727240302e322e31320b1d776173693a636c6f636b732f77616c6c2d636c6f636b40302e322e31320c1c776173693a66696c6573797374656d2f747970657340302e322e31320d1f776173693a66696c6573797374656d2f7072656f70656e7340302e322e31320e286d696c6c726163653a706c7567696e2f7374657040312e302e302d7368696d2d696e7374616e63650f1a6d696c6c726163653a706c7567696e2f7374657040312e302e30002f0970726f647563657273010c70726f6365737365642d6279010d7769742d636f6d706f6e656e7407302e3235342e32');
INSERT INTO millrace.plugin_versions VALUES
	('kept', 'slowest', 1, '0598222b14e1255ae108343985957970f92e58de04e5f2843ccb24dfe9166029', '2026-12-29 03:38:30.755659+00', 'project file on vm:16070', false),
	('kept', 'spare', 1, '0598222b14e1255ae108343985957970f92e58de04e5f2843ccb24dfe9166029', '2026-12-29 03:38:31.534012+00', 'keeper (key 1)', true);
INSERT INTO millrace.plugins VALUES
	('kept', 'slowest', '{1}', 1, '0598222b14e1255ae108343985957970f92e58de04e5f2843ccb24dfe9166029'),
	('kept', 'spare', '{}', 1, NULL);
INSERT INTO millrace.run_outputs VALUES
	(3, 'slowest', 'metrics.slowest', 40, 0, 0, 0, 40, 3),
	(1, 'small', 'small', 40, 10, 10, 1, 19, 19),
	(2, 'customers', 'metrics.customers', 3, 0, 0, 0, 3, 3),
	(1, 'hourly', 'metrics.hourly', 40, 10, 10, 0, 20, 8),
	(4, 'hourly', 'metrics.hourly', 40, 10, 10, 0, 20, 4),
	(4, 'small', 'small', 40, 10, 10, 0, 20, 20),
	(5, 'small', 'small', 20, 5, 5, 1, 9, 9),
	(5, 'hourly', 'metrics.hourly', 20, 5, 5, 0, 10, 4);
INSERT INTO millrace.run_stages VALUES
	(3, 'slowest', 'transform', '2026-12-29 03:38:30.863739+00', '2026-12-29 03:38:30.873317+00', '00:00:00.000273', 40, 0),
	(3, NULL, 'extract', '2026-12-29 03:38:30.863643+00', '2026-12-29 03:38:30.873376+00', '00:00:00.009734', 40, 1235),
	(3, 'slowest', 'load', '2026-12-29 03:38:30.87345+00', '2026-12-29 03:38:30.897509+00', '00:00:00.024059', 3, 0),
	(1, NULL, 'join', '2026-12-29 03:38:30.898718+00', '2026-12-29 03:38:30.899735+00', '00:00:00.000911', 40, 0),
	(1, NULL, 'transform', '2026-12-29 03:38:30.89559+00', '2026-12-29 03:38:30.901529+00', '00:00:00.000712', 42, 0),
	(1, 'hourly', 'transform', '2026-12-29 03:38:30.89559+00', '2026-12-29 03:38:30.901668+00', '00:00:00.000673', 20, 0),
	(1, NULL, 'extract', '2026-12-29 03:38:30.894731+00', '2026-12-29 03:38:30.901717+00', '00:00:00.006986', 40, 2235),
	(1, 'small', 'load', '2026-12-29 03:38:30.901826+00', '2026-12-29 03:38:30.915523+00', '00:00:00.013696', 19, 0),
	(1, 'hourly', 'load', '2026-12-29 03:38:30.901797+00', '2026-12-29 03:38:30.930752+00', '00:00:00.028955', 8, 0),
	(2, NULL, 'extract', '2026-12-29 03:38:30.889303+00', '2026-12-29 03:38:30.892681+00', '00:00:00.003378', 3, 75),
	(2, 'customers', 'load', '2026-12-29 03:38:30.89278+00', '2026-12-29 03:38:30.905233+00', '00:00:00.012453', 3, 0),
	(4, NULL, 'join', '2026-12-29 03:38:31.279318+00', '2026-12-29 03:38:31.280429+00', '00:00:00.001083', 40, 0),
	(4, NULL, 'transform', '2026-12-29 03:38:31.277083+00', '2026-12-29 03:38:31.281231+00', '00:00:00.000438', 30, 0),
	(4, 'hourly', 'transform', '2026-12-29 03:38:31.277083+00', '2026-12-29 03:38:31.28133+00', '00:00:00.000481', 20, 0),
	(4, NULL, 'extract', '2026-12-29 03:38:31.276956+00', '2026-12-29 03:38:31.281617+00', '00:00:00.004661', 40, 2241),
	(4, 'hourly', 'load', '2026-12-29 03:38:31.281652+00', '2026-12-29 03:38:31.292706+00', '00:00:00.011054', 4, 0),
	(4, 'small', 'load', '2026-12-29 03:38:31.281706+00', '2026-12-29 03:38:31.29387+00', '00:00:00.012163', 20, 0),
	(4, NULL, 'compare', '2026-12-29 03:38:31.307448+00', '2026-12-29 03:38:31.332886+00', '00:00:00.025438', 14, 0),
	(5, NULL, 'join', '2026-12-29 03:38:31.650078+00', '2026-12-29 03:38:31.650515+00', '00:00:00.000421', 20, 0),
	(5, NULL, 'transform', '2026-12-29 03:38:31.648183+00', '2026-12-29 03:38:31.651348+00', '00:00:00.000454', 27, 0),
	(5, 'hourly', 'transform', '2026-12-29 03:38:31.648183+00', '2026-12-29 03:38:31.651432+00', '00:00:00.000429', 10, 0),
	(5, NULL, 'extract', '2026-12-29 03:38:31.648098+00', '2026-12-29 03:38:31.651502+00', '00:00:00.003404', 20, 1125),
	(5, 'small', 'load', '2026-12-29 03:38:31.651638+00', '2026-12-29 03:38:31.664124+00', '00:00:00.012486', 9, 0),
	(5, 'hourly', 'load', '2026-12-29 03:38:31.651511+00', '2026-12-29 03:38:31.667702+00', '00:00:00.016191', 4, 0);
INSERT INTO millrace.runs OVERRIDING SYSTEM VALUE VALUES
	(3, 'kept', 'slowest', 'incremental', 'cli', 'millrace run', 'vm:16070', 'complete', '2026-12-29 03:38:30.799366+00', '2026-12-29 03:38:30.906662+00', 40, 40, 1235, '[{"name": "slowest", "digest": "0598222b14e1255ae108343985957970f92e58de04e5f2843ccb24dfe9166029", "version": 1, "busy_seconds": 0.000273205, "peak_memory_bytes": 1114112}]', NULL, '{}', false, NULL, NULL, 'DATABASE_URL', NULL, NULL, true, NULL),
	(1, 'kept', 'requests', 'incremental', 'cli', 'millrace run', 'vm:16070', 'complete', '2026-12-29 03:38:30.7946+00', '2026-12-29 03:38:30.931989+00', 40, 40, 2235, '[{"name": "ignore-rules", "digest": "12cfe2dbab4211b7efa5c1a6f5628554b46e436a734654b2e9e7fbca5c35a0a7", "version": null, "busy_seconds": 0.000711566, "peak_memory_bytes": 1310720}, {"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.000673393, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(2, 'kept', 'mirror', 'incremental', 'cli', 'millrace run', 'vm:16070', 'complete', '2026-12-29 03:38:30.798945+00', '2026-12-29 03:38:30.940223+00', 3, 3, 75, '[]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(4, 'kept', 'requests', 'reset', 'cli', 'millrace run requests --reset --tenant a', 'vm:16113', 'complete', '2026-12-29 03:38:31.167053+00', '2026-12-29 03:38:31.334658+00', 80, 40, 2241, '[{"name": "ignore-rules", "digest": "12cfe2dbab4211b7efa5c1a6f5628554b46e436a734654b2e9e7fbca5c35a0a7", "version": null, "busy_seconds": 0.000438314, "peak_memory_bytes": 1310720}, {"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.000480893, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, '{"to": null, "from": null, "tenant": "a"}', '', NULL, '{a}', true, NULL),
	(5, 'kept', 'requests', 'incremental', 'api', 'POST /api/v1/pipelines/requests/runs?wait=true', 'keeper', 'complete', '2026-12-29 03:38:31.588094+00', '2026-12-29 03:38:31.671913+00', 40, 20, 1125, '[{"name": "ignore-rules", "digest": "12cfe2dbab4211b7efa5c1a6f5628554b46e436a734654b2e9e7fbca5c35a0a7", "version": null, "busy_seconds": 0.000454344, "peak_memory_bytes": 1310720}, {"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.000428592, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL);
INSERT INTO millrace.schedule_marks VALUES
	('kept', 'requests', 'run', '{"cron":"0 0 3 1 1 ?","zone":"Europe/Berlin"}', '2026-12-29 03:38:31.542445+00', 'armed', NULL, NULL);
INSERT INTO millrace.shards VALUES
	('kept', 'requests', '', NULL, true),
	('kept', 'slowest', 'DATABASE_URL', NULL, false),
	('kept', 'mirror', '', NULL, false);
INSERT INTO millrace.sources VALUES
	('kept', 'slowest', 'DATABASE_URL', '{"memory": {"pending": null, "sequence": 40}, "held_by": null, "database": [7724565274549505668, "empty"], "cursor_type": "int64", "null_cursors": 0}'),
	('kept', 'requests', '', '{"memory": {"pending": null, "sequence": 80}, "held_by": null, "database": [7724565274549505668, "empty"], "cursor_type": "int64", "null_cursors": 0}');
INSERT INTO millrace.tasks OVERRIDING SYSTEM VALUE VALUES
	(3, 'kept', 'mirror', '', NULL, 3255162181022355, NULL, 2, 'complete', '2026-12-29 03:38:30.798945+00', '2026-12-29 03:38:30.940223+00', '2026-12-29 03:38:30.940223+00', '2026-12-29 03:38:30.798945+00', NULL, NULL),
	(2, 'kept', 'slowest', 'DATABASE_URL', NULL, 3255162181022355, NULL, 3, 'complete', '2026-12-29 03:38:30.799366+00', '2026-12-29 03:38:30.906662+00', '2026-12-29 03:38:30.906662+00', '2026-12-29 03:38:30.799366+00', NULL, NULL),
	(4, 'kept', 'requests', '', 'a', 3255162181022355, NULL, 5, 'complete', '2026-12-29 03:38:31.588094+00', '2026-12-29 03:38:31.671913+00', '2026-12-29 03:38:31.671913+00', '2026-12-29 03:38:31.588094+00', NULL, NULL),
	(5, 'kept', 'requests', '', 'b', 3255162181022355, NULL, 5, 'complete', '2026-12-29 03:38:31.588094+00', '2026-12-29 03:38:31.671913+00', '2026-12-29 03:38:31.671913+00', '2026-12-29 03:38:31.588094+00', NULL, NULL);
INSERT INTO millrace.totals VALUES
	('kept', 'slowest', 'bytes_read', '', 1235),
	('kept', 'slowest', 'plugin_seconds', 'slowest', 0.000273205),
	('kept', 'slowest', 'rows_read', '', 40),
	('kept', 'slowest', 'rows_written', 'slowest', 3),
	('kept', 'slowest', 'run_seconds', '', 0.107296),
	('kept', 'slowest', 'runs', 'complete', 1),
	('kept', 'slowest', 'plugin_memory', 'slowest', 1114112),
	('kept', 'mirror', 'bytes_read', '', 75),
	('kept', 'mirror', 'rows_read', '', 3),
	('kept', 'mirror', 'rows_written', 'customers', 3),
	('kept', 'mirror', 'run_seconds', '', 0.141278),
	('kept', 'mirror', 'runs', 'complete', 1),
	('kept', 'requests', 'bytes_read', '', 5601),
	('kept', 'requests', 'plugin_seconds', 'ignore-rules', 0.0016042239999999998),
	('kept', 'requests', 'plugin_seconds', 'rollup', 0.001582878),
	('kept', 'requests', 'rows_read', '', 100),
	('kept', 'requests', 'rows_written', 'hourly', 16),
	('kept', 'requests', 'rows_written', 'small', 48),
	('kept', 'requests', 'run_seconds', '', 0.38881299999999996),
	('kept', 'requests', 'runs', 'complete', 3),
	('kept', 'requests', 'plugin_memory', 'ignore-rules', 1310720),
	('kept', 'requests', 'plugin_memory', 'rollup', 1572864);
INSERT INTO millrace.watches VALUES
	('kept', 'requests', '7cfc8cf51868d20f', NULL, '{-8026024487349414169,-3796211645440077682,-2435031626723315814}');
INSERT INTO public.customers VALUES
	(0, 'free'),
	(1, 'free'),
	(2, 'paid');
INSERT INTO public.requests OVERRIDING SYSTEM VALUE VALUES
	(1, '2026-12-01 08:02:30+00', 'b', 0, '/cart', 7),
	(2, '2026-12-01 08:05:00+00', 'a', 1, '/health', 14),
	(3, '2026-12-01 08:07:30+00', 'b', 1, '/', 21),
	(4, '2026-12-01 08:10:00+00', 'a', 2, '/cart', 28),
	(5, '2026-12-01 08:12:30+00', 'b', 2, '/health', 35),
	(6, '2026-12-01 08:15:00+00', 'a', 3, '/', 42),
	(7, '2026-12-01 08:17:30+00', 'b', 3, '/cart', 49),
	(8, '2026-12-01 08:20:00+00', 'a', 0, '/health', 56),
	(9, '2026-12-01 08:22:30+00', 'b', 0, '/', 40000),
	(10, '2026-12-01 08:25:00+00', 'a', 1, '/cart', 70),
	(11, '2026-12-01 08:27:30+00', 'b', 1, '/health', 77),
	(12, '2026-12-01 08:30:00+00', 'a', 2, '/', 84),
	(13, '2026-12-01 08:32:30+00', 'b', 2, '/cart', 91),
	(14, '2026-12-01 08:35:00+00', 'a', 3, '/health', 98),
	(15, '2026-12-01 08:37:30+00', 'b', 3, '/', 105),
	(16, '2026-12-01 08:40:00+00', 'a', 0, '/cart', 112),
	(17, '2026-12-01 08:42:30+00', 'b', 0, '/health', 119),
	(18, '2026-12-01 08:45:00+00', 'a', 1, '/', 126),
	(19, '2026-12-01 08:47:30+00', 'b', 1, '/cart', 133),
	(20, '2026-12-01 08:50:00+00', 'a', 2, '/health', 140),
	(21, '2026-12-01 08:52:30+00', 'b', 2, '/', 147),
	(22, '2026-12-01 08:55:00+00', 'a', 3, '/cart', 154),
	(23, '2026-12-01 08:57:30+00', 'b', 3, '/health', 161),
	(24, '2026-12-01 09:00:00+00', 'a', 0, '/', 168),
	(25, '2026-12-01 09:02:30+00', 'b', 0, '/cart', 175),
	(26, '2026-12-01 09:05:00+00', 'a', 1, '/health', 182),
	(27, '2026-12-01 09:07:30+00', 'b', 1, '/', 189),
	(28, '2026-12-01 09:10:00+00', 'a', 2, '/cart', 196),
	(29, '2026-12-01 09:12:30+00', 'b', 2, '/health', 203),
	(30, '2026-12-01 09:15:00+00', 'a', 3, '/', 210),
	(31, '2026-12-01 09:17:30+00', 'b', 3, '/cart', 217),
	(32, '2026-12-01 09:20:00+00', 'a', 0, '/health', 224),
	(33, '2026-12-01 09:22:30+00', 'b', 0, '/', 231),
	(34, '2026-12-01 09:25:00+00', 'a', 1, '/cart', 238),
	(35, '2026-12-01 09:27:30+00', 'b', 1, '/health', 245),
	(36, '2026-12-01 09:30:00+00', 'a', 2, '/', 252),
	(37, '2026-12-01 09:32:30+00', 'b', 2, '/cart', 259),
	(38, '2026-12-01 09:35:00+00', 'a', 3, '/health', 266),
	(39, '2026-12-01 09:37:30+00', 'b', 3, '/', 273),
	(40, '2026-12-01 09:40:00+00', 'a', 0, '/cart', 280),
	(41, '2026-12-01 08:02:30+00', 'b', 0, '/cart', 47),
	(42, '2026-12-01 08:05:00+00', 'a', 1, '/health', 54),
	(43, '2026-12-01 08:07:30+00', 'b', 1, '/', 61),
	(44, '2026-12-01 08:10:00+00', 'a', 2, '/cart', 68),
	(45, '2026-12-01 08:12:30+00', 'b', 2, '/health', 75),
	(46, '2026-12-01 08:15:00+00', 'a', 3, '/', 82),
	(47, '2026-12-01 08:17:30+00', 'b', 3, '/cart', 89),
	(48, '2026-12-01 08:20:00+00', 'a', 0, '/health', 96),
	(49, '2026-12-01 08:22:30+00', 'b', 0, '/', 40000),
	(50, '2026-12-01 08:25:00+00', 'a', 1, '/cart', 110),
	(51, '2026-12-01 08:27:30+00', 'b', 1, '/health', 117),
	(52, '2026-12-01 08:30:00+00', 'a', 2, '/', 124),
	(53, '2026-12-01 08:32:30+00', 'b', 2, '/cart', 131),
	(54, '2026-12-01 08:35:00+00', 'a', 3, '/health', 138),
	(55, '2026-12-01 08:37:30+00', 'b', 3, '/', 145),
	(56, '2026-12-01 08:40:00+00', 'a', 0, '/cart', 152),
	(57, '2026-12-01 08:42:30+00', 'b', 0, '/health', 159),
	(58, '2026-12-01 08:45:00+00', 'a', 1, '/', 166),
	(59, '2026-12-01 08:47:30+00', 'b', 1, '/cart', 173),
	(60, '2026-12-01 08:50:00+00', 'a', 2, '/health', 180),
	(61, '2026-12-01 08:52:30+00', 'b', 2, '/', 187),
	(62, '2026-12-01 08:55:00+00', 'a', 3, '/cart', 194),
	(63, '2026-12-01 08:57:30+00', 'b', 3, '/health', 201),
	(64, '2026-12-01 09:00:00+00', 'a', 0, '/', 208),
	(65, '2026-12-01 09:02:30+00', 'b', 0, '/cart', 215),
	(66, '2026-12-01 09:05:00+00', 'a', 1, '/health', 222),
	(67, '2026-12-01 09:07:30+00', 'b', 1, '/', 229),
	(68, '2026-12-01 09:10:00+00', 'a', 2, '/cart', 236),
	(69, '2026-12-01 09:12:30+00', 'b', 2, '/health', 243),
	(70, '2026-12-01 09:15:00+00', 'a', 3, '/', 250),
	(71, '2026-12-01 09:17:30+00', 'b', 3, '/cart', 257),
	(72, '2026-12-01 09:20:00+00', 'a', 0, '/health', 264),
	(73, '2026-12-01 09:22:30+00', 'b', 0, '/', 271),
	(74, '2026-12-01 09:25:00+00', 'a', 1, '/cart', 278),
	(75, '2026-12-01 09:27:30+00', 'b', 1, '/health', 285),
	(76, '2026-12-01 09:30:00+00', 'a', 2, '/', 292),
	(77, '2026-12-01 09:32:30+00', 'b', 2, '/cart', 299),
	(78, '2026-12-01 09:35:00+00', 'a', 3, '/health', 306),
	(79, '2026-12-01 09:37:30+00', 'b', 3, '/', 313),
	(80, '2026-12-01 09:40:00+00', 'a', 0, '/cart', 320);
INSERT INTO public.small VALUES
	(1, 7, 'b'),
	(3, 21, 'b'),
	(4, 28, 'a'),
	(10, 70, 'a'),
	(12, 84, 'a'),
	(13, 91, 'b'),
	(16, 112, 'a'),
	(18, 126, 'a'),
	(19, 133, 'b'),
	(21, 147, 'b'),
	(24, 168, 'a'),
	(25, 175, 'b'),
	(27, 189, 'b'),
	(28, 196, 'a'),
	(33, 231, 'b'),
	(34, 238, 'a'),
	(36, 252, 'a'),
	(37, 259, 'b'),
	(40, 280, 'a'),
	(44, 68, 'a'),
	(50, 110, 'a'),
	(52, 124, 'a'),
	(56, 152, 'a'),
	(58, 166, 'a'),
	(64, 208, 'a'),
	(68, 236, 'a'),
	(74, 278, 'a'),
	(76, 292, 'a'),
	(80, 320, 'a'),
	(41, 47, 'b'),
	(43, 61, 'b'),
	(53, 131, 'b'),
	(59, 173, 'b'),
	(61, 187, 'b'),
	(65, 215, 'b'),
	(67, 229, 'b'),
	(73, 271, 'b'),
	(77, 299, 'b');
SELECT pg_catalog.setval('millrace.audit_id_seq', 8, true);
SELECT pg_catalog.setval('millrace.checkpoints_id_seq', 14, true);
SELECT pg_catalog.setval('millrace.destinations_id_seq', 1, false);
SELECT pg_catalog.setval('millrace.export_messages_id_seq', 1, false);
SELECT pg_catalog.setval('millrace.files_id_seq', 1, false);
SELECT pg_catalog.setval('millrace.inboxes_id_seq', 1, false);
SELECT pg_catalog.setval('millrace.keys_id_seq', 1, true);
SELECT pg_catalog.setval('millrace.loads_id_seq', 1, false);
SELECT pg_catalog.setval('millrace.outbox_id_seq', 1, false);
SELECT pg_catalog.setval('millrace.outputs_id_seq', 10, true);
SELECT pg_catalog.setval('millrace.pipelines_ordinal_seq', 3, true);
SELECT pg_catalog.setval('millrace.rebuilds_id_seq', 2, true);
SELECT pg_catalog.setval('millrace.runs_id_seq', 5, true);
SELECT pg_catalog.setval('millrace.tasks_id_seq', 5, true);
SELECT pg_catalog.setval('public.requests_id_seq', 80, true);
ALTER TABLE ONLY millrace.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY millrace.chains
    ADD CONSTRAINT chains_pkey PRIMARY KEY (project, name);
ALTER TABLE ONLY millrace.checkpoints
    ADD CONSTRAINT checkpoints_output_id_generation_shard_tenant_key UNIQUE NULLS NOT DISTINCT (output_id, generation, shard, tenant);
ALTER TABLE ONLY millrace.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (id);
ALTER TABLE ONLY millrace.counted
    ADD CONSTRAINT counted_pkey PRIMARY KEY (output_id, generation, identity);
ALTER TABLE ONLY millrace.destinations
    ADD CONSTRAINT destinations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY millrace.destinations
    ADD CONSTRAINT destinations_project_name_is_hook_key UNIQUE (project, name, is_hook);
ALTER TABLE ONLY millrace.export_files
    ADD CONSTRAINT export_files_pkey PRIMARY KEY (output_id, path);
ALTER TABLE ONLY millrace.export_messages
    ADD CONSTRAINT export_messages_pkey PRIMARY KEY (id);
ALTER TABLE ONLY millrace.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (id);
ALTER TABLE ONLY millrace.inboxes
    ADD CONSTRAINT inboxes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY millrace.inboxes
    ADD CONSTRAINT inboxes_project_pipeline_key UNIQUE (project, pipeline);
ALTER TABLE ONLY millrace.intervals
    ADD CONSTRAINT intervals_pkey PRIMARY KEY (project, pipeline, starts_at);
ALTER TABLE ONLY millrace.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY millrace.keys
    ADD CONSTRAINT keys_prefix_key UNIQUE (prefix);
ALTER TABLE ONLY millrace.last_runs
    ADD CONSTRAINT last_runs_pkey PRIMARY KEY (project, pipeline);
ALTER TABLE ONLY millrace.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (checkpoint_id, kind, identity);
ALTER TABLE ONLY millrace.loads
    ADD CONSTRAINT loads_pkey PRIMARY KEY (id);
ALTER TABLE ONLY millrace.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY millrace.nodes
    ADD CONSTRAINT nodes_lease_key UNIQUE (lease);
ALTER TABLE ONLY millrace.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (process);
ALTER TABLE ONLY millrace.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (destination_id, id);
ALTER TABLE ONLY millrace.outputs
    ADD CONSTRAINT outputs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY millrace.outputs
    ADD CONSTRAINT outputs_project_pipeline_name_key UNIQUE (project, pipeline, name);
ALTER TABLE ONLY millrace.pipelines
    ADD CONSTRAINT pipelines_pkey PRIMARY KEY (project, name);
ALTER TABLE ONLY millrace.plugin_code
    ADD CONSTRAINT plugin_code_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY millrace.plugin_versions
    ADD CONSTRAINT plugin_versions_pkey PRIMARY KEY (project, name, version);
ALTER TABLE ONLY millrace.plugin_versions
    ADD CONSTRAINT plugin_versions_project_name_digest_key UNIQUE (project, name, digest);
ALTER TABLE ONLY millrace.plugins
    ADD CONSTRAINT plugins_pkey PRIMARY KEY (project, name);
ALTER TABLE ONLY millrace.rebuilds
    ADD CONSTRAINT rebuilds_pkey PRIMARY KEY (id);
ALTER TABLE ONLY millrace.removals
    ADD CONSTRAINT removals_project_pipeline_tenant_key UNIQUE NULLS NOT DISTINCT (project, pipeline, tenant);
ALTER TABLE ONLY millrace.retention_settings
    ADD CONSTRAINT retention_settings_project_pipeline_tenant_key UNIQUE NULLS NOT DISTINCT (project, pipeline, tenant);
ALTER TABLE ONLY millrace.run_outputs
    ADD CONSTRAINT run_outputs_pkey PRIMARY KEY (run_id, output);
ALTER TABLE ONLY millrace.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY millrace.schedule_marks
    ADD CONSTRAINT schedule_marks_pkey PRIMARY KEY (project, pipeline, duty);
ALTER TABLE ONLY millrace.shards
    ADD CONSTRAINT shards_pkey PRIMARY KEY (project, pipeline, shard);
ALTER TABLE ONLY millrace.sign_ins
    ADD CONSTRAINT sign_ins_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY millrace.slots
    ADD CONSTRAINT slots_pkey PRIMARY KEY (project, name);
ALTER TABLE ONLY millrace.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (project, pipeline, shard);
ALTER TABLE ONLY millrace.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY millrace.tasks
    ADD CONSTRAINT tasks_project_pipeline_shard_tenant_key UNIQUE NULLS NOT DISTINCT (project, pipeline, shard, tenant);
ALTER TABLE ONLY millrace.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (project, pipeline, measure, part);
ALTER TABLE ONLY millrace.watches
    ADD CONSTRAINT watches_project_pipeline_fingerprint_tenant_key UNIQUE NULLS NOT DISTINCT (project, pipeline, fingerprint, tenant);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.small
    ADD CONSTRAINT small_pkey PRIMARY KEY (id);
CREATE UNIQUE INDEX customers_id_idx ON metrics.customers USING btree (id) NULLS NOT DISTINCT;
CREATE UNIQUE INDEX hourly_team_plan_hour_idx ON metrics.hourly USING btree (team, plan, hour) NULLS NOT DISTINCT;
CREATE UNIQUE INDEX slowest_path_idx ON metrics.slowest USING btree (path) NULLS NOT DISTINCT;
CREATE INDEX audit_project_id_idx ON millrace.audit USING btree (project, id);
CREATE INDEX counted_checkpoint_id_recorded_at_idx ON millrace.counted USING btree (checkpoint_id, recorded_at);
CREATE INDEX export_files_generation_idx ON millrace.export_files USING btree (generation) WHERE (generation IS NOT NULL);
CREATE INDEX export_files_output_id_committed_at_idx ON millrace.export_files USING btree (output_id, committed_at);
CREATE INDEX export_files_output_id_state_idx ON millrace.export_files USING btree (output_id, state) WHERE (state <> 'published'::text);
CREATE INDEX export_messages_generation_idx ON millrace.export_messages USING btree (generation) WHERE (generation IS NOT NULL);
CREATE INDEX export_messages_output_id_epoch_id_idx ON millrace.export_messages USING btree (output_id, epoch, id) WHERE (generation IS NULL);
CREATE UNIQUE INDEX files_inbox_id_collector_name_digest_idx ON millrace.files USING btree (inbox_id, collector, name, digest) WHERE (outcome = 'done'::text);
CREATE INDEX files_inbox_id_idx ON millrace.files USING btree (inbox_id) WHERE (NOT moved);
CREATE INDEX files_inbox_id_recorded_at_idx ON millrace.files USING btree (inbox_id, recorded_at) WHERE ((outcome = 'done'::text) AND (NOT gone));
CREATE INDEX files_load_id_idx ON millrace.files USING btree (load_id);
CREATE INDEX intervals_project_pipeline_idx ON millrace.intervals USING btree (project, pipeline) WHERE (state <> 'closed'::text);
CREATE INDEX loads_inbox_id_trimmed_idx ON millrace.loads USING btree (inbox_id, trimmed);
CREATE INDEX outbox_run_id_idx ON millrace.outbox USING btree (run_id);
CREATE INDEX run_stages_run_id_idx ON millrace.run_stages USING btree (run_id);
CREATE INDEX runs_project_idx ON millrace.runs USING btree (project) WHERE (finished_at IS NULL);
CREATE INDEX runs_project_pipeline_id_idx ON millrace.runs USING btree (project, pipeline, id);
CREATE TRIGGER clear_ledger AFTER DELETE ON millrace.checkpoints REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION millrace.clear_ledger();
CREATE TRIGGER drop_inbox AFTER UPDATE OF removed ON millrace.pipelines FOR EACH ROW WHEN (new.removed) EXECUTE FUNCTION millrace.drop_inbox();
CREATE TRIGGER drop_landing AFTER DELETE ON millrace.inboxes FOR EACH ROW EXECUTE FUNCTION millrace.drop_landing();
CREATE TRIGGER make_tasks_due AFTER UPDATE ON millrace.schedule_marks FOR EACH ROW WHEN (((new.duty = 'run'::text) AND (new.state = 'started'::text) AND (new.at > old.at))) EXECUTE FUNCTION millrace.make_tasks_due();
CREATE TRIGGER note_end AFTER UPDATE OF finished_at ON millrace.runs FOR EACH ROW WHEN ((new.finished_at > COALESCE(old.finished_at, '-infinity'::timestamp with time zone))) EXECUTE FUNCTION millrace.note_end_of_run();
CREATE TRIGGER note_in_tasks AFTER UPDATE OF finished_at ON millrace.runs FOR EACH ROW WHEN (((new.finished_at > COALESCE(old.finished_at, '-infinity'::timestamp with time zone)) AND ((new.kind = 'incremental'::text) OR ((new.kind = 'reset'::text) AND (new.state = 'complete'::text) AND (COALESCE((new.scope ->> 'from'::text), (new.scope ->> 'to'::text)) IS NULL))))) EXECUTE FUNCTION millrace.note_run_in_tasks();
CREATE TRIGGER remove_tasks BEFORE DELETE ON millrace.pipelines FOR EACH ROW EXECUTE FUNCTION millrace.remove_tasks();
CREATE TRIGGER retire_tasks BEFORE UPDATE ON millrace.pipelines FOR EACH ROW WHEN (new.removed) EXECUTE FUNCTION millrace.remove_tasks();
CREATE TRIGGER wake_nodes AFTER DELETE ON millrace.nodes FOR EACH ROW EXECUTE FUNCTION millrace.wake_nodes();
CREATE TRIGGER wake_nodes AFTER INSERT OR DELETE OR UPDATE ON millrace.pipelines FOR EACH ROW EXECUTE FUNCTION millrace.wake_nodes();
CREATE TRIGGER wake_nodes AFTER INSERT OR UPDATE ON millrace.schedule_marks FOR EACH ROW EXECUTE FUNCTION millrace.wake_nodes();
CREATE TRIGGER wake_nodes_for_lease AFTER UPDATE ON millrace.nodes FOR EACH ROW WHEN ((new.lease IS DISTINCT FROM old.lease)) EXECUTE FUNCTION millrace.wake_nodes();
ALTER TABLE ONLY millrace.checkpoints
    ADD CONSTRAINT checkpoints_generation_fkey FOREIGN KEY (generation) REFERENCES millrace.rebuilds(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.checkpoints
    ADD CONSTRAINT checkpoints_output_id_fkey FOREIGN KEY (output_id) REFERENCES millrace.outputs(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.export_files
    ADD CONSTRAINT export_files_generation_fkey FOREIGN KEY (generation) REFERENCES millrace.rebuilds(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.export_files
    ADD CONSTRAINT export_files_output_id_fkey FOREIGN KEY (output_id) REFERENCES millrace.outputs(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.export_messages
    ADD CONSTRAINT export_messages_generation_fkey FOREIGN KEY (generation) REFERENCES millrace.rebuilds(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.export_messages
    ADD CONSTRAINT export_messages_output_id_fkey FOREIGN KEY (output_id) REFERENCES millrace.outputs(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.files
    ADD CONSTRAINT files_inbox_id_fkey FOREIGN KEY (inbox_id) REFERENCES millrace.inboxes(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.files
    ADD CONSTRAINT files_load_id_fkey FOREIGN KEY (load_id) REFERENCES millrace.loads(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.inboxes
    ADD CONSTRAINT inboxes_project_pipeline_fkey FOREIGN KEY (project, pipeline) REFERENCES millrace.pipelines(project, name) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.intervals
    ADD CONSTRAINT intervals_project_pipeline_fkey FOREIGN KEY (project, pipeline) REFERENCES millrace.inboxes(project, pipeline) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.loads
    ADD CONSTRAINT loads_inbox_id_fkey FOREIGN KEY (inbox_id) REFERENCES millrace.inboxes(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.outbox
    ADD CONSTRAINT outbox_destination_id_fkey FOREIGN KEY (destination_id) REFERENCES millrace.destinations(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.plugin_versions
    ADD CONSTRAINT plugin_versions_digest_fkey FOREIGN KEY (digest) REFERENCES millrace.plugin_code(digest);
ALTER TABLE ONLY millrace.plugin_versions
    ADD CONSTRAINT plugin_versions_project_name_fkey FOREIGN KEY (project, name) REFERENCES millrace.plugins(project, name) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.removals
    ADD CONSTRAINT removals_project_pipeline_fkey FOREIGN KEY (project, pipeline) REFERENCES millrace.pipelines(project, name) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.retention_settings
    ADD CONSTRAINT retention_settings_project_pipeline_fkey FOREIGN KEY (project, pipeline) REFERENCES millrace.pipelines(project, name) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.run_outputs
    ADD CONSTRAINT run_outputs_run_id_fkey FOREIGN KEY (run_id) REFERENCES millrace.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.run_stages
    ADD CONSTRAINT run_stages_run_id_fkey FOREIGN KEY (run_id) REFERENCES millrace.runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.schedule_marks
    ADD CONSTRAINT schedule_marks_project_pipeline_fkey FOREIGN KEY (project, pipeline) REFERENCES millrace.pipelines(project, name) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.shards
    ADD CONSTRAINT shards_project_pipeline_fkey FOREIGN KEY (project, pipeline) REFERENCES millrace.pipelines(project, name) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.sign_ins
    ADD CONSTRAINT sign_ins_key_id_fkey FOREIGN KEY (key_id) REFERENCES millrace.keys(id) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.tasks
    ADD CONSTRAINT tasks_project_pipeline_shard_fkey FOREIGN KEY (project, pipeline, shard) REFERENCES millrace.shards(project, pipeline, shard) ON DELETE CASCADE;
ALTER TABLE ONLY millrace.watches
    ADD CONSTRAINT watches_project_pipeline_fkey FOREIGN KEY (project, pipeline) REFERENCES millrace.pipelines(project, name) ON DELETE CASCADE;
