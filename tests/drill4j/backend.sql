-- The tables of HEAD in which Drill4J's backend keeps its watermarks, its lock and its API keys.
create table metrics.etl_metadata (
    pipeline_name varchar not null, extractor_name varchar not null, loader_name varchar not null, group_id varchar not null,
    last_processed_at timestamp not null, last_run_at timestamp not null, status varchar not null, error_message text,
    created_at timestamp default now(), updated_at timestamp default now(),
    load_duration bigint default 0, extract_duration bigint default 0, rows_processed bigint default 0,
    last_load_duration bigint default 0, last_extract_duration bigint default 0, last_rows_processed bigint default 0);
create table metrics.etl_runs (
    orchestrator_name varchar(225), group_id varchar(225) not null default '', runs_count bigint not null default 0,
    status varchar(50) not null, last_started_at timestamp, last_finished_at timestamp, last_processed_at timestamp,
    lock_owner varchar(255), lock_expires_at timestamp,
    created_at timestamp not null default now(), updated_at timestamp not null default now());
do $$
declare
    context text[] := '{app_id, instance_id, build_id, test_session_id, test_definition_id, test_launch_id}';
    name text;
begin
    foreach name in array context loop
        execute format('alter table metrics.etl_metadata add %1$s varchar(225) not null default %2$L;
                        alter table metrics.etl_runs add %1$s varchar(225) not null default %2$L', name, '');
    end loop;
    execute format('alter table metrics.etl_metadata add primary key (pipeline_name, group_id, %1$s);
                    alter table metrics.etl_runs add primary key (orchestrator_name, group_id, %1$s)', array_to_string(context, ','));
end $$;

create schema auth;
create table auth.user (id serial primary key, username varchar(100), role varchar(20), blocked boolean);
create table auth.api_key (id serial primary key, user_id int references auth.user, api_key_hash varchar(100), expires_at timestamp);
