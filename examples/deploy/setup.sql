create schema raw_data;
create table raw_data.requests (
    id bigint generated always as identity primary key,
    team text not null,
    at timestamptz not null default now()
);
insert into raw_data.requests (team) select 'team-' || n % 12 from generate_series(1, 1200) n;
