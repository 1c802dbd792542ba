-- Oldest release: 0.1.0

-- Every `serve` process, and for a while those that were lost.
create table millrace.nodes (
    -- Drawn by the process. Each of its backends holds the shared advisory lock with this key.
    process bigint primary key,
    project text not null,
    name text not null,
    release text not null,
    -- Null while it takes no tasks. One that has ended never returns. It is a key, so that a commit's `for key share`
    -- holds off its end, though not its renewal.
    lease bigint unique,
    term interval not null,
    joined_at timestamptz not null default now(),
    renewed_at timestamptz not null default now(),
    lost_at timestamptz,
    -- For `pipeline/shard`: why it cannot reach that database, or null if it can.
    connections jsonb not null default '{}'
);

-- A node whose renewing connection has closed has died, unless it is back soon. One that is silent gets its whole term.
create function millrace.has_lapsed(process bigint, renewed_at timestamptz, term interval) returns boolean language sql as $$
    select case when renewed_at < clock_timestamp() - term then true
                when renewed_at < clock_timestamp() - term / 4 then pg_try_advisory_xact_lock(~process)
                else false end
$$;

-- The shards in force that are not retired.
create table millrace.shards (
    project text not null,
    pipeline text not null,
    shard text not null,
    preferred_node text,
    -- Whether each tenant is a task. If not, and until a tenant is known, one task with a null tenant stands for all.
    by_tenant boolean not null,
    primary key (project, pipeline, shard),
    foreign key (project, pipeline) references millrace.pipelines on delete cascade
);

create table millrace.tasks (
    id bigint generated always as identity primary key,
    project text not null,
    pipeline text not null,
    shard text not null,
    tenant text,
    -- The task is free unless a node has this lease. So neither a renewal nor a lease's end writes here.
    lease bigint,
    -- It is due until a run under a lease, begun no earlier than this, has been seen through.
    due_at timestamptz,
    -- The latest incremental run, or successful reset, that covered it and has ended, and how that went for this tenant.
    run_id bigint,
    state text,
    started_at timestamptz,
    finished_at timestamptz,
    succeeded_at timestamptz,
    caught_up_at timestamptz,
    -- Its latest failure, even if it has succeeded since.
    error text,
    failed_at timestamptz,
    unique nulls not distinct (project, pipeline, shard, tenant),
    foreign key (project, pipeline, shard) references millrace.shards on delete cascade
) with (fillfactor = 45);

alter table millrace.runs
    add column lease bigint,
    -- Null for all.
    add column tenants text[],
    -- Whether its process saw it through, whatever its state. One that was killed or stopped with its server was not.
    add column seen_through boolean not null default false,
    -- Pairs of tenant and error, if only some tenants failed.
    add column tenant_errors jsonb;

alter table millrace.schedule_marks
    add column cause text,
    -- Who is at the housekeeping that it started.
    add column process bigint;

-- Who has the turn to send.
alter table millrace.destinations add column process bigint;

-- Whoever may wait for a pipeline's tasks takes this first, so that none deadlock. Leases move by `skip locked`.
create function millrace.lock_tasks(project text, pipeline text) returns void language sql as $$
    select pg_advisory_xact_lock(hashtextextended(concat_ws('/', 'millrace', 'tasks', project, pipeline), 0))
$$;

-- Gives a shard the tasks that its checkpoints call for, and says whether they are by tenant.
-- Tenants are compared as arrays, in which nulls are equal and can be hashed.
create function millrace.list_tasks(s millrace.shards, due timestamptz) returns boolean language plpgsql as $$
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

-- A pipeline stands where the furthest behind of its tasks does, and has failed while any of them has.
create function millrace.sum_up_tasks(text, text) returns void language sql as $$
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
$$;

create function millrace.define_tasks(text, text, shards text[], preferred_nodes text[], by_tenant boolean)
returns void language sql as $$
    select millrace.lock_tasks($1, $2);
    delete from millrace.shards where (project, pipeline) = ($1, $2) and shard <> all ($3);
    insert into millrace.shards select $1, $2, *, $5 from unnest($3, $4)
    on conflict (project, pipeline, shard) do update
    set (preferred_node, by_tenant) = (excluded.preferred_node, excluded.by_tenant);
    select millrace.list_tasks(s, null) from millrace.shards s where (project, pipeline) = ($1, $2);
    select millrace.sum_up_tasks($1, $2);
$$;

select millrace.define_tasks(project, name, '{""}', '{null}', false) from millrace.pipelines where not removed;

create function millrace.note_caught_up(text, text, shard text, tenants text[], at timestamptz) returns void language sql as $$
    select millrace.lock_tasks($1, $2);
    update millrace.tasks set caught_up_at = greatest(caught_up_at, $5)
    where (project, pipeline, shard) = ($1, $2, $3)
      and ($4 is null or array[tenant] in (select array[given] from unnest($4) given));
    select millrace.sum_up_tasks($1, $2);
$$;

create function millrace.note_run_in_tasks() returns trigger language plpgsql as $$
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

-- A reset that fails has changed nothing, and one of a range says nothing of the other rows.
create trigger note_in_tasks after update of finished_at on millrace.runs for each row
    when (new.finished_at > coalesce(old.finished_at, '-infinity')
          and (new.kind = 'incremental'
               or new.kind = 'reset' and new.state = 'complete' and coalesce(new.scope ->> 'from', new.scope ->> 'to') is null))
    execute function millrace.note_run_in_tasks();

-- A schedule fires by making every task due, in the statement that moves its mark.
create function millrace.make_tasks_due() returns trigger language plpgsql as $$
begin
    perform millrace.lock_tasks(new.project, new.pipeline);
    update millrace.tasks set due_at = new.at where (project, pipeline) = (new.project, new.pipeline);
    return null;
end $$;

create trigger make_tasks_due after update on millrace.schedule_marks for each row
    when (new.duty = 'run' and new.state = 'started' and new.at > old.at) execute function millrace.make_tasks_due();

create function millrace.remove_tasks() returns trigger language plpgsql as $$
begin
    perform millrace.lock_tasks(old.project, old.name);
    delete from millrace.shards where (project, pipeline) = (old.project, old.name);
    return coalesce(new, old);
end $$;

create trigger remove_tasks before delete on millrace.pipelines for each row execute function millrace.remove_tasks();
create trigger retire_tasks before update on millrace.pipelines for each row when (new.removed)
    execute function millrace.remove_tasks();

-- Idle nodes wait for this, rather than read the tasks again and again.
create function millrace.wake_nodes() returns trigger language plpgsql as $$
begin
    perform pg_notify('millrace', coalesce(new.project, old.project));
    return null;
end $$;

create trigger wake_nodes after insert or update or delete on millrace.pipelines
    for each row execute function millrace.wake_nodes();
create trigger wake_nodes after insert or update on millrace.schedule_marks for each row execute function millrace.wake_nodes();
create trigger wake_nodes after delete on millrace.nodes for each row execute function millrace.wake_nodes();
create trigger wake_nodes_for_lease after update on millrace.nodes for each row when (new.lease is distinct from old.lease)
    execute function millrace.wake_nodes();

create view millrace.task_status as
select t.project, t.pipeline, t.shard, t.tenant, n.name as node, s.preferred_node,
       case when (n.connections ? place) is not true then 'unknown'
            when n.connections ->> place is null then 'connected' else 'unreachable' end as connection,
       n.connections ->> place as connection_error,
       t.due_at, t.run_id, t.state, t.caught_up_at, extract(epoch from now() - t.caught_up_at)::float8 as lag_seconds,
       t.error, t.failed_at
from millrace.tasks t
join millrace.shards s using (project, pipeline, shard)
left join millrace.nodes n using (lease), concat(t.pipeline, '/', t.shard) place;
