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
CREATE TABLE public.visits (
    id bigint NOT NULL,
    visit text NOT NULL,
    at timestamp with time zone,
    team text,
    ms integer
);
CREATE FUNCTION public.new_rows() RETURNS TABLE(n integer, at timestamp with time zone, team text, ms integer)
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT n.n,
     (('2024-05-01 00:00:00+00'::timestamp with time zone + (((n.n % 3))::double precision * '24:00:00'::interval)) + (((n.n % 4))::double precision * '00:25:00'::interval)),
     (ARRAY['a'::text, 'b'::text, NULL::text, 'a'::text, 'b'::text])[(1 + (n.n % 5))] AS "array",
     ((n.n * 7) + (( SELECT count(*) AS count
            FROM public.visits))::integer)
    FROM generate_series(1, 24) n(n);
END;
CREATE SEQUENCE public.ticks
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE FUNCTION public.stamp() RETURNS timestamp with time zone
    LANGUAGE sql
    RETURN ('2024-06-01 00:00:00+00'::timestamp with time zone + ((nextval('public.ticks'::regclass))::double precision * '00:00:01'::interval));
CREATE TABLE metrics.calls (
    team text,
    day timestamp with time zone,
    n bigint,
    total numeric
);
CREATE TABLE metrics.captured (
    id bigint,
    stamp timestamp with time zone,
    at timestamp with time zone,
    team text,
    ms integer,
    gone_at timestamp with time zone
);
CREATE TABLE metrics.captured_daily (
    team text,
    day timestamp with time zone,
    n bigint,
    total bigint
);
CREATE TABLE metrics.chained (
    team text,
    total bigint
);
CREATE TABLE metrics.clicks (
    team text,
    day timestamp with time zone,
    n bigint,
    total bigint
);
CREATE TABLE metrics.hourly (
    team text,
    plan text,
    hour timestamp with time zone,
    n bigint,
    total bigint,
    durations bigint,
    durations_sketch bytea
);
CREATE TABLE metrics.overwritten (
    id bigint,
    team text,
    ms integer
);
CREATE TABLE metrics.refreshed (
    team text,
    day timestamp with time zone,
    n bigint,
    total bigint
);
CREATE TABLE metrics.tickets (
    id bigint,
    stamp timestamp with time zone,
    at timestamp with time zone,
    team text,
    ms integer,
    gone_at timestamp with time zone
);
CREATE TABLE metrics.visits (
    team text,
    day timestamp with time zone,
    n bigint,
    total bigint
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
CREATE TABLE millrace.inbox_1 (
    _position bigint NOT NULL,
    _file text,
    _collector text,
    _interval timestamp with time zone,
    at timestamp with time zone,
    team text,
    ms bigint
);
ALTER TABLE millrace.inbox_1 ALTER COLUMN _position ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME millrace.inbox_1__position_seq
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
CREATE TABLE millrace.rebuild_9_0 (
    team text,
    day timestamp with time zone,
    n bigint,
    total bigint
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
CREATE TABLE public.calls (
    at timestamp with time zone,
    team text,
    ms integer
);
CREATE TABLE public.clicks (
    id bigint NOT NULL,
    stamp timestamp with time zone DEFAULT public.stamp(),
    at timestamp with time zone,
    team text,
    ms integer
);
CREATE SEQUENCE public.clicks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.clicks_id_seq OWNED BY public.clicks.id;
CREATE TABLE public.customers (
    id integer NOT NULL,
    plan text NOT NULL
);
CREATE TABLE public.orders (
    id bigint NOT NULL,
    stamp timestamp with time zone DEFAULT public.stamp(),
    at timestamp with time zone,
    team text,
    ms integer
);
CREATE SEQUENCE public.orders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.orders_id_seq OWNED BY public.orders.id;
CREATE TABLE public.requests (
    id bigint NOT NULL,
    at timestamp with time zone,
    team text,
    customer_id integer,
    path text,
    ms integer
);
CREATE SEQUENCE public.requests_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.requests_id_seq OWNED BY public.requests.id;
CREATE TABLE public.rules (
    pattern text
);
CREATE TABLE public.small (
    id bigint NOT NULL,
    ms smallint,
    team text
);
CREATE TABLE public.tickets (
    id bigint NOT NULL,
    stamp timestamp with time zone DEFAULT public.stamp(),
    at timestamp with time zone,
    team text,
    ms integer
);
ALTER TABLE ONLY public.tickets REPLICA IDENTITY FULL;
CREATE SEQUENCE public.tickets_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tickets_id_seq OWNED BY public.tickets.id;
CREATE SEQUENCE public.visits_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.visits_id_seq OWNED BY public.visits.id;
ALTER TABLE ONLY public.clicks ALTER COLUMN id SET DEFAULT nextval('public.clicks_id_seq'::regclass);
ALTER TABLE ONLY public.orders ALTER COLUMN id SET DEFAULT nextval('public.orders_id_seq'::regclass);
ALTER TABLE ONLY public.requests ALTER COLUMN id SET DEFAULT nextval('public.requests_id_seq'::regclass);
ALTER TABLE ONLY public.tickets ALTER COLUMN id SET DEFAULT nextval('public.tickets_id_seq'::regclass);
ALTER TABLE ONLY public.visits ALTER COLUMN id SET DEFAULT nextval('public.visits_id_seq'::regclass);
INSERT INTO metrics.calls VALUES
	('a', '2024-05-01 00:00:00+00', 2, 30),
	('b', '2024-05-02 00:00:00+00', 2, 2);
INSERT INTO metrics.captured VALUES
	(1, '2024-06-01 00:00:49+00', '2024-05-02 00:25:00+00', 'b', 7, NULL),
	(2, '2024-06-01 00:00:50+00', '2024-05-03 00:50:00+00', NULL, 14, NULL),
	(3, '2024-06-01 00:00:51+00', '2024-05-01 01:15:00+00', 'a', 21, NULL),
	(4, '2024-06-01 00:00:52+00', '2024-05-02 00:00:00+00', 'b', 28, NULL),
	(5, '2024-06-01 00:00:53+00', '2024-05-03 00:25:00+00', 'a', 35, NULL),
	(6, '2024-06-01 00:00:54+00', '2024-05-01 00:50:00+00', 'b', 42, NULL),
	(7, '2024-06-01 00:00:55+00', '2024-05-02 01:15:00+00', NULL, 49, NULL),
	(8, '2024-06-01 00:00:56+00', '2024-05-03 00:00:00+00', 'a', 56, NULL),
	(9, '2024-06-01 00:00:57+00', '2024-05-01 00:25:00+00', 'b', 63, NULL),
	(10, '2024-06-01 00:00:58+00', '2024-05-02 00:50:00+00', 'a', 70, NULL),
	(11, '2024-06-01 00:00:59+00', '2024-05-03 01:15:00+00', 'b', 77, NULL),
	(13, '2024-06-01 00:01:01+00', '2024-05-02 00:25:00+00', 'a', 91, NULL),
	(14, '2024-06-01 00:01:02+00', '2024-05-03 00:50:00+00', 'b', 98, NULL),
	(15, '2024-06-01 00:01:03+00', '2024-05-01 01:15:00+00', 'a', 105, NULL),
	(16, '2024-06-01 00:01:04+00', '2024-05-02 00:00:00+00', 'b', 112, NULL),
	(17, '2024-06-01 00:01:05+00', '2024-05-03 00:25:00+00', NULL, 119, NULL),
	(18, '2024-06-01 00:01:06+00', '2024-05-01 00:50:00+00', 'a', 126, NULL),
	(19, '2024-06-01 00:01:07+00', '2024-05-02 01:15:00+00', 'b', 133, NULL),
	(20, '2024-06-01 00:01:08+00', '2024-05-03 00:00:00+00', 'a', 140, NULL),
	(21, '2024-06-01 00:01:09+00', '2024-05-01 00:25:00+00', 'b', 147, NULL),
	(22, '2024-06-01 00:01:10+00', '2024-05-02 00:50:00+00', NULL, 154, NULL),
	(23, '2024-06-01 00:01:11+00', '2024-05-03 01:15:00+00', 'a', 161, '2026-12-30 07:46:09.18408+00'),
	(12, '2024-06-01 00:01:19+00', '2024-05-01 00:00:00+00', NULL, 85, NULL),
	(24, '2024-06-01 00:01:20+00', '2024-05-01 00:00:00+00', 'b', 169, NULL),
	(25, '2024-06-01 00:02:09+00', '2024-05-02 00:25:00+00', 'b', 31, NULL),
	(26, '2024-06-01 00:02:10+00', '2024-05-03 00:50:00+00', NULL, 38, NULL),
	(27, '2024-06-01 00:02:11+00', '2024-05-01 01:15:00+00', 'a', 45, NULL),
	(28, '2024-06-01 00:02:12+00', '2024-05-02 00:00:00+00', 'b', 52, NULL),
	(29, '2024-06-01 00:02:13+00', '2024-05-03 00:25:00+00', 'a', 59, NULL),
	(30, '2024-06-01 00:02:14+00', '2024-05-01 00:50:00+00', 'b', 66, NULL),
	(31, '2024-06-01 00:02:15+00', '2024-05-02 01:15:00+00', NULL, 73, NULL),
	(32, '2024-06-01 00:02:16+00', '2024-05-03 00:00:00+00', 'a', 80, NULL),
	(33, '2024-06-01 00:02:17+00', '2024-05-01 00:25:00+00', 'b', 87, NULL),
	(34, '2024-06-01 00:02:18+00', '2024-05-02 00:50:00+00', 'a', 94, NULL),
	(35, '2024-06-01 00:02:19+00', '2024-05-03 01:15:00+00', 'b', 101, NULL),
	(36, '2024-06-01 00:02:20+00', '2024-05-01 00:00:00+00', NULL, 108, NULL),
	(37, '2024-06-01 00:02:21+00', '2024-05-02 00:25:00+00', 'a', 115, NULL),
	(38, '2024-06-01 00:02:22+00', '2024-05-03 00:50:00+00', 'b', 122, NULL),
	(39, '2024-06-01 00:02:23+00', '2024-05-01 01:15:00+00', 'a', 129, NULL),
	(40, '2024-06-01 00:02:24+00', '2024-05-02 00:00:00+00', 'b', 136, NULL),
	(41, '2024-06-01 00:02:25+00', '2024-05-03 00:25:00+00', NULL, 143, NULL),
	(42, '2024-06-01 00:02:26+00', '2024-05-01 00:50:00+00', 'a', 150, NULL),
	(43, '2024-06-01 00:02:27+00', '2024-05-02 01:15:00+00', 'b', 157, NULL),
	(44, '2024-06-01 00:02:28+00', '2024-05-03 00:00:00+00', 'a', 164, NULL),
	(45, '2024-06-01 00:02:29+00', '2024-05-01 00:25:00+00', 'b', 171, NULL),
	(46, '2024-06-01 00:02:30+00', '2024-05-02 00:50:00+00', NULL, 178, NULL),
	(47, '2024-06-01 00:02:31+00', '2024-05-03 01:15:00+00', 'a', 185, NULL),
	(48, '2024-06-01 00:02:32+00', '2024-05-01 00:00:00+00', 'b', 192, NULL);
INSERT INTO metrics.captured_daily VALUES
	('a', '2024-05-01 00:00:00+00', 6, 576),
	('a', '2024-05-02 00:00:00+00', 4, 370),
	('a', '2024-05-03 00:00:00+00', 7, 719),
	('b', '2024-05-01 00:00:00+00', 8, 937),
	('b', '2024-05-02 00:00:00+00', 8, 656),
	('b', '2024-05-03 00:00:00+00', 4, 398),
	(NULL, '2024-05-01 00:00:00+00', 2, 193),
	(NULL, '2024-05-02 00:00:00+00', 4, 454),
	(NULL, '2024-05-03 00:00:00+00', 4, 314);
INSERT INTO metrics.chained VALUES
	('a', 1828),
	('b', 1993),
	(NULL, 961);
INSERT INTO metrics.clicks VALUES
	('a', '2024-05-01 00:00:00+00', 6, 576),
	('a', '2024-05-02 00:00:00+00', 4, 370),
	('b', '2024-05-02 00:00:00+00', 8, 656),
	('b', '2024-05-03 00:00:00+00', 4, 398),
	(NULL, '2024-05-01 00:00:00+00', 2, 192),
	(NULL, '2024-05-03 00:00:00+00', 4, 314),
	('a', '2024-05-03 00:00:00+00', 8, 880),
	('b', '2024-05-01 00:00:00+00', 8, 936),
	(NULL, '2024-05-02 00:00:00+00', 4, 454);
INSERT INTO metrics.hourly VALUES
	('a', 'free', '2024-05-02 00:00:00+00', 2, 206, 2, '\x0201070e0308020099494204255ea609'),
	('a', 'free', '2024-05-03 00:00:00+00', 6, 534, 6, '\x0201070e030806008469cc05b012db06aa3e6307b03e9d079d0a6c0fd27c8c11'),
	('a', 'paid', '2024-05-01 00:00:00+00', 2, 276, 2, '\x0201070e03080200c271cf052a39f106'),
	('a', 'paid', '2024-05-02 00:00:00+00', 2, 164, 2, '\x0201070e030802006fcb4a07d5221713'),
	('b', 'free', '2024-05-02 00:00:00+00', 6, 366, 6, '\x0201070e0308060035a931045362ba04c1e91705d91b4a088dc48909858aab0b'),
	('b', 'paid', '2024-05-01 00:00:00+00', 2, 108, 2, '\x0201070e030802001abcd0056413b706'),
	(NULL, 'free', '2024-05-01 00:00:00+00', 2, 192, 2, '\x0201070e0308020094c32104398b2807'),
	(NULL, 'free', '2024-05-03 00:00:00+00', 2, 262, 2, '\x0201070e03080200ce4973057bcbf607'),
	(NULL, 'paid', '2024-05-03 00:00:00+00', 2, 52, 2, '\x0201070e030802009407c2047c74b907'),
	('b', 'free', '2024-05-01 00:00:00+00', 4, 80360, 3, '\x0201070e030803003045590b547b470f3d48a510'),
	(NULL, 'paid', '2024-05-02 00:00:00+00', 2, 332, 2, '\x0201070e03080200362ab2042ee40b0e');
INSERT INTO metrics.overwritten VALUES
	(1, 'b', 7),
	(2, NULL, 14),
	(3, 'a', 21),
	(6, 'b', 42),
	(7, NULL, 49),
	(9, 'b', 63),
	(11, 'b', 77),
	(13, 'a', 91),
	(14, 'b', 98),
	(17, NULL, 119),
	(18, 'a', 126),
	(19, 'b', 133),
	(21, 'b', 147),
	(22, NULL, 154),
	(23, 'a', 161),
	(4, 'b', 29),
	(8, 'a', 57),
	(16, 'b', 113),
	(20, 'a', 141),
	(24, 'b', 169),
	(25, 'b', 31),
	(26, NULL, 38),
	(28, 'b', 52),
	(29, 'a', 59),
	(30, 'b', 66),
	(31, NULL, 73),
	(33, 'b', 87),
	(34, 'a', 94),
	(35, 'b', 101),
	(36, NULL, 108),
	(38, 'b', 122),
	(39, 'a', 129),
	(40, 'b', 136),
	(41, NULL, 143),
	(43, 'b', 157),
	(44, 'a', 164),
	(45, 'b', 171),
	(46, NULL, 178),
	(48, 'b', 192);
INSERT INTO metrics.refreshed VALUES
	('a', '2024-05-01 00:00:00+00', 6, 576),
	('a', '2024-05-02 00:00:00+00', 4, 370),
	('a', '2024-05-03 00:00:00+00', 8, 882),
	('b', '2024-05-01 00:00:00+00', 8, 937),
	('b', '2024-05-02 00:00:00+00', 8, 658),
	('b', '2024-05-03 00:00:00+00', 4, 398),
	(NULL, '2024-05-01 00:00:00+00', 2, 193),
	(NULL, '2024-05-02 00:00:00+00', 4, 454),
	(NULL, '2024-05-03 00:00:00+00', 4, 314);
INSERT INTO metrics.tickets VALUES
	(1, '2024-06-01 00:00:49+00', '2024-05-02 00:25:00+00', 'b', 7, NULL),
	(2, '2024-06-01 00:00:50+00', '2024-05-03 00:50:00+00', NULL, 14, NULL),
	(3, '2024-06-01 00:00:51+00', '2024-05-01 01:15:00+00', 'a', 21, NULL),
	(4, '2024-06-01 00:00:52+00', '2024-05-02 00:00:00+00', 'b', 28, NULL),
	(5, '2024-06-01 00:00:53+00', '2024-05-03 00:25:00+00', 'a', 35, NULL),
	(6, '2024-06-01 00:00:54+00', '2024-05-01 00:50:00+00', 'b', 42, NULL),
	(7, '2024-06-01 00:00:55+00', '2024-05-02 01:15:00+00', NULL, 49, NULL),
	(8, '2024-06-01 00:00:56+00', '2024-05-03 00:00:00+00', 'a', 56, NULL),
	(9, '2024-06-01 00:00:57+00', '2024-05-01 00:25:00+00', 'b', 63, NULL),
	(10, '2024-06-01 00:00:58+00', '2024-05-02 00:50:00+00', 'a', 70, NULL),
	(11, '2024-06-01 00:00:59+00', '2024-05-03 01:15:00+00', 'b', 77, NULL),
	(13, '2024-06-01 00:01:01+00', '2024-05-02 00:25:00+00', 'a', 91, NULL),
	(14, '2024-06-01 00:01:02+00', '2024-05-03 00:50:00+00', 'b', 98, NULL),
	(15, '2024-06-01 00:01:03+00', '2024-05-01 01:15:00+00', 'a', 105, NULL),
	(16, '2024-06-01 00:01:04+00', '2024-05-02 00:00:00+00', 'b', 112, NULL),
	(17, '2024-06-01 00:01:05+00', '2024-05-03 00:25:00+00', NULL, 119, NULL),
	(18, '2024-06-01 00:01:06+00', '2024-05-01 00:50:00+00', 'a', 126, NULL),
	(19, '2024-06-01 00:01:07+00', '2024-05-02 01:15:00+00', 'b', 133, NULL),
	(20, '2024-06-01 00:01:08+00', '2024-05-03 00:00:00+00', 'a', 140, NULL),
	(21, '2024-06-01 00:01:09+00', '2024-05-01 00:25:00+00', 'b', 147, NULL),
	(22, '2024-06-01 00:01:10+00', '2024-05-02 00:50:00+00', NULL, 154, NULL),
	(23, '2024-06-01 00:01:11+00', '2024-05-03 01:15:00+00', 'a', 161, '2026-12-30 07:46:08.800027+00'),
	(12, '2024-06-01 00:01:19+00', '2024-05-01 00:00:00+00', NULL, 85, NULL),
	(24, '2024-06-01 00:01:20+00', '2024-05-01 00:00:00+00', 'b', 169, NULL),
	(25, '2024-06-01 00:02:09+00', '2024-05-02 00:25:00+00', 'b', 31, NULL),
	(26, '2024-06-01 00:02:10+00', '2024-05-03 00:50:00+00', NULL, 38, NULL),
	(27, '2024-06-01 00:02:11+00', '2024-05-01 01:15:00+00', 'a', 45, NULL),
	(28, '2024-06-01 00:02:12+00', '2024-05-02 00:00:00+00', 'b', 52, NULL),
	(29, '2024-06-01 00:02:13+00', '2024-05-03 00:25:00+00', 'a', 59, NULL),
	(30, '2024-06-01 00:02:14+00', '2024-05-01 00:50:00+00', 'b', 66, NULL),
	(31, '2024-06-01 00:02:15+00', '2024-05-02 01:15:00+00', NULL, 73, NULL),
	(32, '2024-06-01 00:02:16+00', '2024-05-03 00:00:00+00', 'a', 80, NULL),
	(33, '2024-06-01 00:02:17+00', '2024-05-01 00:25:00+00', 'b', 87, NULL),
	(34, '2024-06-01 00:02:18+00', '2024-05-02 00:50:00+00', 'a', 94, NULL),
	(35, '2024-06-01 00:02:19+00', '2024-05-03 01:15:00+00', 'b', 101, NULL),
	(36, '2024-06-01 00:02:20+00', '2024-05-01 00:00:00+00', NULL, 108, NULL),
	(37, '2024-06-01 00:02:21+00', '2024-05-02 00:25:00+00', 'a', 115, NULL),
	(38, '2024-06-01 00:02:22+00', '2024-05-03 00:50:00+00', 'b', 122, NULL),
	(39, '2024-06-01 00:02:23+00', '2024-05-01 01:15:00+00', 'a', 129, NULL),
	(40, '2024-06-01 00:02:24+00', '2024-05-02 00:00:00+00', 'b', 136, NULL),
	(41, '2024-06-01 00:02:25+00', '2024-05-03 00:25:00+00', NULL, 143, NULL),
	(42, '2024-06-01 00:02:26+00', '2024-05-01 00:50:00+00', 'a', 150, NULL),
	(43, '2024-06-01 00:02:27+00', '2024-05-02 01:15:00+00', 'b', 157, NULL),
	(44, '2024-06-01 00:02:28+00', '2024-05-03 00:00:00+00', 'a', 164, NULL),
	(45, '2024-06-01 00:02:29+00', '2024-05-01 00:25:00+00', 'b', 171, NULL),
	(46, '2024-06-01 00:02:30+00', '2024-05-02 00:50:00+00', NULL, 178, NULL),
	(47, '2024-06-01 00:02:31+00', '2024-05-03 01:15:00+00', 'a', 185, NULL),
	(48, '2024-06-01 00:02:32+00', '2024-05-01 00:00:00+00', 'b', 192, NULL);
INSERT INTO metrics.visits VALUES
	('a', '2024-05-01 00:00:00+00', 12, 1152),
	('a', '2024-05-02 00:00:00+00', 8, 740),
	('b', '2024-05-02 00:00:00+00', 16, 1312),
	('b', '2024-05-03 00:00:00+00', 8, 796),
	(NULL, '2024-05-01 00:00:00+00', 4, 384),
	(NULL, '2024-05-03 00:00:00+00', 8, 628),
	('a', '2024-05-03 00:00:00+00', 16, 1760),
	('b', '2024-05-01 00:00:00+00', 16, 1872),
	(NULL, '2024-05-02 00:00:00+00', 8, 908);
INSERT INTO millrace.audit OVERRIDING SYSTEM VALUE VALUES
	(1, 'kept', '2026-12-30 07:46:03.572018+00', 'project file on vm:11459', 'add_pipeline', 'appended', NULL, NULL),
	(2, 'kept', '2026-12-30 07:46:03.573094+00', 'project file on vm:11459', 'add_pipeline', 'exported', NULL, NULL),
	(3, 'kept', '2026-12-30 07:46:03.57545+00', 'project file on vm:11459', 'add_pipeline', 'resetting', NULL, NULL),
	(4, 'kept', '2026-12-30 07:46:03.578487+00', 'project file on vm:11459', 'add_pipeline', 'overwritten', NULL, NULL),
	(5, 'kept', '2026-12-30 07:46:03.580893+00', 'project file on vm:11459', 'add_pipeline', 'refreshed', NULL, NULL),
	(6, 'kept', '2026-12-30 07:46:03.581812+00', 'project file on vm:11459', 'add_pipeline', 'full', NULL, NULL),
	(7, 'kept', '2026-12-30 07:46:03.582928+00', 'project file on vm:11459', 'add_pipeline', 'captured', NULL, NULL),
	(8, 'kept', '2026-12-30 07:46:03.584647+00', 'project file on vm:11459', 'add_pipeline', 'chained', NULL, NULL),
	(9, 'kept', '2026-12-30 07:46:03.586565+00', 'project file on vm:11459', 'add_pipeline', 'sharded', NULL, NULL),
	(10, 'kept', '2026-12-30 07:46:03.586943+00', 'project file on vm:11459', 'add_pipeline', 'collected', NULL, NULL);
INSERT INTO millrace.checkpoints OVERRIDING SYSTEM VALUE VALUES
	(9, 5, '', NULL, NULL, 48, 38, 4, '{"lookup `rules`": "6a189ccda66f2dc8", "the output''s columns": "b0122541a8e8edb4", "plugin `ignore-rules`": "391552c099c101b1", "the source''s definition": "7ee35c1c2d8e19d3", "the settings of `ignore-rules`": "dc144b1035c5a672"}', '{}', '2026-12-30 07:46:08.677196+00', false),
	(7, 5, '', NULL, 'a', 48, 38, 4, '{"lookup `rules`": "6a189ccda66f2dc8", "the output''s columns": "b0122541a8e8edb4", "plugin `ignore-rules`": "391552c099c101b1", "the source''s definition": "7ee35c1c2d8e19d3", "the settings of `ignore-rules`": "dc144b1035c5a672"}', '{}', '2026-12-30 07:46:08.677196+00', false),
	(8, 5, '', NULL, 'b', 48, 38, 4, '{"lookup `rules`": "6a189ccda66f2dc8", "the output''s columns": "b0122541a8e8edb4", "plugin `ignore-rules`": "391552c099c101b1", "the source''s definition": "7ee35c1c2d8e19d3", "the settings of `ignore-rules`": "dc144b1035c5a672"}', '{}', '2026-12-30 07:46:08.677196+00', false),
	(13, 11, '', NULL, NULL, 1717200128000000, 1717200128000000, 4, '{"plugin `rollup`": "391552c099c101b1", "the output''s columns": "ebb99078832811fc", "the source''s definition": "475c95c046d182bd", "the settings of `rollup`": "36acec6f657d7619"}', '{}', '2026-12-30 07:46:08.191389+00', true),
	(11, 8, '', NULL, NULL, 1717200104000000, 1717200104000000, 4, '{"the output''s columns": "bb8034c4fb1321a9", "the source''s definition": "475c95c046d182bd"}', '{}', '2026-12-30 07:46:08.380558+00', false),
	(12, 9, '', NULL, NULL, 1717200104000000, 1717200104000000, 4, '{"plugin `rollup`": "391552c099c101b1", "the output''s columns": "ebb99078832811fc", "the source''s definition": "475c95c046d182bd", "the settings of `rollup`": "36acec6f657d7619"}', '{}', '2026-12-30 07:46:08.385222+00', false),
	(6, 3, '', NULL, NULL, 48, 38, 4, '{"lookup `rules`": "6a189ccda66f2dc8", "plugin `rollup`": "391552c099c101b1", "the output''s columns": "2313bd5301f4d21e", "plugin `ignore-rules`": "391552c099c101b1", "the source''s definition": "7ee35c1c2d8e19d3", "the settings of `rollup`": "d7917914c1d71d2e", "the settings of `ignore-rules`": "dc144b1035c5a672"}', '{}', '2026-12-30 07:46:08.674324+00', false),
	(4, 3, '', NULL, 'a', 48, 38, 4, '{"lookup `rules`": "6a189ccda66f2dc8", "plugin `rollup`": "391552c099c101b1", "the output''s columns": "2313bd5301f4d21e", "plugin `ignore-rules`": "391552c099c101b1", "the source''s definition": "7ee35c1c2d8e19d3", "the settings of `rollup`": "d7917914c1d71d2e", "the settings of `ignore-rules`": "dc144b1035c5a672"}', '{}', '2026-12-30 07:46:08.674324+00', false),
	(10, 7, '', NULL, NULL, 44, 44, 3, '{"the output''s columns": "fcbce8cd23e5191c", "the source''s definition": "475c95c046d182bd"}', '{}', '2026-12-30 07:46:10.393117+00', false),
	(3, 1, '', NULL, NULL, 1717200128000000, 1717200128000000, 4, '{"the output''s columns": "51d31b80dd5f728a", "the source''s definition": "fba2463c40769bb4"}', '{}', '2026-12-30 07:46:08.133825+00', false),
	(1, 1, '', NULL, 'a', 1717200128000000, 1717200128000000, 4, '{"the output''s columns": "51d31b80dd5f728a", "the source''s definition": "fba2463c40769bb4"}', '{}', '2026-12-30 07:46:08.133825+00', false),
	(2, 1, '', NULL, 'b', 1717200128000000, 1717200128000000, 4, '{"the output''s columns": "51d31b80dd5f728a", "the source''s definition": "fba2463c40769bb4"}', '{}', '2026-12-30 07:46:08.133825+00', false),
	(23, 13, '', NULL, NULL, NULL, NULL, 2, '{"the output''s columns": "cadd727d04270143", "the source''s definition": "475c95c046d182bd"}', '{}', '2026-12-30 07:46:08.756813+00', true),
	(19, 18, '', NULL, NULL, 33708472, NULL, 3, '{"plugin `rollup`": "391552c099c101b1", "the output''s columns": "ebb99078832811fc", "the source''s definition": "475c95c046d182bd", "the settings of `rollup`": "36acec6f657d7619"}', '{}', '2026-12-30 07:46:09.924157+00', false),
	(18, 16, '', NULL, NULL, 33708472, NULL, 5, '{"the output''s columns": "cadd727d04270143", "the source''s definition": "475c95c046d182bd"}', '{}', '2026-12-30 07:46:09.924157+00', false),
	(20, 15, '', NULL, NULL, 33708472, NULL, 6, '{"the output''s columns": "cadd727d04270143", "the source''s definition": "475c95c046d182bd"}', '{}', '2026-12-30 07:46:09.924157+00', false),
	(27, 9, '', 9, NULL, 1717200096000000, 1717200096000000, 2, '{"plugin `rollup`": "391552c099c101b1", "the output''s columns": "ebb99078832811fc", "the source''s definition": "475c95c046d182bd", "the settings of `rollup`": "36acec6f657d7619"}', '{}', '2026-12-30 07:46:11.051408+00', false),
	(24, 20, '', NULL, NULL, NULL, NULL, 2, '{"the output''s columns": "f818127962b6666a", "the source''s definition": "475c95c046d182bd"}', '{}', '2026-12-30 07:46:09.24639+00', true),
	(21, 24, '', NULL, NULL, 4, 4, 1, '{"plugin `rollup`": "391552c099c101b1", "how files are read": "50a06a8dc63f5d3a", "the output''s columns": "ebb99078832811fc", "the source''s definition": "475c95c046d182bd", "the settings of `rollup`": "36acec6f657d7619"}', '{}', '2026-12-30 07:46:06.085977+00', false),
	(26, 8, '', 9, NULL, 1717200096000000, 1717200096000000, 2, '{"the output''s columns": "bb8034c4fb1321a9", "the source''s definition": "475c95c046d182bd"}', '{}', '2026-12-30 07:46:11.051831+00', false),
	(5, 3, '', NULL, 'b', 48, 38, 4, '{"lookup `rules`": "6a189ccda66f2dc8", "plugin `rollup`": "391552c099c101b1", "the output''s columns": "2313bd5301f4d21e", "plugin `ignore-rules`": "391552c099c101b1", "the source''s definition": "7ee35c1c2d8e19d3", "the settings of `rollup`": "d7917914c1d71d2e", "the settings of `ignore-rules`": "dc144b1035c5a672"}', '{}', '2026-12-30 07:46:08.674324+00', false),
	(16, 22, 'DATABASE_URL', NULL, NULL, 48, 48, 4, '{"plugin `rollup`": "391552c099c101b1", "the output''s columns": "ebb99078832811fc", "the source''s definition": "475c95c046d182bd", "the settings of `rollup`": "36acec6f657d7619"}', '{}', '2026-12-30 07:46:09.583517+00', false),
	(17, 22, 'second', NULL, NULL, 49, 49, 4, '{"plugin `rollup`": "391552c099c101b1", "the output''s columns": "ebb99078832811fc", "the source''s definition": "475c95c046d182bd", "the settings of `rollup`": "36acec6f657d7619"}', '{}', '2026-12-30 07:46:09.766608+00', false);
INSERT INTO millrace.counted VALUES
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-01 01:15:00+00', '["first 105/15"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-02 00:00:00+00', '["first 112/16"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-03 00:25:00+00', '["first 119/17"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-01 00:50:00+00', '["first 126/18"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-02 01:15:00+00', '["first 133/19"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-03 00:50:00+00', '["first 14/2"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-03 00:00:00+00', '["first 140/20"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-01 01:15:00+00', '["first 21/3"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-02 00:00:00+00', '["first 28/4"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-03 00:25:00+00', '["first 35/5"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-01 00:50:00+00', '["first 42/6"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-02 01:15:00+00', '["first 49/7"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-03 00:00:00+00', '["first 56/8"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-01 00:25:00+00', '["first 63/9"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-02 00:25:00+00', '["first 7/1"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-02 00:50:00+00', '["first 70/10"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-03 01:15:00+00', '["first 77/11"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-01 00:00:00+00', '["first 84/12"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-02 00:25:00+00', '["first 91/13"]'),
	(22, 0, 16, '2026-12-30 07:46:05.644648+00', '2024-05-03 00:50:00+00', '["first 98/14"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-01 01:15:00+00', '["second 105/15"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-02 00:00:00+00', '["second 112/16"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-03 00:25:00+00', '["second 119/17"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-01 00:50:00+00', '["second 126/18"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-02 01:15:00+00', '["second 133/19"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-03 00:50:00+00', '["second 14/2"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-03 00:00:00+00', '["second 140/20"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-01 01:15:00+00', '["second 21/3"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-02 00:00:00+00', '["second 28/4"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-03 00:25:00+00', '["second 35/5"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-01 00:50:00+00', '["second 42/6"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-02 01:15:00+00', '["second 49/7"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-03 00:00:00+00', '["second 56/8"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-01 00:25:00+00', '["second 63/9"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-02 00:25:00+00', '["second 7/1"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-02 00:50:00+00', '["second 70/10"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-03 01:15:00+00', '["second 77/11"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-01 00:00:00+00', '["second 84/12"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-02 00:25:00+00', '["second 91/13"]'),
	(22, 0, 17, '2026-12-30 07:46:05.66148+00', '2024-05-03 00:50:00+00', '["second 98/14"]'),
	(22, 0, 16, '2026-12-30 07:46:05.742974+00', '2024-05-01 00:25:00+00', '["first 147/21"]'),
	(22, 0, 16, '2026-12-30 07:46:05.742974+00', '2024-05-02 00:50:00+00', '["first 154/22"]'),
	(22, 0, 16, '2026-12-30 07:46:05.742974+00', '2024-05-03 01:15:00+00', '["first 161/23"]'),
	(22, 0, 16, '2026-12-30 07:46:05.742974+00', '2024-05-01 00:00:00+00', '["first 168/24"]'),
	(22, 0, 17, '2026-12-30 07:46:05.828345+00', '2024-05-01 00:25:00+00', '["second 147/21"]'),
	(22, 0, 17, '2026-12-30 07:46:05.828345+00', '2024-05-02 00:50:00+00', '["second 154/22"]'),
	(22, 0, 17, '2026-12-30 07:46:05.828345+00', '2024-05-03 01:15:00+00', '["second 161/23"]'),
	(22, 0, 17, '2026-12-30 07:46:05.828345+00', '2024-05-01 00:00:00+00', '["second 168/24"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-03 01:15:00+00', '["first 101/11"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-01 00:00:00+00', '["first 108/12"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-02 00:25:00+00', '["first 115/13"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-03 00:50:00+00', '["first 122/14"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-01 01:15:00+00', '["first 129/15"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-02 00:00:00+00', '["first 136/16"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-03 00:25:00+00', '["first 143/17"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-01 00:50:00+00', '["first 150/18"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-02 01:15:00+00', '["first 157/19"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-03 00:00:00+00', '["first 164/20"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-02 00:25:00+00', '["first 31/1"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-03 00:50:00+00', '["first 38/2"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-01 01:15:00+00', '["first 45/3"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-02 00:00:00+00', '["first 52/4"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-03 00:25:00+00', '["first 59/5"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-01 00:50:00+00', '["first 66/6"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-02 01:15:00+00', '["first 73/7"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-03 00:00:00+00', '["first 80/8"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-01 00:25:00+00', '["first 87/9"]'),
	(22, 0, 16, '2026-12-30 07:46:09.298725+00', '2024-05-02 00:50:00+00', '["first 94/10"]'),
	(22, 0, 16, '2026-12-30 07:46:09.583517+00', '2024-05-01 00:25:00+00', '["first 171/21"]'),
	(22, 0, 16, '2026-12-30 07:46:09.583517+00', '2024-05-02 00:50:00+00', '["first 178/22"]'),
	(22, 0, 16, '2026-12-30 07:46:09.583517+00', '2024-05-03 01:15:00+00', '["first 185/23"]'),
	(22, 0, 16, '2026-12-30 07:46:09.583517+00', '2024-05-01 00:00:00+00', '["first 192/24"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-03 01:15:00+00', '["second 101/11"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-01 00:00:00+00', '["second 108/12"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-02 00:25:00+00', '["second 115/13"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-03 00:50:00+00', '["second 122/14"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-01 01:15:00+00', '["second 129/15"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-02 00:00:00+00', '["second 136/16"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-03 00:25:00+00', '["second 143/17"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-01 00:50:00+00', '["second 150/18"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-02 01:15:00+00', '["second 157/19"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-03 00:00:00+00', '["second 164/20"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-02 00:25:00+00', '["second 31/1"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-03 00:50:00+00', '["second 38/2"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-01 01:15:00+00', '["second 45/3"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-02 00:00:00+00', '["second 52/4"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-03 00:25:00+00', '["second 59/5"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-01 00:50:00+00', '["second 66/6"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-02 01:15:00+00', '["second 73/7"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-03 00:00:00+00', '["second 80/8"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-01 00:25:00+00', '["second 87/9"]'),
	(22, 0, 17, '2026-12-30 07:46:09.624964+00', '2024-05-02 00:50:00+00', '["second 94/10"]'),
	(22, 0, 17, '2026-12-30 07:46:09.766608+00', '2024-05-01 00:25:00+00', '["second 171/21"]'),
	(22, 0, 17, '2026-12-30 07:46:09.766608+00', '2024-05-02 00:50:00+00', '["second 178/22"]'),
	(22, 0, 17, '2026-12-30 07:46:09.766608+00', '2024-05-03 01:15:00+00', '["second 185/23"]'),
	(22, 0, 17, '2026-12-30 07:46:09.766608+00', '2024-05-01 00:00:00+00', '["second 192/24"]');
INSERT INTO millrace.export_files VALUES
	(8, 'millrace-20261230T074604409073Z-796-00000.jsonl', NULL, 'published', 20, NULL, NULL, '2026-12-30 07:46:04.409073+00'),
	(7, 'day=2024-05-01/millrace-20261230T074604265595Z-786-00000.jsonl', NULL, 'published', 6, NULL, '2024-05-01 00:00:00+00', '2026-12-30 07:46:04.265595+00'),
	(7, 'day=2024-05-02/millrace-20261230T074604265595Z-786-00001.jsonl', NULL, 'published', 7, NULL, '2024-05-02 00:00:00+00', '2026-12-30 07:46:04.265595+00'),
	(7, 'day=2024-05-03/millrace-20261230T074604265595Z-786-00002.jsonl', NULL, 'published', 7, NULL, '2024-05-03 00:00:00+00', '2026-12-30 07:46:04.265595+00'),
	(8, 'millrace-20261230T074604689789Z-804-00000.jsonl', NULL, 'published', 4, NULL, NULL, '2026-12-30 07:46:04.689789+00'),
	(7, 'day=2024-05-03/millrace-20261230T074604782518Z-809-00002.jsonl', NULL, 'published', 1, NULL, '2024-05-03 01:15:00+00', '2026-12-30 07:46:04.782518+00'),
	(7, 'day=2024-05-02/millrace-20261230T074604782518Z-809-00001.jsonl', NULL, 'published', 1, NULL, '2024-05-02 00:50:00+00', '2026-12-30 07:46:04.782518+00'),
	(7, 'day=2024-05-01/millrace-20261230T074604782518Z-809-00000.jsonl', NULL, 'published', 2, NULL, '2024-05-01 00:00:00+00', '2026-12-30 07:46:04.782518+00'),
	(15, 'millrace-20261230T074606012422Z-878-00000.jsonl', NULL, 'published', 24, NULL, '2024-05-01 00:00:00+00', '2026-12-30 07:46:06.012422+00'),
	(8, 'millrace-20261230T074608130071Z-925-00000.jsonl', NULL, 'published', 20, NULL, NULL, '2026-12-30 07:46:08.130071+00'),
	(8, 'millrace-20261230T074608393986Z-940-00000.jsonl', NULL, 'published', 4, NULL, NULL, '2026-12-30 07:46:08.393986+00'),
	(15, 'millrace-20261230T074609212143Z-967-00000.jsonl', NULL, 'published', 20, NULL, '2024-05-01 00:00:00+00', '2026-12-30 07:46:09.212143+00'),
	(15, 'millrace-20261230T074609541703Z-982-00000.jsonl', NULL, 'published', 7, NULL, '2024-05-01 00:00:00+00', '2026-12-30 07:46:09.541703+00'),
	(7, 'day=2024-05-02/millrace-20261230T074610396218Z-1009-00001.jsonl', NULL, 'staged', 7, NULL, '2024-05-02 00:00:00+00', '2026-12-30 07:46:10.396218+00'),
	(7, 'day=2024-05-03/millrace-20261230T074610396218Z-1009-00002.jsonl', NULL, 'staged', 7, NULL, '2024-05-03 00:00:00+00', '2026-12-30 07:46:10.396218+00'),
	(7, 'day=2024-05-01/millrace-20261230T074610396218Z-1009-00000.jsonl', NULL, 'staged', 6, NULL, '2024-05-01 00:00:00+00', '2026-12-30 07:46:10.396218+00'),
	(8, 'millrace-20261230T074610985313Z-1016-00000.jsonl', 9, 'staged', 20, NULL, NULL, '2026-12-30 07:46:10.985313+00'),
	(8, 'millrace-20261230T074611066316Z-1018-00000.jsonl', 9, 'staged', 20, NULL, NULL, '2026-12-30 07:46:11.066316+00');
INSERT INTO millrace.files OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 'north', 'north_20240501.csv', 62, '62 1798616761918974758', '2d780e71efb5e35417d1503cbc6a38455227e33196227634ebc3292126b48d34', 'done', NULL, 1, 0, 2, 'done/north_20240501.csv', true, false, '2026-12-30 07:46:05.6699+00'),
	(2, 1, 'south', 'south_20240501.csv', 62, '62 1798616761918974758', 'bd5e827483c8443b7a8cc2ae7f69a801a88eb86400b93c1f06475da018f6fbd9', 'done', NULL, 1, 2, 2, 'done/south_20240501.csv', true, false, '2026-12-30 07:46:05.6699+00');
INSERT INTO millrace.inboxes OVERRIDING SYSTEM VALUE VALUES
	(1, 'kept', 'collected', '[{"name":"at","type":"timestamptz","inferred":true},{"name":"team","type":"text","inferred":true},{"name":"ms","type":"int64","inferred":true}]', 4, '{6f5bfca0a22055ae}', '2026-12-30 07:46:06.160064+00');
INSERT INTO millrace.intervals VALUES
	('kept', 'collected', '2024-05-01 00:00:00+00', 'closed', '{north,south}', '{}', 4, 0, '2026-12-30 07:46:05.552563+00', '2026-12-30 07:46:06.160003+00'),
	('kept', 'collected', '2024-05-02 00:00:00+00', 'open', '{north}', '{south}', 0, 0, '2026-12-30 07:46:09.143835+00', NULL);
INSERT INTO millrace.last_runs VALUES
	('kept', 'overwritten', 13, 'incremental', 'cli', 'complete', '2026-12-30 07:46:07.620764+00', '2026-12-30 07:46:08.268385+00', 30, NULL, '2026-12-30 07:46:08.268385+00', '2026-12-30 07:46:07.620764+00'),
	('kept', 'refreshed', 15, 'incremental', 'cli', 'complete', '2026-12-30 07:46:07.634207+00', '2026-12-30 07:46:08.37796+00', 48, NULL, '2026-12-30 07:46:08.37796+00', '2026-12-30 07:46:07.634207+00'),
	('kept', 'resetting', 12, 'incremental', 'cli', 'complete', '2026-12-30 07:46:07.619483+00', '2026-12-30 07:46:08.768438+00', 24, NULL, '2026-12-30 07:46:08.768438+00', '2026-12-30 07:46:07.619483+00'),
	('kept', 'full', 16, 'incremental', 'cli', 'complete', '2026-12-30 07:46:08.352232+00', '2026-12-30 07:46:08.889088+00', 47, NULL, '2026-12-30 07:46:08.889088+00', '2026-12-30 07:46:08.352232+00'),
	('kept', 'appended', 14, 'incremental', 'cli', 'complete', '2026-12-30 07:46:07.62489+00', '2026-12-30 07:46:08.925807+00', 23, NULL, '2026-12-30 07:46:08.925807+00', '2026-12-30 07:46:07.62489+00'),
	('kept', 'chained', 18, 'incremental', 'cli', 'complete', '2026-12-30 07:46:08.90417+00', '2026-12-30 07:46:09.443237+00', 9, NULL, '2026-12-30 07:46:09.443237+00', '2026-12-30 07:46:08.90417+00'),
	('kept', 'collected', 21, 'incremental', 'cli', 'complete', '2026-12-30 07:46:09.024934+00', '2026-12-30 07:46:09.511212+00', 0, NULL, '2026-12-30 07:46:09.511212+00', '2026-12-30 07:46:09.024934+00'),
	('kept', 'sharded', 19, 'incremental', 'cli', 'complete', '2026-12-30 07:46:08.9425+00', '2026-12-30 07:46:09.858136+00', 25, NULL, '2026-12-30 07:46:09.669144+00', '2026-12-30 07:46:08.9425+00'),
	('kept', 'captured', 17, 'incremental', 'cli', 'complete', '2026-12-30 07:46:08.409603+00', '2026-12-30 07:46:09.961361+00', 73, NULL, '2026-12-30 07:46:09.961361+00', '2026-12-30 07:46:08.409603+00'),
	('kept', 'exported', 22, 'incremental', 'cli', 'error', '2026-12-30 07:46:10.283986+00', '2026-12-30 07:46:10.65438+00', 0, 'the process that ran it was killed or lost its connection; what it had committed stands', '2026-12-30 07:46:05.109441+00', '2026-12-30 07:46:03.675092+00');
INSERT INTO millrace.ledger VALUES
	(4, 'waiting', '["15"]', 15, '2024-05-01 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-01 02:15:00+00', NULL, NULL, '2026-12-30 07:46:04.241323+00'),
	(4, 'waiting', '["3"]', 3, '2024-05-01 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-01 02:15:00+00', NULL, NULL, '2026-12-30 07:46:04.241323+00'),
	(5, 'waiting', '["11"]', 11, '2024-05-03 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-03 02:15:00+00', NULL, NULL, '2026-12-30 07:46:04.241323+00'),
	(5, 'waiting', '["19"]', 19, '2024-05-02 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-02 02:15:00+00', NULL, NULL, '2026-12-30 07:46:04.241323+00'),
	(6, 'waiting', '["7"]', 7, '2024-05-02 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-02 02:15:00+00', NULL, NULL, '2026-12-30 07:46:04.241323+00'),
	(7, 'waiting', '["15"]', 15, '2024-05-01 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-01 02:15:00+00', NULL, NULL, '2026-12-30 07:46:04.243256+00'),
	(7, 'waiting', '["3"]', 3, '2024-05-01 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-01 02:15:00+00', NULL, NULL, '2026-12-30 07:46:04.243256+00'),
	(8, 'set_aside', '["9"]', 9, '2024-05-01 00:25:00+00', NULL, NULL, NULL, 'output `small`: column `ms`: the int32 value does not fit the column''s type, int16', '{"id": 9, "at": "2024-05-01T00:25:00Z", "team": "b", "path": "/", "ms": 40000, "plan": "free"}', '2026-12-30 07:46:04.243256+00'),
	(8, 'waiting', '["11"]', 11, '2024-05-03 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-03 02:15:00+00', NULL, NULL, '2026-12-30 07:46:04.243256+00'),
	(8, 'waiting', '["19"]', 19, '2024-05-02 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-02 02:15:00+00', NULL, NULL, '2026-12-30 07:46:04.243256+00'),
	(9, 'waiting', '["7"]', 7, '2024-05-02 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-02 02:15:00+00', NULL, NULL, '2026-12-30 07:46:04.243256+00'),
	(7, 'waiting', '["23"]', 23, '2024-05-03 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-03 02:15:00+00', NULL, NULL, '2026-12-30 07:46:04.516127+00'),
	(4, 'waiting', '["23"]', 23, '2024-05-03 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-03 02:15:00+00', NULL, NULL, '2026-12-30 07:46:04.489929+00'),
	(7, 'seen', '["39"]@39', 39, '2024-05-01 01:15:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.301484+00'),
	(7, 'seen', '["42"]@42', 42, '2024-05-01 00:50:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.301484+00'),
	(7, 'seen', '["44"]@44', 44, '2024-05-03 00:00:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.301484+00'),
	(7, 'waiting', '["27"]', 27, '2024-05-01 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-01 02:15:00+00', NULL, NULL, '2026-12-30 07:46:08.301484+00'),
	(7, 'waiting', '["39"]', 39, '2024-05-01 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-01 02:15:00+00', NULL, NULL, '2026-12-30 07:46:08.301484+00'),
	(8, 'seen', '["40"]@40', 40, '2024-05-02 00:00:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.301484+00'),
	(8, 'seen', '["43"]@43', 43, '2024-05-02 01:15:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.301484+00'),
	(8, 'set_aside', '["33"]', 33, '2024-05-01 00:25:00+00', NULL, NULL, NULL, 'output `small`: column `ms`: the int32 value does not fit the column''s type, int16', '{"id": 33, "at": "2024-05-01T00:25:00Z", "team": "b", "path": "/", "ms": 40000, "plan": "free"}', '2026-12-30 07:46:08.301484+00'),
	(8, 'waiting', '["35"]', 35, '2024-05-03 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-03 02:15:00+00', NULL, NULL, '2026-12-30 07:46:08.301484+00'),
	(8, 'waiting', '["43"]', 43, '2024-05-02 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-02 02:15:00+00', NULL, NULL, '2026-12-30 07:46:08.301484+00'),
	(9, 'seen', '["41"]@41', 41, '2024-05-03 00:25:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.301484+00'),
	(9, 'waiting', '["31"]', 31, '2024-05-02 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-02 02:15:00+00', NULL, NULL, '2026-12-30 07:46:08.301484+00'),
	(4, 'seen', '["39"]@39', 39, '2024-05-01 01:15:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.304689+00'),
	(4, 'seen', '["42"]@42', 42, '2024-05-01 00:50:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.304689+00'),
	(4, 'seen', '["44"]@44', 44, '2024-05-03 00:00:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.304689+00'),
	(4, 'waiting', '["27"]', 27, '2024-05-01 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-01 02:15:00+00', NULL, NULL, '2026-12-30 07:46:08.304689+00'),
	(4, 'waiting', '["39"]', 39, '2024-05-01 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-01 02:15:00+00', NULL, NULL, '2026-12-30 07:46:08.304689+00'),
	(5, 'seen', '["40"]@40', 40, '2024-05-02 00:00:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.304689+00'),
	(5, 'seen', '["43"]@43', 43, '2024-05-02 01:15:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.304689+00'),
	(5, 'waiting', '["35"]', 35, '2024-05-03 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-03 02:15:00+00', NULL, NULL, '2026-12-30 07:46:08.304689+00'),
	(5, 'waiting', '["43"]', 43, '2024-05-02 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-02 02:15:00+00', NULL, NULL, '2026-12-30 07:46:08.304689+00'),
	(6, 'seen', '["41"]@41', 41, '2024-05-03 00:25:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.304689+00'),
	(6, 'waiting', '["31"]', 31, '2024-05-02 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-02 02:15:00+00', NULL, NULL, '2026-12-30 07:46:08.304689+00'),
	(7, 'seen', '["47"]@47', 47, '2024-05-03 01:15:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.677196+00'),
	(7, 'waiting', '["47"]', 47, '2024-05-03 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-03 02:15:00+00', NULL, NULL, '2026-12-30 07:46:08.677196+00'),
	(8, 'seen', '["48"]@48', 48, '2024-05-01 00:00:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.677196+00'),
	(9, 'seen', '["46"]@46', 46, '2024-05-02 00:50:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.677196+00'),
	(4, 'seen', '["47"]@47', 47, '2024-05-03 01:15:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.674324+00'),
	(4, 'waiting', '["47"]', 47, '2024-05-03 01:15:00+00', 'public.customers (id)', '["3"]', '2024-05-03 02:15:00+00', NULL, NULL, '2026-12-30 07:46:08.674324+00'),
	(5, 'seen', '["48"]@48', 48, '2024-05-01 00:00:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.674324+00'),
	(6, 'seen', '["46"]@46', 46, '2024-05-02 00:50:00+00', NULL, NULL, NULL, NULL, NULL, '2026-12-30 07:46:08.674324+00');
INSERT INTO millrace.loads OVERRIDING SYSTEM VALUE VALUES
	(1, 1, '2024-05-01 00:00:00+00', 0, 4, true, '[[null, "2024-05-02T10:00:00+00:00"]]', '2026-12-30 07:46:06.160003+00');
INSERT INTO millrace.migrations VALUES
	(1, '2026-12-30 07:46:03.118532+00', '0.1.0'),
	(2, '2026-12-30 07:46:03.118532+00', '0.1.0'),
	(3, '2026-12-30 07:46:03.118532+00', '0.1.0'),
	(4, '2026-12-30 07:46:03.118532+00', '0.1.0'),
	(5, '2026-12-30 07:46:03.118532+00', '0.1.0'),
	(6, '2026-12-30 07:46:03.118532+00', '0.1.0'),
	(7, '2026-12-30 07:46:03.118532+00', '0.1.0'),
	(8, '2026-12-30 07:46:03.118532+00', '0.1.0'),
	(9, '2026-12-30 07:46:03.118532+00', '0.1.0'),
	(10, '2026-12-30 07:46:03.118532+00', '0.1.0');
INSERT INTO millrace.outputs OVERRIDING SYSTEM VALUE VALUES
	(1, 'kept', 'overwritten', 'rows', 'metrics.overwritten', true, 'table `public.orders`, cursor `stamp`, tenant `team`', '', NULL, DEFAULT, 1798616763998646),
	(3, 'kept', 'appended', 'hourly', 'metrics.hourly', true, 'table `public.requests`, cursor `id`, tenant `team`', 'rollup-1', NULL, DEFAULT, 1798616764025625),
	(5, 'kept', 'appended', 'small', 'public.small', false, 'table `public.requests`, cursor `id`, tenant `team`', '', NULL, DEFAULT, 1798616764060904),
	(7, 'kept', 'exported', 'rows', 'folder lake/requests', true, 'table `public.requests`, cursor `id`', 'jsonl files in folders by [day(at) in UTC as day]', NULL, DEFAULT, 1798616764076507),
	(8, 'kept', 'resetting', 'rows', 'folder lake/clicks', true, 'table `public.clicks`, cursor `stamp`', 'jsonl files in folders by []', NULL, DEFAULT, 1798616764122006),
	(9, 'kept', 'resetting', 'daily', 'metrics.clicks', true, 'table `public.clicks`, cursor `stamp`', '', NULL, DEFAULT, 1798616764234949),
	(13, 'kept', 'full', 'rows', 'metrics.tickets', true, 'table `public.tickets`, no cursor', '', NULL, DEFAULT, 1798616765114528),
	(15, 'kept', 'captured', 'versions', 'folder lake/tickets', true, 'table `public.tickets`, no cursor', 'jsonl files with `_deleted` in folders by []', NULL, DEFAULT, 1798616765192005),
	(16, 'kept', 'captured', 'rows', 'metrics.captured', true, 'table `public.tickets`, no cursor', '', NULL, DEFAULT, 1798616765298095),
	(20, 'kept', 'chained', 'teams', 'metrics.chained', true, 'table `metrics.refreshed`, no cursor', '', NULL, DEFAULT, 1798616765425789),
	(22, 'kept', 'sharded', 'daily', 'metrics.visits', true, 'table `public.visits`, cursor `id`, identity `visit` across shards', '', NULL, DEFAULT, 1798616765497102),
	(24, 'kept', 'collected', 'daily', 'metrics.calls', true, 'the files, cursor `_position`, identity `_position`', '', NULL, DEFAULT, 1798616766009186),
	(11, 'kept', 'refreshed', 'daily', 'metrics.refreshed', true, 'table `public.orders`, cursor `stamp`, tenant `team`', '', NULL, DEFAULT, 1798616764732711),
	(18, 'kept', 'captured', 'daily', 'metrics.captured_daily', true, 'table `public.tickets`, no cursor', '', NULL, DEFAULT, 1798616765328003);
INSERT INTO millrace.pipelines OVERRIDING SYSTEM VALUE VALUES
	('kept', 'appended', 1, '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"set_aside","source":{"database":null,"shards":[],"moves_within":null,"table":"requests","query":null,"files":null,"mode":"append","cursor":"id","trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":"team","where":null,"computed":{},"zone":null,"delay":"0s","window":10,"joins":[{"table":"customers","query":null,"on":{"customer_id":"id"},"columns":["plan"],"missing":"wait","wait":"1h","expired":"wait"}]},"steps":[{"plugin":"ignore-rules","version":null,"with":{"lookup":{"name":"rules","matches":{"path":"pattern"}}},"lookups":{"rules":{"query":"select pattern from rules","tenant":null,"database":null}},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"outputs":{"hourly":{"table":"metrics.hourly","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","plan","hour(at) as hour"],"columns":{"n":"count","total":"sum(ms)","durations":"distinct(ms)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false},"small":{"table":"small","files":null,"kafka":null,"from":null,"steps":[],"columns":["id","ms","team"],"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{"plans":{"query":"select id, plan from customers","tenant":null}},"rebuild_stale":false}', '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"set_aside","source":{"database":null,"shards":[],"moves_within":null,"table":"requests","query":null,"files":null,"mode":"append","cursor":"id","trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":"team","where":null,"computed":{},"zone":null,"delay":"0s","window":10,"joins":[{"table":"customers","query":null,"on":{"customer_id":"id"},"columns":["plan"],"missing":"wait","wait":"1h","expired":"wait"}]},"steps":[{"plugin":"ignore-rules","version":null,"with":{"lookup":{"name":"rules","matches":{"path":"pattern"}}},"lookups":{"rules":{"query":"select pattern from rules","tenant":null,"database":null}},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"outputs":{"hourly":{"table":"metrics.hourly","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","plan","hour(at) as hour"],"columns":{"n":"count","total":"sum(ms)","durations":"distinct(ms)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false},"small":{"table":"small","files":null,"kafka":null,"from":null,"steps":[],"columns":["id","ms","team"],"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{"plans":{"query":"select id, plan from customers","tenant":null}},"rebuild_stale":false}', false, false, '2026-12-30 07:46:03.452841+00', 'project file on vm:11459'),
	('kept', 'exported', 2, '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"requests","query":null,"files":null,"mode":"append","cursor":"id","trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"rows":{"table":null,"files":{"folder":"lake/requests","format":"jsonl","gzip":false,"partition_by":["day(at) as day"],"last_modified":true,"file_size":"256 MiB"},"kafka":null,"from":null,"steps":[],"columns":["id","at","ms"],"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"requests","query":null,"files":null,"mode":"append","cursor":"id","trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"rows":{"table":null,"files":{"folder":"lake/requests","format":"jsonl","gzip":false,"partition_by":["day(at) as day"],"last_modified":true,"file_size":"256 MiB"},"kafka":null,"from":null,"steps":[],"columns":["id","at","ms"],"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', false, false, '2026-12-30 07:46:03.452841+00', 'project file on vm:11459'),
	('kept', 'resetting', 3, '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"clicks","query":null,"files":null,"mode":"append","cursor":"stamp","trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"rows":{"table":null,"files":{"folder":"lake/clicks","format":"jsonl","gzip":false,"partition_by":[],"last_modified":true,"file_size":"256 MiB"},"kafka":null,"from":null,"steps":[],"columns":["id","ms"],"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false},"daily":{"table":"metrics.clicks","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","day(at) as day"],"columns":{"n":"count","total":"sum(ms)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"clicks","query":null,"files":null,"mode":"append","cursor":"stamp","trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"rows":{"table":null,"files":{"folder":"lake/clicks","format":"jsonl","gzip":false,"partition_by":[],"last_modified":true,"file_size":"256 MiB"},"kafka":null,"from":null,"steps":[],"columns":["id","ms"],"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false},"daily":{"table":"metrics.clicks","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","day(at) as day"],"columns":{"n":"count","total":"sum(ms)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', false, false, '2026-12-30 07:46:03.452841+00', 'project file on vm:11459'),
	('kept', 'overwritten', 4, '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"orders","query":null,"files":null,"mode":"updated","cursor":"stamp","trust_cursor":false,"null_cursor":"fail","identity":[],"time":null,"tenant":"team","where":"ms % 5 <> 0","computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"rows":{"table":"metrics.overwritten","files":null,"kafka":null,"from":null,"steps":[],"columns":["id","team","ms"],"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"orders","query":null,"files":null,"mode":"updated","cursor":"stamp","trust_cursor":false,"null_cursor":"fail","identity":[],"time":null,"tenant":"team","where":"ms % 5 <> 0","computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"rows":{"table":"metrics.overwritten","files":null,"kafka":null,"from":null,"steps":[],"columns":["id","team","ms"],"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', false, false, '2026-12-30 07:46:03.452841+00', 'project file on vm:11459'),
	('kept', 'refreshed', 5, '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"orders","query":null,"files":null,"mode":"updated","cursor":"stamp","trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":"team","where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"daily":{"table":"metrics.refreshed","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","day(at) as day"],"columns":{"n":"count","total":"sum(ms)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"orders","query":null,"files":null,"mode":"updated","cursor":"stamp","trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":"team","where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"daily":{"table":"metrics.refreshed","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","day(at) as day"],"columns":{"n":"count","total":"sum(ms)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', false, false, '2026-12-30 07:46:03.452841+00', 'project file on vm:11459'),
	('kept', 'full', 6, '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"tickets","query":null,"files":null,"mode":"full","cursor":null,"trust_cursor":false,"null_cursor":"fail","identity":[],"time":null,"tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"rows":{"table":"metrics.tickets","files":null,"kafka":null,"from":null,"steps":[],"columns":null,"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":"gone_at","adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"tickets","query":null,"files":null,"mode":"full","cursor":null,"trust_cursor":false,"null_cursor":"fail","identity":[],"time":null,"tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"rows":{"table":"metrics.tickets","files":null,"kafka":null,"from":null,"steps":[],"columns":null,"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":"gone_at","adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', false, false, '2026-12-30 07:46:03.452841+00', 'project file on vm:11459'),
	('kept', 'captured', 7, '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"tickets","query":null,"files":null,"mode":"changes","cursor":null,"trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"rows":{"table":"metrics.captured","files":null,"kafka":null,"from":null,"steps":[],"columns":null,"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":"gone_at","adopt":false},"daily":{"table":"metrics.captured_daily","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","day(at) as day"],"columns":{"n":"count","total":"sum(ms)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false},"versions":{"table":null,"files":{"folder":"lake/tickets","format":"jsonl","gzip":false,"partition_by":[],"last_modified":true,"file_size":"256 MiB"},"kafka":null,"from":null,"steps":[],"columns":null,"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"tickets","query":null,"files":null,"mode":"changes","cursor":null,"trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"rows":{"table":"metrics.captured","files":null,"kafka":null,"from":null,"steps":[],"columns":null,"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":"gone_at","adopt":false},"daily":{"table":"metrics.captured_daily","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","day(at) as day"],"columns":{"n":"count","total":"sum(ms)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false},"versions":{"table":null,"files":{"folder":"lake/tickets","format":"jsonl","gzip":false,"partition_by":[],"last_modified":true,"file_size":"256 MiB"},"kafka":null,"from":null,"steps":[],"columns":null,"key":["id"],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', false, false, '2026-12-30 07:46:03.452841+00', 'project file on vm:11459'),
	('kept', 'chained', 8, '{"enabled":true,"schedule":null,"after":["refreshed"],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"metrics.refreshed","query":null,"files":null,"mode":"full","cursor":null,"trust_cursor":false,"null_cursor":"fail","identity":[],"time":null,"tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"teams":{"table":"metrics.chained","files":null,"kafka":null,"from":null,"steps":[],"columns":["team","total"],"key":["team"],"blank_is_null":[],"merge":{"total":"sum"},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', '{"enabled":true,"schedule":null,"after":["refreshed"],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":"metrics.refreshed","query":null,"files":null,"mode":"full","cursor":null,"trust_cursor":false,"null_cursor":"fail","identity":[],"time":null,"tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"teams":{"table":"metrics.chained","files":null,"kafka":null,"from":null,"steps":[],"columns":["team","total"],"key":["team"],"blank_is_null":[],"merge":{"total":"sum"},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', false, false, '2026-12-30 07:46:03.452841+00', 'project file on vm:11459'),
	('kept', 'sharded', 9, '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":["${DATABASE_URL}",{"url":"${SHARD_URL}","name":"second","node":null,"retired":false}],"moves_within":null,"table":"visits","query":null,"files":null,"mode":"append","cursor":"id","trust_cursor":false,"null_cursor":"fail","identity":["visit"],"time":"at","tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"daily":{"table":"metrics.visits","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","day(at) as day"],"columns":{"n":"count","total":"sum(ms)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":["${DATABASE_URL}",{"url":"${SHARD_URL}","name":"second","node":null,"retired":false}],"moves_within":null,"table":"visits","query":null,"files":null,"mode":"append","cursor":"id","trust_cursor":false,"null_cursor":"fail","identity":["visit"],"time":"at","tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"daily":{"table":"metrics.visits","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","day(at) as day"],"columns":{"n":"count","total":"sum(ms)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', false, false, '2026-12-30 07:46:03.452841+00', 'project file on vm:11459'),
	('kept', 'collected', 10, '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":null,"query":null,"files":{"path":"inbox/{collector}_{interval}.csv","collectors":["north","south"],"timeout":"100years","distinct":false,"poll":"15s","settle":"0s","marker":null,"keep_done":null,"downloads":4,"overlap":true,"columns":{},"optional":[],"format":null,"nulls":[],"separator":null,"date_order":null,"decimal_mark":null,"max_size":null,"max_line":null},"mode":"append","cursor":null,"trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"daily":{"table":"metrics.calls","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","day(at) as day"],"columns":{"n":"count","total":"sum(ms)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', '{"enabled":true,"schedule":null,"after":[],"on_success":null,"timeout":null,"node":null,"on_error":"fail","source":{"database":null,"shards":[],"moves_within":null,"table":null,"query":null,"files":{"path":"inbox/{collector}_{interval}.csv","collectors":["north","south"],"timeout":"100years","distinct":false,"poll":"15s","settle":"0s","marker":null,"keep_done":null,"downloads":4,"overlap":true,"columns":{},"optional":[],"format":null,"nulls":[],"separator":null,"date_order":null,"decimal_mark":null,"max_size":null,"max_line":null},"mode":"append","cursor":null,"trust_cursor":false,"null_cursor":"fail","identity":[],"time":"at","tenant":null,"where":null,"computed":{},"zone":null,"delay":"0s","window":null,"joins":[]},"steps":[],"outputs":{"daily":{"table":"metrics.calls","files":null,"kafka":null,"from":null,"steps":[{"plugin":"rollup","version":null,"with":{"by":["team","day(at) as day"],"columns":{"n":"count","total":"sum(ms)"}},"lookups":{},"limits":{"memory":"256 MiB","time":"10s","output":"64 MiB","total_output":"1 GiB","log":"64 KiB"}}],"columns":null,"key":[],"blank_is_null":[],"merge":{},"time":null,"grain":null,"retain_by":null,"gone":null,"adopt":false}},"retention":null,"watch":{},"rebuild_stale":false}', false, false, '2026-12-30 07:46:03.452841+00', 'project file on vm:11459');
INSERT INTO millrace.rebuild_9_0 VALUES
	('a', '2024-05-01 00:00:00+00', 5, 426),
	('a', '2024-05-02 00:00:00+00', 4, 370),
	('a', '2024-05-03 00:00:00+00', 6, 531),
	('b', '2024-05-01 00:00:00+00', 6, 573),
	('b', '2024-05-02 00:00:00+00', 7, 1499),
	('b', '2024-05-03 00:00:00+00', 4, 398),
	(NULL, '2024-05-01 00:00:00+00', 2, 192),
	(NULL, '2024-05-02 00:00:00+00', 3, 276),
	(NULL, '2024-05-03 00:00:00+00', 3, 171);
INSERT INTO millrace.rebuilds OVERRIDING SYSTEM VALUE VALUES
	(9, 'kept', 'reset', '{resetting}', '{"to": null, "from": null}', '87f6e5cfed37ed5d', '2026-12-30 07:46:10.870099+00');
INSERT INTO millrace.run_outputs VALUES
	(1, 'rows', 'metrics.overwritten', 24, 4, 0, 0, 20, 20),
	(3, 'hourly', 'metrics.hourly', 24, 2, 6, 0, 16, 12),
	(3, 'small', 'small', 24, 2, 6, 1, 15, 15),
	(4, 'daily', 'metrics.clicks', 24, 0, 0, 0, 24, 12),
	(4, 'rows', 'folder lake/clicks', 24, 0, 0, 0, 24, 24),
	(2, 'rows', 'folder lake/requests', 24, 0, 0, 0, 24, 24),
	(5, 'daily', 'metrics.refreshed', 24, 0, 0, 0, 24, 9),
	(6, 'rows', 'metrics.tickets', 24, 0, 0, 0, 24, 24),
	(9, 'teams', 'metrics.chained', 9, 0, 0, 0, 9, 3),
	(8, 'daily', 'metrics.visits', 24, 0, 0, 0, 24, 12),
	(10, 'daily', 'metrics.visits', 24, 0, 0, 0, 24, 12),
	(7, 'rows', 'metrics.captured', 24, 0, 0, 0, 24, 24),
	(7, 'daily', 'metrics.captured_daily', 24, 0, 0, 0, 24, 9),
	(7, 'versions', 'folder lake/tickets', 24, 0, 0, 0, 24, 24),
	(11, 'daily', 'metrics.calls', 4, 0, 0, 0, 4, 2),
	(13, 'rows', 'metrics.overwritten', 30, 6, 0, 0, 24, 24),
	(15, 'daily', 'metrics.refreshed', 48, 0, 0, 0, 48, 9),
	(12, 'daily', 'metrics.clicks', 24, 0, 0, 0, 24, 12),
	(12, 'rows', 'folder lake/clicks', 24, 0, 0, 0, 24, 24),
	(16, 'rows', 'metrics.tickets', 47, 0, 0, 0, 47, 27),
	(14, 'small', 'small', 23, 1, 6, 1, 15, 15),
	(14, 'hourly', 'metrics.hourly', 23, 1, 6, 0, 16, 12),
	(18, 'teams', 'metrics.chained', 9, 0, 0, 0, 9, 3),
	(17, 'rows', 'metrics.captured', 26, 0, 0, 0, 26, 27),
	(17, 'versions', 'folder lake/tickets', 26, 0, 0, 0, 26, 27),
	(20, 'daily', 'metrics.visits', 24, 0, 0, 0, 24, 12),
	(17, 'daily', 'metrics.captured_daily', 47, 0, 0, 0, 47, 9),
	(19, 'daily', 'metrics.visits', 25, 1, 0, 0, 24, 12),
	(22, 'rows', 'folder lake/requests', 20, 0, 0, 0, 20, 20),
	(23, 'daily', 'metrics.clicks', 40, 0, 0, 0, 40, 18),
	(23, 'rows', 'folder lake/clicks', 40, 0, 0, 0, 40, 40);
INSERT INTO millrace.run_stages VALUES
	(1, NULL, 'extract', '2026-12-30 07:46:04.033904+00', '2026-12-30 07:46:04.14907+00', '00:00:00.049349', 24, 1093),
	(1, 'rows', 'load', '2026-12-30 07:46:04.070465+00', '2026-12-30 07:46:04.224036+00', '00:00:00.132956', 20, 0),
	(3, NULL, 'join', '2026-12-30 07:46:04.191509+00', '2026-12-30 07:46:04.464932+00', '00:00:00.030484', 24, 0),
	(3, NULL, 'extract', '2026-12-30 07:46:04.172063+00', '2026-12-30 07:46:04.480784+00', '00:00:00.104457', 24, 1303),
	(3, NULL, 'transform', '2026-12-30 07:46:04.181304+00', '2026-12-30 07:46:04.48729+00', '00:00:00.01059', 33, 0),
	(3, 'hourly', 'transform', '2026-12-30 07:46:04.181306+00', '2026-12-30 07:46:04.48759+00', '00:00:00.03353', 16, 0),
	(3, 'hourly', 'load', '2026-12-30 07:46:04.240838+00', '2026-12-30 07:46:04.773542+00', '00:00:00.422797', 12, 0),
	(3, 'small', 'load', '2026-12-30 07:46:04.242944+00', '2026-12-30 07:46:04.773628+00', '00:00:00.436453', 15, 0),
	(4, NULL, 'extract', '2026-12-30 07:46:04.356101+00', '2026-12-30 07:46:04.622089+00', '00:00:00.099298', 24, 1261),
	(4, 'daily', 'transform', '2026-12-30 07:46:04.363818+00', '2026-12-30 07:46:04.627816+00', '00:00:00.033272', 24, 0),
	(4, 'daily', 'load', '2026-12-30 07:46:04.394442+00', '2026-12-30 07:46:04.853141+00', '00:00:00.276724', 12, 0),
	(4, 'rows', 'load', '2026-12-30 07:46:04.392123+00', '2026-12-30 07:46:04.919207+00', '00:00:00.427308', 24, 0),
	(2, NULL, 'extract', '2026-12-30 07:46:04.212026+00', '2026-12-30 07:46:04.756338+00', '00:00:00.086201', 24, 858),
	(2, 'rows', 'load', '2026-12-30 07:46:04.22475+00', '2026-12-30 07:46:05.077357+00', '00:00:00.718412', 24, 0),
	(5, NULL, 'extract', '2026-12-30 07:46:04.968177+00', '2026-12-30 07:46:05.001518+00', '00:00:00.033342', 24, 1240),
	(5, 'daily', 'transform', '2026-12-30 07:46:04.972064+00', '2026-12-30 07:46:05.008813+00', '00:00:00.008196', 24, 0),
	(5, 'daily', 'load', '2026-12-30 07:46:05.011132+00', '2026-12-30 07:46:05.045549+00', '00:00:00.034417', 9, 0),
	(6, NULL, 'extract', '2026-12-30 07:46:05.290563+00', '2026-12-30 07:46:05.320639+00', '00:00:00.030076', 24, 1240),
	(6, 'rows', 'load', '2026-12-30 07:46:05.321206+00', '2026-12-30 07:46:05.362657+00', '00:00:00.041451', 24, 0),
	(9, NULL, 'extract', '2026-12-30 07:46:05.513491+00', '2026-12-30 07:46:05.53346+00', '00:00:00.019969', 9, 189),
	(9, 'teams', 'load', '2026-12-30 07:46:05.533581+00', '2026-12-30 07:46:05.558087+00', '00:00:00.024506', 3, 0),
	(8, 'daily', 'transform', '2026-12-30 07:46:05.567408+00', '2026-12-30 07:46:05.738244+00', '00:00:00.017126', 24, 0),
	(8, NULL, 'extract', '2026-12-30 07:46:05.565347+00', '2026-12-30 07:46:05.727358+00', '00:00:00.101653', 24, 1333),
	(8, 'daily', 'load', '2026-12-30 07:46:05.644448+00', '2026-12-30 07:46:05.808911+00', '00:00:00.112415', 12, 0),
	(10, NULL, 'extract', '2026-12-30 07:46:05.61388+00', '2026-12-30 07:46:05.795525+00', '00:00:00.043244', 24, 1357),
	(10, 'daily', 'transform', '2026-12-30 07:46:05.616917+00', '2026-12-30 07:46:05.813324+00', '00:00:00.021995', 24, 0),
	(10, 'daily', 'load', '2026-12-30 07:46:05.656119+00', '2026-12-30 07:46:05.915235+00', '00:00:00.22452', 12, 0),
	(7, 'daily', 'transform', '2026-12-30 07:46:05.860865+00', '2026-12-30 07:46:05.881448+00', '00:00:00.006273', 24, 0),
	(7, NULL, 'extract', '2026-12-30 07:46:05.860272+00', '2026-12-30 07:46:05.988096+00', '00:00:00.047105', 48, 2480),
	(7, 'rows', 'load', '2026-12-30 07:46:05.883186+00', '2026-12-30 07:46:05.935922+00', '00:00:00.052736', 24, 0),
	(7, 'daily', 'load', '2026-12-30 07:46:05.886929+00', '2026-12-30 07:46:05.944116+00', '00:00:00.057187', 9, 0),
	(7, 'versions', 'load', '2026-12-30 07:46:05.994456+00', '2026-12-30 07:46:06.096785+00', '00:00:00.102329', 24, 0),
	(11, NULL, 'land', '2026-12-30 07:46:05.671667+00', '2026-12-30 07:46:05.705592+00', '00:00:00.020299', 4, 124),
	(11, NULL, 'extract', '2026-12-30 07:46:06.041505+00', '2026-12-30 07:46:06.058193+00', '00:00:00.016688', 4, 193),
	(11, 'daily', 'transform', '2026-12-30 07:46:06.047729+00', '2026-12-30 07:46:06.07709+00', '00:00:00.024287', 4, 0),
	(11, 'daily', 'load', '2026-12-30 07:46:06.082314+00', '2026-12-30 07:46:06.118686+00', '00:00:00.036372', 2, 0),
	(13, NULL, 'extract', '2026-12-30 07:46:07.93298+00', '2026-12-30 07:46:08.1322+00', '00:00:00.048753', 30, 1356),
	(13, 'rows', 'load', '2026-12-30 07:46:07.973513+00', '2026-12-30 07:46:08.23911+00', '00:00:00.243352', 24, 0),
	(15, 'daily', 'transform', '2026-12-30 07:46:08.111097+00', '2026-12-30 07:46:08.126143+00', '00:00:00.00448', 48, 0),
	(15, NULL, 'extract', '2026-12-30 07:46:08.110088+00', '2026-12-30 07:46:08.128286+00', '00:00:00.018198', 48, 2459),
	(15, 'daily', 'load', '2026-12-30 07:46:08.128419+00', '2026-12-30 07:46:08.190189+00', '00:00:00.06177', 9, 0),
	(12, NULL, 'extract', '2026-12-30 07:46:08.102786+00', '2026-12-30 07:46:08.371558+00', '00:00:00.037565', 24, 1261),
	(12, 'daily', 'transform', '2026-12-30 07:46:08.105292+00', '2026-12-30 07:46:08.374618+00', '00:00:00.004378', 24, 0),
	(12, 'daily', 'load', '2026-12-30 07:46:08.117476+00', '2026-12-30 07:46:08.5001+00', '00:00:00.21837', 12, 0),
	(12, 'rows', 'load', '2026-12-30 07:46:08.113972+00', '2026-12-30 07:46:08.723671+00', '00:00:00.545012', 24, 0),
	(16, NULL, 'extract', '2026-12-30 07:46:08.718486+00', '2026-12-30 07:46:08.75646+00', '00:00:00.037974', 47, 2408),
	(16, 'rows', 'load', '2026-12-30 07:46:08.75659+00', '2026-12-30 07:46:08.798604+00', '00:00:00.042014', 47, 0),
	(14, NULL, 'join', '2026-12-30 07:46:08.230212+00', '2026-12-30 07:46:08.612045+00', '00:00:00.015691', 23, 0),
	(14, NULL, 'extract', '2026-12-30 07:46:08.19153+00', '2026-12-30 07:46:08.626942+00', '00:00:00.12212', 23, 1769),
	(14, NULL, 'transform', '2026-12-30 07:46:08.195107+00', '2026-12-30 07:46:08.661857+00', '00:00:00.052825', 32, 0),
	(14, 'hourly', 'transform', '2026-12-30 07:46:08.195109+00', '2026-12-30 07:46:08.662119+00', '00:00:00.0076', 16, 0),
	(14, 'small', 'load', '2026-12-30 07:46:08.30078+00', '2026-12-30 07:46:08.869805+00', '00:00:00.306573', 15, 0),
	(14, 'hourly', 'load', '2026-12-30 07:46:08.300632+00', '2026-12-30 07:46:08.894363+00', '00:00:00.480948', 12, 0),
	(18, NULL, 'extract', '2026-12-30 07:46:09.202478+00', '2026-12-30 07:46:09.23038+00', '00:00:00.027902', 9, 189),
	(18, 'teams', 'load', '2026-12-30 07:46:09.237734+00', '2026-12-30 07:46:09.310238+00', '00:00:00.072505', 3, 0),
	(20, NULL, 'extract', '2026-12-30 07:46:09.216912+00', '2026-12-30 07:46:09.570031+00', '00:00:00.110713', 24, 1338),
	(20, 'daily', 'transform', '2026-12-30 07:46:09.230624+00', '2026-12-30 07:46:09.575223+00', '00:00:00.013696', 24, 0),
	(20, 'daily', 'load', '2026-12-30 07:46:09.2788+00', '2026-12-30 07:46:09.663114+00', '00:00:00.301324', 12, 0),
	(19, NULL, 'extract', '2026-12-30 07:46:09.568335+00', '2026-12-30 07:46:09.761836+00', '00:00:00.064049', 25, 1414),
	(19, 'daily', 'transform', '2026-12-30 07:46:09.569023+00', '2026-12-30 07:46:09.765588+00', '00:00:00.016008', 24, 0),
	(19, 'daily', 'load', '2026-12-30 07:46:09.622727+00', '2026-12-30 07:46:09.842724+00', '00:00:00.1917', 12, 0),
	(17, NULL, 'decode', '2026-12-30 07:46:09.008637+00', '2026-12-30 07:46:09.916705+00', '00:00:00.089372', 27, 0),
	(17, NULL, 'extract', '2026-12-30 07:46:09.134828+00', '2026-12-30 07:46:09.785857+00', '00:00:00.064573', 73, 3206),
	(17, 'rows', 'load', '2026-12-30 07:46:09.177401+00', '2026-12-30 07:46:09.569772+00', '00:00:00.28322', 27, 0),
	(17, 'versions', 'load', '2026-12-30 07:46:09.177514+00', '2026-12-30 07:46:09.694967+00', '00:00:00.493688', 27, 0),
	(17, 'daily', 'transform', '2026-12-30 07:46:09.771833+00', '2026-12-30 07:46:09.78685+00', '00:00:00.007271', 47, 0),
	(17, 'daily', 'load', '2026-12-30 07:46:09.787343+00', '2026-12-30 07:46:09.805159+00', '00:00:00.017816', 9, 0);
INSERT INTO millrace.runs OVERRIDING SYSTEM VALUE VALUES
	(10, 'kept', 'sharded', 'incremental', 'cli', 'millrace run', 'vm:11459', 'complete', '2026-12-30 07:46:05.284045+00', '2026-12-30 07:46:05.944914+00', 24, 24, 1357, '[{"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.021994912000000002, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, 'second', NULL, NULL, true, NULL),
	(7, 'kept', 'captured', 'incremental', 'cli', 'millrace run', 'vm:11459', 'complete', '2026-12-30 07:46:05.049552+00', '2026-12-30 07:46:06.233763+00', 48, 48, 2480, '[{"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.006273343, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(1, 'kept', 'overwritten', 'incremental', 'cli', 'millrace run', 'vm:11459', 'complete', '2026-12-30 07:46:03.647619+00', '2026-12-30 07:46:04.245652+00', 24, 24, 1093, '[]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(11, 'kept', 'collected', 'incremental', 'cli', 'millrace run', 'vm:11459', 'complete', '2026-12-30 07:46:05.500515+00', '2026-12-30 07:46:06.2464+00', 4, 4, 193, '[{"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.024286589, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(19, 'kept', 'sharded', 'incremental', 'cli', 'millrace run --skip exported', 'vm:11635', 'complete', '2026-12-30 07:46:08.9425+00', '2026-12-30 07:46:09.858136+00', 25, 25, 1414, '[{"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.016008111000000002, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, 'second', NULL, NULL, true, NULL),
	(3, 'kept', 'appended', 'incremental', 'cli', 'millrace run', 'vm:11459', 'complete', '2026-12-30 07:46:03.68617+00', '2026-12-30 07:46:04.804038+00', 24, 24, 1303, '[{"name": "ignore-rules", "digest": "12cfe2dbab4211b7efa5c1a6f5628554b46e436a734654b2e9e7fbca5c35a0a7", "version": null, "busy_seconds": 0.010590404000000001, "peak_memory_bytes": 1310720}, {"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.033530082, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(4, 'kept', 'resetting', 'incremental', 'cli', 'millrace run', 'vm:11459', 'complete', '2026-12-30 07:46:03.693606+00', '2026-12-30 07:46:04.940823+00', 24, 24, 1261, '[{"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.033271719, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(21, 'kept', 'collected', 'incremental', 'cli', 'millrace run --skip exported', 'vm:11635', 'complete', '2026-12-30 07:46:09.024934+00', '2026-12-30 07:46:09.511212+00', 0, 0, 0, '[]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(12, 'kept', 'resetting', 'incremental', 'cli', 'millrace run --skip exported', 'vm:11635', 'complete', '2026-12-30 07:46:07.619483+00', '2026-12-30 07:46:08.768438+00', 24, 24, 1261, '[{"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.004378066999999999, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(2, 'kept', 'exported', 'incremental', 'cli', 'millrace run', 'vm:11459', 'complete', '2026-12-30 07:46:03.675092+00', '2026-12-30 07:46:05.109441+00', 24, 24, 858, '[]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(5, 'kept', 'refreshed', 'incremental', 'cli', 'millrace run', 'vm:11459', 'complete', '2026-12-30 07:46:04.359114+00', '2026-12-30 07:46:05.184532+00', 24, 24, 1240, '[{"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.008195668, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(17, 'kept', 'captured', 'incremental', 'cli', 'millrace run --skip exported', 'vm:11635', 'complete', '2026-12-30 07:46:08.409603+00', '2026-12-30 07:46:09.961361+00', 73, 73, 3206, '[{"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.007270681, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(22, 'kept', 'exported', 'incremental', 'cli', 'millrace run exported', 'vm:11749', 'error', '2026-12-30 07:46:10.283986+00', '2026-12-30 07:46:10.65438+00', 0, 0, 0, '[]', 'the process that ran it was killed or lost its connection; what it had committed stands', '{}', false, NULL, NULL, '', NULL, NULL, false, NULL),
	(6, 'kept', 'full', 'incremental', 'cli', 'millrace run', 'vm:11459', 'complete', '2026-12-30 07:46:04.906468+00', '2026-12-30 07:46:05.456748+00', 24, 24, 1240, '[]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(13, 'kept', 'overwritten', 'incremental', 'cli', 'millrace run --skip exported', 'vm:11635', 'complete', '2026-12-30 07:46:07.620764+00', '2026-12-30 07:46:08.268385+00', 30, 30, 1356, '[]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(9, 'kept', 'chained', 'incremental', 'cli', 'millrace run', 'vm:11459', 'complete', '2026-12-30 07:46:05.24831+00', '2026-12-30 07:46:05.633159+00', 9, 9, 189, '[]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(16, 'kept', 'full', 'incremental', 'cli', 'millrace run --skip exported', 'vm:11635', 'complete', '2026-12-30 07:46:08.352232+00', '2026-12-30 07:46:08.889088+00', 47, 47, 2408, '[]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(14, 'kept', 'appended', 'incremental', 'cli', 'millrace run --skip exported', 'vm:11635', 'complete', '2026-12-30 07:46:07.62489+00', '2026-12-30 07:46:08.925807+00', 33, 23, 1769, '[{"name": "ignore-rules", "digest": "12cfe2dbab4211b7efa5c1a6f5628554b46e436a734654b2e9e7fbca5c35a0a7", "version": null, "busy_seconds": 0.052824937, "peak_memory_bytes": 1310720}, {"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.007600176, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(8, 'kept', 'sharded', 'incremental', 'cli', 'millrace run', 'vm:11459', 'complete', '2026-12-30 07:46:05.19413+00', '2026-12-30 07:46:05.831399+00', 24, 24, 1333, '[{"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.017125838, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, 'DATABASE_URL', NULL, NULL, true, NULL),
	(23, 'kept', 'resetting', 'reset', 'cli', 'millrace run resetting --reset', 'vm:11781', 'processing', '2026-12-30 07:46:10.750087+00', NULL, 48, 40, 2074, '[]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, false, NULL),
	(15, 'kept', 'refreshed', 'incremental', 'cli', 'millrace run --skip exported', 'vm:11635', 'complete', '2026-12-30 07:46:07.634207+00', '2026-12-30 07:46:08.37796+00', 48, 48, 2459, '[{"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.004479785, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(18, 'kept', 'chained', 'incremental', 'cli', 'millrace run --skip exported', 'vm:11635', 'complete', '2026-12-30 07:46:08.90417+00', '2026-12-30 07:46:09.443237+00', 9, 9, 189, '[]', NULL, '{}', false, NULL, NULL, '', NULL, NULL, true, NULL),
	(20, 'kept', 'sharded', 'incremental', 'cli', 'millrace run --skip exported', 'vm:11635', 'complete', '2026-12-30 07:46:08.949067+00', '2026-12-30 07:46:09.669144+00', 24, 24, 1338, '[{"name": "rollup", "digest": "398b9772dd0f9a316987e90a3bc8ea06341c1151cbce5951f9bee5b628f0f33a", "version": null, "busy_seconds": 0.013696185999999999, "peak_memory_bytes": 1572864}]', NULL, '{}', false, NULL, NULL, 'DATABASE_URL', NULL, NULL, true, NULL);
INSERT INTO millrace.shards VALUES
	('kept', 'appended', '', NULL, true),
	('kept', 'exported', '', NULL, false),
	('kept', 'resetting', '', NULL, false),
	('kept', 'overwritten', '', NULL, false),
	('kept', 'refreshed', '', NULL, false),
	('kept', 'full', '', NULL, false),
	('kept', 'captured', '', NULL, false),
	('kept', 'chained', '', NULL, false),
	('kept', 'sharded', 'DATABASE_URL', NULL, false),
	('kept', 'sharded', 'second', NULL, false),
	('kept', 'collected', '', NULL, false);
INSERT INTO millrace.slots VALUES
	('kept', 'millrace_captured_02319d2fd38c780c', 'captured', '', NULL, '{"files": ["16437"], "columns": "ee1bfbf1374fcc7c197496b99f852081", "empty_files": [], "publication": "852/17191"}');
INSERT INTO millrace.sources VALUES
	('kept', 'overwritten', '', '{"memory": {"pending": null, "sequence": null}, "held_by": null, "database": [7725000160813423684, "first"], "cursor_type": "timestamptz", "null_cursors": 0}'),
	('kept', 'resetting', '', '{"memory": {"pending": null, "sequence": null}, "held_by": null, "database": [7725000160813423684, "first"], "cursor_type": "timestamptz", "null_cursors": 0}'),
	('kept', 'refreshed', '', '{"memory": {"pending": null, "sequence": null}, "held_by": null, "database": [7725000160813423684, "first"], "cursor_type": "timestamptz", "null_cursors": 0}'),
	('kept', 'collected', '', '{"memory": {"pending": null, "sequence": 4}, "held_by": null, "database": [7725000160813423684, "first"], "cursor_type": "int64", "null_cursors": 0}'),
	('kept', 'appended', '', '{"memory": {"pending": null, "sequence": 48}, "held_by": null, "database": [7725000160813423684, "first"], "cursor_type": "int64", "null_cursors": 0}'),
	('kept', 'sharded', 'DATABASE_URL', '{"memory": {"pending": null, "sequence": 48}, "held_by": null, "database": [7725000160813423684, "first"], "cursor_type": "int64", "null_cursors": 0}'),
	('kept', 'sharded', 'second', '{"memory": {"pending": null, "sequence": 49}, "held_by": null, "database": [7725000160813423684, "second"], "cursor_type": "int64", "null_cursors": 0}'),
	('kept', 'exported', '', '{"memory": {"pending": null, "sequence": 48}, "held_by": null, "database": [7725000160813423684, "first"], "cursor_type": "int64", "null_cursors": 0}');
INSERT INTO millrace.tasks OVERRIDING SYSTEM VALUE VALUES
	(7, 'kept', 'captured', '', NULL, NULL, NULL, 17, 'complete', '2026-12-30 07:46:08.409603+00', '2026-12-30 07:46:09.961361+00', '2026-12-30 07:46:09.961361+00', '2026-12-30 07:46:08.409603+00', NULL, NULL),
	(2, 'kept', 'exported', '', NULL, NULL, NULL, 22, 'error', '2026-12-30 07:46:10.283986+00', '2026-12-30 07:46:10.65438+00', '2026-12-30 07:46:05.109441+00', '2026-12-30 07:46:03.675092+00', 'the process that ran it was killed or lost its connection; what it had committed stands', '2026-12-30 07:46:10.65438+00'),
	(4, 'kept', 'overwritten', '', NULL, NULL, NULL, 13, 'complete', '2026-12-30 07:46:07.620764+00', '2026-12-30 07:46:08.268385+00', '2026-12-30 07:46:08.268385+00', '2026-12-30 07:46:07.620764+00', NULL, NULL),
	(5, 'kept', 'refreshed', '', NULL, NULL, NULL, 15, 'complete', '2026-12-30 07:46:07.634207+00', '2026-12-30 07:46:08.37796+00', '2026-12-30 07:46:08.37796+00', '2026-12-30 07:46:07.634207+00', NULL, NULL),
	(3, 'kept', 'resetting', '', NULL, NULL, NULL, 12, 'complete', '2026-12-30 07:46:07.619483+00', '2026-12-30 07:46:08.768438+00', '2026-12-30 07:46:08.768438+00', '2026-12-30 07:46:07.619483+00', NULL, NULL),
	(6, 'kept', 'full', '', NULL, NULL, NULL, 16, 'complete', '2026-12-30 07:46:08.352232+00', '2026-12-30 07:46:08.889088+00', '2026-12-30 07:46:08.889088+00', '2026-12-30 07:46:08.352232+00', NULL, NULL),
	(1, 'kept', 'appended', '', NULL, NULL, NULL, 14, 'complete', '2026-12-30 07:46:07.62489+00', '2026-12-30 07:46:08.925807+00', '2026-12-30 07:46:08.925807+00', '2026-12-30 07:46:07.62489+00', NULL, NULL),
	(12, 'kept', 'appended', '', 'a', NULL, NULL, 14, 'complete', '2026-12-30 07:46:07.62489+00', '2026-12-30 07:46:08.925807+00', '2026-12-30 07:46:08.925807+00', '2026-12-30 07:46:07.62489+00', NULL, NULL),
	(13, 'kept', 'appended', '', 'b', NULL, NULL, 14, 'complete', '2026-12-30 07:46:07.62489+00', '2026-12-30 07:46:08.925807+00', '2026-12-30 07:46:08.925807+00', '2026-12-30 07:46:07.62489+00', NULL, NULL),
	(8, 'kept', 'chained', '', NULL, NULL, NULL, 18, 'complete', '2026-12-30 07:46:08.90417+00', '2026-12-30 07:46:09.443237+00', '2026-12-30 07:46:09.443237+00', '2026-12-30 07:46:08.90417+00', NULL, NULL),
	(11, 'kept', 'collected', '', NULL, NULL, NULL, 21, 'complete', '2026-12-30 07:46:09.024934+00', '2026-12-30 07:46:09.511212+00', '2026-12-30 07:46:09.511212+00', '2026-12-30 07:46:09.024934+00', NULL, NULL),
	(9, 'kept', 'sharded', 'DATABASE_URL', NULL, NULL, NULL, 20, 'complete', '2026-12-30 07:46:08.949067+00', '2026-12-30 07:46:09.669144+00', '2026-12-30 07:46:09.669144+00', '2026-12-30 07:46:08.949067+00', NULL, NULL),
	(10, 'kept', 'sharded', 'second', NULL, NULL, NULL, 19, 'complete', '2026-12-30 07:46:08.9425+00', '2026-12-30 07:46:09.858136+00', '2026-12-30 07:46:09.858136+00', '2026-12-30 07:46:08.9425+00', NULL, NULL);
INSERT INTO millrace.totals VALUES
	('kept', 'exported', 'runs', 'complete', 1),
	('kept', 'captured', 'rows_read', '', 121),
	('kept', 'captured', 'rows_written', 'daily', 18),
	('kept', 'captured', 'rows_written', 'rows', 51),
	('kept', 'captured', 'rows_written', 'versions', 51),
	('kept', 'captured', 'run_seconds', '', 2.735969),
	('kept', 'captured', 'runs', 'complete', 2),
	('kept', 'captured', 'plugin_memory', 'rollup', 1572864),
	('kept', 'collected', 'plugin_seconds', 'rollup', 0.024286589),
	('kept', 'collected', 'rows_written', 'daily', 2),
	('kept', 'collected', 'plugin_memory', 'rollup', 1572864),
	('kept', 'overwritten', 'bytes_read', '', 2449),
	('kept', 'overwritten', 'rows_read', '', 54),
	('kept', 'overwritten', 'rows_written', 'rows', 44),
	('kept', 'overwritten', 'run_seconds', '', 1.245654),
	('kept', 'overwritten', 'runs', 'complete', 2),
	('kept', 'refreshed', 'bytes_read', '', 3699),
	('kept', 'refreshed', 'plugin_seconds', 'rollup', 0.012675453),
	('kept', 'refreshed', 'rows_read', '', 72),
	('kept', 'refreshed', 'rows_written', 'daily', 18),
	('kept', 'refreshed', 'run_seconds', '', 1.5691709999999999),
	('kept', 'refreshed', 'runs', 'complete', 2),
	('kept', 'refreshed', 'plugin_memory', 'rollup', 1572864),
	('kept', 'resetting', 'bytes_read', '', 2522),
	('kept', 'resetting', 'plugin_seconds', 'rollup', 0.037649786),
	('kept', 'resetting', 'rows_read', '', 48),
	('kept', 'resetting', 'rows_written', 'daily', 24),
	('kept', 'resetting', 'rows_written', 'rows', 48),
	('kept', 'resetting', 'run_seconds', '', 2.396172),
	('kept', 'resetting', 'runs', 'complete', 2),
	('kept', 'resetting', 'plugin_memory', 'rollup', 1572864),
	('kept', 'full', 'bytes_read', '', 3648),
	('kept', 'full', 'rows_read', '', 71),
	('kept', 'full', 'rows_written', 'rows', 51),
	('kept', 'full', 'run_seconds', '', 1.087136),
	('kept', 'full', 'runs', 'complete', 2),
	('kept', 'appended', 'bytes_read', '', 3072),
	('kept', 'appended', 'plugin_seconds', 'ignore-rules', 0.063415341),
	('kept', 'appended', 'plugin_seconds', 'rollup', 0.041130258),
	('kept', 'appended', 'rows_read', '', 47),
	('kept', 'appended', 'rows_written', 'hourly', 24),
	('kept', 'appended', 'rows_written', 'small', 30),
	('kept', 'appended', 'run_seconds', '', 2.418785),
	('kept', 'appended', 'runs', 'complete', 2),
	('kept', 'appended', 'plugin_memory', 'ignore-rules', 1310720),
	('kept', 'appended', 'plugin_memory', 'rollup', 1572864),
	('kept', 'chained', 'bytes_read', '', 378),
	('kept', 'chained', 'rows_read', '', 18),
	('kept', 'chained', 'rows_written', 'teams', 6),
	('kept', 'chained', 'run_seconds', '', 0.923916),
	('kept', 'chained', 'runs', 'complete', 2),
	('kept', 'collected', 'bytes_read', '', 193),
	('kept', 'collected', 'rows_read', '', 4),
	('kept', 'collected', 'run_seconds', '', 1.232163),
	('kept', 'collected', 'runs', 'complete', 2),
	('kept', 'exported', 'bytes_read', '', 858),
	('kept', 'exported', 'rows_read', '', 24),
	('kept', 'exported', 'rows_written', 'rows', 44),
	('kept', 'exported', 'run_seconds', '', 1.8047430000000002),
	('kept', 'exported', 'runs', 'error', 1),
	('kept', 'sharded', 'bytes_read', '', 5442),
	('kept', 'sharded', 'plugin_seconds', 'rollup', 0.068825047),
	('kept', 'sharded', 'rows_read', '', 97),
	('kept', 'sharded', 'rows_written', 'daily', 48),
	('kept', 'sharded', 'run_seconds', '', 2.933851),
	('kept', 'sharded', 'runs', 'complete', 4),
	('kept', 'sharded', 'plugin_memory', 'rollup', 1572864),
	('kept', 'captured', 'bytes_read', '', 5686),
	('kept', 'captured', 'plugin_seconds', 'rollup', 0.013544024);
INSERT INTO millrace.watches VALUES
	('kept', 'appended', '7cfc8cf51868d20f', NULL, '{-8026024487349414169,-3796211645440077682,-2435031626723315814}');
INSERT INTO public.calls VALUES
	('2024-05-01 10:00:00+00', 'a', 10),
	('2024-05-02 10:00:00+00', 'b', 1),
	('2024-05-01 10:00:00+00', 'a', 20),
	('2024-05-02 10:00:00+00', 'b', 1);
INSERT INTO public.clicks VALUES
	(2, '2024-06-01 00:00:02+00', '2024-05-03 00:50:00+00', NULL, 14),
	(3, '2024-06-01 00:00:03+00', '2024-05-01 01:15:00+00', 'a', 21),
	(4, '2024-06-01 00:00:04+00', '2024-05-02 00:00:00+00', 'b', 28),
	(5, '2024-06-01 00:00:05+00', '2024-05-03 00:25:00+00', 'a', 35),
	(6, '2024-06-01 00:00:06+00', '2024-05-01 00:50:00+00', 'b', 42),
	(7, '2024-06-01 00:00:07+00', '2024-05-02 01:15:00+00', NULL, 49),
	(8, '2024-06-01 00:00:08+00', '2024-05-03 00:00:00+00', 'a', 56),
	(9, '2024-06-01 00:00:09+00', '2024-05-01 00:25:00+00', 'b', 63),
	(10, '2024-06-01 00:00:10+00', '2024-05-02 00:50:00+00', 'a', 70),
	(11, '2024-06-01 00:00:11+00', '2024-05-03 01:15:00+00', 'b', 77),
	(12, '2024-06-01 00:00:12+00', '2024-05-01 00:00:00+00', NULL, 84),
	(13, '2024-06-01 00:00:13+00', '2024-05-02 00:25:00+00', 'a', 91),
	(14, '2024-06-01 00:00:14+00', '2024-05-03 00:50:00+00', 'b', 98),
	(15, '2024-06-01 00:00:15+00', '2024-05-01 01:15:00+00', 'a', 105),
	(16, '2024-06-01 00:00:16+00', '2024-05-02 00:00:00+00', 'b', 112),
	(17, '2024-06-01 00:00:17+00', '2024-05-03 00:25:00+00', NULL, 119),
	(18, '2024-06-01 00:00:18+00', '2024-05-01 00:50:00+00', 'a', 126),
	(19, '2024-06-01 00:00:19+00', '2024-05-02 01:15:00+00', 'b', 133),
	(20, '2024-06-01 00:00:20+00', '2024-05-03 00:00:00+00', 'a', 140),
	(21, '2024-06-01 00:00:21+00', '2024-05-01 00:25:00+00', 'b', 147),
	(22, '2024-06-01 00:00:22+00', '2024-05-02 00:50:00+00', NULL, 154),
	(23, '2024-06-01 00:00:23+00', '2024-05-03 01:15:00+00', 'a', 161),
	(24, '2024-06-01 00:00:24+00', '2024-05-01 00:00:00+00', 'b', 168),
	(25, '2024-06-01 00:01:21+00', '2024-05-02 00:25:00+00', 'b', 31),
	(26, '2024-06-01 00:01:22+00', '2024-05-03 00:50:00+00', NULL, 38),
	(27, '2024-06-01 00:01:23+00', '2024-05-01 01:15:00+00', 'a', 45),
	(28, '2024-06-01 00:01:24+00', '2024-05-02 00:00:00+00', 'b', 52),
	(29, '2024-06-01 00:01:25+00', '2024-05-03 00:25:00+00', 'a', 59),
	(30, '2024-06-01 00:01:26+00', '2024-05-01 00:50:00+00', 'b', 66),
	(31, '2024-06-01 00:01:27+00', '2024-05-02 01:15:00+00', NULL, 73),
	(32, '2024-06-01 00:01:28+00', '2024-05-03 00:00:00+00', 'a', 80),
	(33, '2024-06-01 00:01:29+00', '2024-05-01 00:25:00+00', 'b', 87),
	(34, '2024-06-01 00:01:30+00', '2024-05-02 00:50:00+00', 'a', 94),
	(35, '2024-06-01 00:01:31+00', '2024-05-03 01:15:00+00', 'b', 101),
	(36, '2024-06-01 00:01:32+00', '2024-05-01 00:00:00+00', NULL, 108),
	(37, '2024-06-01 00:01:33+00', '2024-05-02 00:25:00+00', 'a', 115),
	(38, '2024-06-01 00:01:34+00', '2024-05-03 00:50:00+00', 'b', 122),
	(39, '2024-06-01 00:01:35+00', '2024-05-01 01:15:00+00', 'a', 129),
	(40, '2024-06-01 00:01:36+00', '2024-05-02 00:00:00+00', 'b', 136),
	(41, '2024-06-01 00:01:37+00', '2024-05-03 00:25:00+00', NULL, 143),
	(42, '2024-06-01 00:01:38+00', '2024-05-01 00:50:00+00', 'a', 150),
	(43, '2024-06-01 00:01:39+00', '2024-05-02 01:15:00+00', 'b', 157),
	(44, '2024-06-01 00:01:40+00', '2024-05-03 00:00:00+00', 'a', 164),
	(45, '2024-06-01 00:01:41+00', '2024-05-01 00:25:00+00', 'b', 171),
	(46, '2024-06-01 00:01:42+00', '2024-05-02 00:50:00+00', NULL, 178),
	(47, '2024-06-01 00:01:43+00', '2024-05-03 01:15:00+00', 'a', 185),
	(1, '2024-06-01 00:00:01+00', '2024-05-02 00:25:00+00', 'b', 1007),
	(48, '2024-06-01 00:01:44+00', '2024-05-01 00:00:00+00', 'b', 1192);
INSERT INTO public.customers VALUES
	(0, 'free'),
	(1, 'free'),
	(2, 'paid');
INSERT INTO public.orders VALUES
	(1, '2024-06-01 00:00:25+00', '2024-05-02 00:25:00+00', 'b', 7),
	(2, '2024-06-01 00:00:26+00', '2024-05-03 00:50:00+00', NULL, 14),
	(3, '2024-06-01 00:00:27+00', '2024-05-01 01:15:00+00', 'a', 21),
	(5, '2024-06-01 00:00:29+00', '2024-05-03 00:25:00+00', 'a', 35),
	(6, '2024-06-01 00:00:30+00', '2024-05-01 00:50:00+00', 'b', 42),
	(7, '2024-06-01 00:00:31+00', '2024-05-02 01:15:00+00', NULL, 49),
	(9, '2024-06-01 00:00:33+00', '2024-05-01 00:25:00+00', 'b', 63),
	(10, '2024-06-01 00:00:34+00', '2024-05-02 00:50:00+00', 'a', 70),
	(11, '2024-06-01 00:00:35+00', '2024-05-03 01:15:00+00', 'b', 77),
	(13, '2024-06-01 00:00:37+00', '2024-05-02 00:25:00+00', 'a', 91),
	(14, '2024-06-01 00:00:38+00', '2024-05-03 00:50:00+00', 'b', 98),
	(15, '2024-06-01 00:00:39+00', '2024-05-01 01:15:00+00', 'a', 105),
	(17, '2024-06-01 00:00:41+00', '2024-05-03 00:25:00+00', NULL, 119),
	(18, '2024-06-01 00:00:42+00', '2024-05-01 00:50:00+00', 'a', 126),
	(19, '2024-06-01 00:00:43+00', '2024-05-02 01:15:00+00', 'b', 133),
	(21, '2024-06-01 00:00:45+00', '2024-05-01 00:25:00+00', 'b', 147),
	(22, '2024-06-01 00:00:46+00', '2024-05-02 00:50:00+00', NULL, 154),
	(23, '2024-06-01 00:00:47+00', '2024-05-03 01:15:00+00', 'a', 161),
	(4, '2024-06-01 00:01:13+00', '2024-05-02 00:00:00+00', 'b', 29),
	(8, '2024-06-01 00:01:14+00', '2024-05-03 00:00:00+00', 'a', 57),
	(12, '2024-06-01 00:01:15+00', '2024-05-01 00:00:00+00', NULL, 85),
	(16, '2024-06-01 00:01:16+00', '2024-05-02 00:00:00+00', 'b', 113),
	(20, '2024-06-01 00:01:17+00', '2024-05-03 00:00:00+00', 'a', 141),
	(24, '2024-06-01 00:01:18+00', '2024-05-01 00:00:00+00', 'b', 169),
	(25, '2024-06-01 00:01:45+00', '2024-05-02 00:25:00+00', 'b', 31),
	(26, '2024-06-01 00:01:46+00', '2024-05-03 00:50:00+00', NULL, 38),
	(27, '2024-06-01 00:01:47+00', '2024-05-01 01:15:00+00', 'a', 45),
	(28, '2024-06-01 00:01:48+00', '2024-05-02 00:00:00+00', 'b', 52),
	(29, '2024-06-01 00:01:49+00', '2024-05-03 00:25:00+00', 'a', 59),
	(30, '2024-06-01 00:01:50+00', '2024-05-01 00:50:00+00', 'b', 66),
	(31, '2024-06-01 00:01:51+00', '2024-05-02 01:15:00+00', NULL, 73),
	(32, '2024-06-01 00:01:52+00', '2024-05-03 00:00:00+00', 'a', 80),
	(33, '2024-06-01 00:01:53+00', '2024-05-01 00:25:00+00', 'b', 87),
	(34, '2024-06-01 00:01:54+00', '2024-05-02 00:50:00+00', 'a', 94),
	(35, '2024-06-01 00:01:55+00', '2024-05-03 01:15:00+00', 'b', 101),
	(36, '2024-06-01 00:01:56+00', '2024-05-01 00:00:00+00', NULL, 108),
	(37, '2024-06-01 00:01:57+00', '2024-05-02 00:25:00+00', 'a', 115),
	(38, '2024-06-01 00:01:58+00', '2024-05-03 00:50:00+00', 'b', 122),
	(39, '2024-06-01 00:01:59+00', '2024-05-01 01:15:00+00', 'a', 129),
	(40, '2024-06-01 00:02:00+00', '2024-05-02 00:00:00+00', 'b', 136),
	(41, '2024-06-01 00:02:01+00', '2024-05-03 00:25:00+00', NULL, 143),
	(42, '2024-06-01 00:02:02+00', '2024-05-01 00:50:00+00', 'a', 150),
	(43, '2024-06-01 00:02:03+00', '2024-05-02 01:15:00+00', 'b', 157),
	(44, '2024-06-01 00:02:04+00', '2024-05-03 00:00:00+00', 'a', 164),
	(45, '2024-06-01 00:02:05+00', '2024-05-01 00:25:00+00', 'b', 171),
	(46, '2024-06-01 00:02:06+00', '2024-05-02 00:50:00+00', NULL, 178),
	(47, '2024-06-01 00:02:07+00', '2024-05-03 01:15:00+00', 'a', 185),
	(48, '2024-06-01 00:02:08+00', '2024-05-01 00:00:00+00', 'b', 192);
INSERT INTO public.requests VALUES
	(1, '2024-05-02 00:25:00+00', 'b', 1, '/', 7),
	(2, '2024-05-03 00:50:00+00', NULL, 2, '/', 14),
	(3, '2024-05-01 01:15:00+00', 'a', 3, '/', 21),
	(4, '2024-05-02 00:00:00+00', 'b', 0, '/', 28),
	(5, '2024-05-03 00:25:00+00', 'a', 1, '/', 35),
	(6, '2024-05-01 00:50:00+00', 'b', 2, '/', 42),
	(7, '2024-05-02 01:15:00+00', NULL, 3, '/health', 49),
	(8, '2024-05-03 00:00:00+00', 'a', 0, '/', 56),
	(9, '2024-05-01 00:25:00+00', 'b', 1, '/', 40000),
	(10, '2024-05-02 00:50:00+00', 'a', 2, '/', 70),
	(11, '2024-05-03 01:15:00+00', 'b', 3, '/', 77),
	(12, '2024-05-01 00:00:00+00', NULL, 0, '/', 84),
	(13, '2024-05-02 00:25:00+00', 'a', 1, '/', 91),
	(14, '2024-05-03 00:50:00+00', 'b', 2, '/health', 98),
	(15, '2024-05-01 01:15:00+00', 'a', 3, '/', 105),
	(16, '2024-05-02 00:00:00+00', 'b', 0, '/', 112),
	(17, '2024-05-03 00:25:00+00', NULL, 1, '/', 119),
	(18, '2024-05-01 00:50:00+00', 'a', 2, '/', 126),
	(19, '2024-05-02 01:15:00+00', 'b', 3, '/', 133),
	(20, '2024-05-03 00:00:00+00', 'a', 0, '/', 140),
	(21, '2024-05-01 00:25:00+00', 'b', 1, '/health', 147),
	(22, '2024-05-02 00:50:00+00', NULL, 2, '/', 154),
	(23, '2024-05-03 01:15:00+00', 'a', 3, '/', 161),
	(24, '2024-05-01 00:00:00+00', 'b', 0, '/', 168),
	(25, '2024-05-02 00:25:00+00', 'b', 1, '/', 31),
	(26, '2024-05-03 00:50:00+00', NULL, 2, '/', 38),
	(27, '2024-05-01 01:15:00+00', 'a', 3, '/', 45),
	(28, '2024-05-02 00:00:00+00', 'b', 0, '/', 52),
	(29, '2024-05-03 00:25:00+00', 'a', 1, '/', 59),
	(30, '2024-05-01 00:50:00+00', 'b', 2, '/', 66),
	(31, '2024-05-02 01:15:00+00', NULL, 3, '/health', 73),
	(32, '2024-05-03 00:00:00+00', 'a', 0, '/', 80),
	(33, '2024-05-01 00:25:00+00', 'b', 1, '/', 40000),
	(34, '2024-05-02 00:50:00+00', 'a', 2, '/', 94),
	(35, '2024-05-03 01:15:00+00', 'b', 3, '/', 101),
	(36, '2024-05-01 00:00:00+00', NULL, 0, '/', 108),
	(37, '2024-05-02 00:25:00+00', 'a', 1, '/', 115),
	(38, '2024-05-03 00:50:00+00', 'b', 2, '/health', 122),
	(39, '2024-05-01 01:15:00+00', 'a', 3, '/', 129),
	(40, '2024-05-02 00:00:00+00', 'b', 0, '/', 136),
	(41, '2024-05-03 00:25:00+00', NULL, 1, '/', 143),
	(42, '2024-05-01 00:50:00+00', 'a', 2, '/', 150),
	(43, '2024-05-02 01:15:00+00', 'b', 3, '/', 157),
	(44, '2024-05-03 00:00:00+00', 'a', 0, '/', 164),
	(46, '2024-05-02 00:50:00+00', NULL, 2, '/', 178),
	(47, '2024-05-03 01:15:00+00', 'a', 3, '/', 185),
	(48, '2024-05-01 00:00:00+00', 'b', 0, '/', 192);
INSERT INTO public.rules VALUES
	('^/health');
INSERT INTO public.small VALUES
	(1, 7, 'b'),
	(2, 14, NULL),
	(4, 28, 'b'),
	(5, 35, 'a'),
	(6, 42, 'b'),
	(8, 56, 'a'),
	(10, 70, 'a'),
	(12, 84, NULL),
	(13, 91, 'a'),
	(16, 112, 'b'),
	(17, 119, NULL),
	(18, 126, 'a'),
	(20, 140, 'a'),
	(22, 154, NULL),
	(24, 168, 'b'),
	(25, 31, 'b'),
	(26, 38, NULL),
	(28, 52, 'b'),
	(29, 59, 'a'),
	(30, 66, 'b'),
	(32, 80, 'a'),
	(34, 94, 'a'),
	(36, 108, NULL),
	(37, 115, 'a'),
	(40, 136, 'b'),
	(41, 143, NULL),
	(42, 150, 'a'),
	(44, 164, 'a'),
	(46, 178, NULL),
	(48, 192, 'b');
INSERT INTO public.tickets VALUES
	(1, '2024-06-01 00:00:49+00', '2024-05-02 00:25:00+00', 'b', 7),
	(2, '2024-06-01 00:00:50+00', '2024-05-03 00:50:00+00', NULL, 14),
	(3, '2024-06-01 00:00:51+00', '2024-05-01 01:15:00+00', 'a', 21),
	(4, '2024-06-01 00:00:52+00', '2024-05-02 00:00:00+00', 'b', 28),
	(5, '2024-06-01 00:00:53+00', '2024-05-03 00:25:00+00', 'a', 35),
	(6, '2024-06-01 00:00:54+00', '2024-05-01 00:50:00+00', 'b', 42),
	(7, '2024-06-01 00:00:55+00', '2024-05-02 01:15:00+00', NULL, 49),
	(8, '2024-06-01 00:00:56+00', '2024-05-03 00:00:00+00', 'a', 56),
	(9, '2024-06-01 00:00:57+00', '2024-05-01 00:25:00+00', 'b', 63),
	(10, '2024-06-01 00:00:58+00', '2024-05-02 00:50:00+00', 'a', 70),
	(11, '2024-06-01 00:00:59+00', '2024-05-03 01:15:00+00', 'b', 77),
	(13, '2024-06-01 00:01:01+00', '2024-05-02 00:25:00+00', 'a', 91),
	(14, '2024-06-01 00:01:02+00', '2024-05-03 00:50:00+00', 'b', 98),
	(15, '2024-06-01 00:01:03+00', '2024-05-01 01:15:00+00', 'a', 105),
	(16, '2024-06-01 00:01:04+00', '2024-05-02 00:00:00+00', 'b', 112),
	(17, '2024-06-01 00:01:05+00', '2024-05-03 00:25:00+00', NULL, 119),
	(18, '2024-06-01 00:01:06+00', '2024-05-01 00:50:00+00', 'a', 126),
	(19, '2024-06-01 00:01:07+00', '2024-05-02 01:15:00+00', 'b', 133),
	(20, '2024-06-01 00:01:08+00', '2024-05-03 00:00:00+00', 'a', 140),
	(21, '2024-06-01 00:01:09+00', '2024-05-01 00:25:00+00', 'b', 147),
	(22, '2024-06-01 00:01:10+00', '2024-05-02 00:50:00+00', NULL, 154),
	(12, '2024-06-01 00:01:19+00', '2024-05-01 00:00:00+00', NULL, 85),
	(24, '2024-06-01 00:01:20+00', '2024-05-01 00:00:00+00', 'b', 169),
	(25, '2024-06-01 00:02:09+00', '2024-05-02 00:25:00+00', 'b', 31),
	(26, '2024-06-01 00:02:10+00', '2024-05-03 00:50:00+00', NULL, 38),
	(27, '2024-06-01 00:02:11+00', '2024-05-01 01:15:00+00', 'a', 45),
	(28, '2024-06-01 00:02:12+00', '2024-05-02 00:00:00+00', 'b', 52),
	(29, '2024-06-01 00:02:13+00', '2024-05-03 00:25:00+00', 'a', 59),
	(30, '2024-06-01 00:02:14+00', '2024-05-01 00:50:00+00', 'b', 66),
	(31, '2024-06-01 00:02:15+00', '2024-05-02 01:15:00+00', NULL, 73),
	(32, '2024-06-01 00:02:16+00', '2024-05-03 00:00:00+00', 'a', 80),
	(33, '2024-06-01 00:02:17+00', '2024-05-01 00:25:00+00', 'b', 87),
	(34, '2024-06-01 00:02:18+00', '2024-05-02 00:50:00+00', 'a', 94),
	(35, '2024-06-01 00:02:19+00', '2024-05-03 01:15:00+00', 'b', 101),
	(36, '2024-06-01 00:02:20+00', '2024-05-01 00:00:00+00', NULL, 108),
	(37, '2024-06-01 00:02:21+00', '2024-05-02 00:25:00+00', 'a', 115),
	(38, '2024-06-01 00:02:22+00', '2024-05-03 00:50:00+00', 'b', 122),
	(39, '2024-06-01 00:02:23+00', '2024-05-01 01:15:00+00', 'a', 129),
	(40, '2024-06-01 00:02:24+00', '2024-05-02 00:00:00+00', 'b', 136),
	(41, '2024-06-01 00:02:25+00', '2024-05-03 00:25:00+00', NULL, 143),
	(42, '2024-06-01 00:02:26+00', '2024-05-01 00:50:00+00', 'a', 150),
	(43, '2024-06-01 00:02:27+00', '2024-05-02 01:15:00+00', 'b', 157),
	(44, '2024-06-01 00:02:28+00', '2024-05-03 00:00:00+00', 'a', 164),
	(45, '2024-06-01 00:02:29+00', '2024-05-01 00:25:00+00', 'b', 171),
	(46, '2024-06-01 00:02:30+00', '2024-05-02 00:50:00+00', NULL, 178),
	(47, '2024-06-01 00:02:31+00', '2024-05-03 01:15:00+00', 'a', 185),
	(48, '2024-06-01 00:02:32+00', '2024-05-01 00:00:00+00', 'b', 192);
INSERT INTO public.visits VALUES
	(2, 'first 14/2', '2024-05-03 00:50:00+00', NULL, 14),
	(3, 'first 21/3', '2024-05-01 01:15:00+00', 'a', 21),
	(4, 'first 28/4', '2024-05-02 00:00:00+00', 'b', 28),
	(5, 'first 35/5', '2024-05-03 00:25:00+00', 'a', 35),
	(6, 'first 42/6', '2024-05-01 00:50:00+00', 'b', 42),
	(7, 'first 49/7', '2024-05-02 01:15:00+00', NULL, 49),
	(8, 'first 56/8', '2024-05-03 00:00:00+00', 'a', 56),
	(9, 'first 63/9', '2024-05-01 00:25:00+00', 'b', 63),
	(10, 'first 70/10', '2024-05-02 00:50:00+00', 'a', 70),
	(11, 'first 77/11', '2024-05-03 01:15:00+00', 'b', 77),
	(12, 'first 84/12', '2024-05-01 00:00:00+00', NULL, 84),
	(13, 'first 91/13', '2024-05-02 00:25:00+00', 'a', 91),
	(14, 'first 98/14', '2024-05-03 00:50:00+00', 'b', 98),
	(15, 'first 105/15', '2024-05-01 01:15:00+00', 'a', 105),
	(16, 'first 112/16', '2024-05-02 00:00:00+00', 'b', 112),
	(17, 'first 119/17', '2024-05-03 00:25:00+00', NULL, 119),
	(18, 'first 126/18', '2024-05-01 00:50:00+00', 'a', 126),
	(19, 'first 133/19', '2024-05-02 01:15:00+00', 'b', 133),
	(20, 'first 140/20', '2024-05-03 00:00:00+00', 'a', 140),
	(21, 'first 147/21', '2024-05-01 00:25:00+00', 'b', 147),
	(22, 'first 154/22', '2024-05-02 00:50:00+00', NULL, 154),
	(23, 'first 161/23', '2024-05-03 01:15:00+00', 'a', 161),
	(24, 'first 168/24', '2024-05-01 00:00:00+00', 'b', 168),
	(25, 'first 31/1', '2024-05-02 00:25:00+00', 'b', 31),
	(26, 'first 38/2', '2024-05-03 00:50:00+00', NULL, 38),
	(27, 'first 45/3', '2024-05-01 01:15:00+00', 'a', 45),
	(28, 'first 52/4', '2024-05-02 00:00:00+00', 'b', 52),
	(29, 'first 59/5', '2024-05-03 00:25:00+00', 'a', 59),
	(30, 'first 66/6', '2024-05-01 00:50:00+00', 'b', 66),
	(31, 'first 73/7', '2024-05-02 01:15:00+00', NULL, 73),
	(32, 'first 80/8', '2024-05-03 00:00:00+00', 'a', 80),
	(33, 'first 87/9', '2024-05-01 00:25:00+00', 'b', 87),
	(34, 'first 94/10', '2024-05-02 00:50:00+00', 'a', 94),
	(35, 'first 101/11', '2024-05-03 01:15:00+00', 'b', 101),
	(36, 'first 108/12', '2024-05-01 00:00:00+00', NULL, 108),
	(37, 'first 115/13', '2024-05-02 00:25:00+00', 'a', 115),
	(38, 'first 122/14', '2024-05-03 00:50:00+00', 'b', 122),
	(39, 'first 129/15', '2024-05-01 01:15:00+00', 'a', 129),
	(40, 'first 136/16', '2024-05-02 00:00:00+00', 'b', 136),
	(41, 'first 143/17', '2024-05-03 00:25:00+00', NULL, 143),
	(42, 'first 150/18', '2024-05-01 00:50:00+00', 'a', 150),
	(43, 'first 157/19', '2024-05-02 01:15:00+00', 'b', 157),
	(44, 'first 164/20', '2024-05-03 00:00:00+00', 'a', 164),
	(45, 'first 171/21', '2024-05-01 00:25:00+00', 'b', 171),
	(46, 'first 178/22', '2024-05-02 00:50:00+00', NULL, 178),
	(47, 'first 185/23', '2024-05-03 01:15:00+00', 'a', 185),
	(48, 'first 192/24', '2024-05-01 00:00:00+00', 'b', 192);
SELECT pg_catalog.setval('millrace.audit_id_seq', 10, true);
SELECT pg_catalog.setval('millrace.checkpoints_id_seq', 27, true);
SELECT pg_catalog.setval('millrace.destinations_id_seq', 1, false);
SELECT pg_catalog.setval('millrace.export_messages_id_seq', 1, false);
SELECT pg_catalog.setval('millrace.files_id_seq', 2, true);
SELECT pg_catalog.setval('millrace.inbox_1__position_seq', 4, true);
SELECT pg_catalog.setval('millrace.inboxes_id_seq', 1, true);
SELECT pg_catalog.setval('millrace.keys_id_seq', 1, false);
SELECT pg_catalog.setval('millrace.loads_id_seq', 1, true);
SELECT pg_catalog.setval('millrace.outbox_id_seq', 1, false);
SELECT pg_catalog.setval('millrace.outputs_id_seq', 27, true);
SELECT pg_catalog.setval('millrace.pipelines_ordinal_seq', 10, true);
SELECT pg_catalog.setval('millrace.rebuilds_id_seq', 9, true);
SELECT pg_catalog.setval('millrace.runs_id_seq', 23, true);
SELECT pg_catalog.setval('millrace.tasks_id_seq', 13, true);
SELECT pg_catalog.setval('public.clicks_id_seq', 48, true);
SELECT pg_catalog.setval('public.orders_id_seq', 48, true);
SELECT pg_catalog.setval('public.requests_id_seq', 48, true);
SELECT pg_catalog.setval('public.tickets_id_seq', 48, true);
SELECT pg_catalog.setval('public.ticks', 152, true);
SELECT pg_catalog.setval('public.visits_id_seq', 48, true);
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
ALTER TABLE ONLY millrace.inbox_1
    ADD CONSTRAINT inbox_1_pkey PRIMARY KEY (_position);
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
ALTER TABLE ONLY public.clicks
    ADD CONSTRAINT clicks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.customers
    ADD CONSTRAINT customers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.small
    ADD CONSTRAINT small_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tickets
    ADD CONSTRAINT tickets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.visits
    ADD CONSTRAINT visits_pkey PRIMARY KEY (id);
CREATE UNIQUE INDEX calls_team_day_idx ON metrics.calls USING btree (team, day) NULLS NOT DISTINCT;
CREATE UNIQUE INDEX captured_daily_team_day_idx ON metrics.captured_daily USING btree (team, day) NULLS NOT DISTINCT;
CREATE UNIQUE INDEX captured_id_idx ON metrics.captured USING btree (id) NULLS NOT DISTINCT;
CREATE UNIQUE INDEX chained_team_idx ON metrics.chained USING btree (team) NULLS NOT DISTINCT;
CREATE UNIQUE INDEX clicks_team_day_idx ON metrics.clicks USING btree (team, day) NULLS NOT DISTINCT;
CREATE UNIQUE INDEX hourly_team_plan_hour_idx ON metrics.hourly USING btree (team, plan, hour) NULLS NOT DISTINCT;
CREATE UNIQUE INDEX overwritten_id_idx ON metrics.overwritten USING btree (id) NULLS NOT DISTINCT;
CREATE UNIQUE INDEX refreshed_team_day_idx ON metrics.refreshed USING btree (team, day) NULLS NOT DISTINCT;
CREATE UNIQUE INDEX tickets_id_idx ON metrics.tickets USING btree (id) NULLS NOT DISTINCT;
CREATE UNIQUE INDEX visits_team_day_idx ON metrics.visits USING btree (team, day) NULLS NOT DISTINCT;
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
CREATE UNIQUE INDEX rebuild_9_0_team_day_idx ON millrace.rebuild_9_0 USING btree (team, day) NULLS NOT DISTINCT;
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
CREATE PUBLICATION millrace_captured_02319d2fd38c780c WITH (publish = 'insert, update, delete, truncate');
ALTER PUBLICATION millrace_captured_02319d2fd38c780c ADD TABLE ONLY public.tickets;
