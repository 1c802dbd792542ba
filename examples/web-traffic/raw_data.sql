-- Three days of made-up requests. Customer 20 is left out, so that some rows wait.
create schema raw_data;
create table raw_data.customers (id integer primary key, plan text not null);
create table raw_data.ignored_paths (id integer generated always as identity primary key, pattern text not null);
create table raw_data.requests (
    id bigint generated always as identity primary key,
    at timestamptz not null default now(),
    customer_id integer not null,
    user_id integer not null,
    path text not null,
    bytes integer not null,
    ms double precision not null
);

insert into raw_data.customers select n, (array['free', 'team', 'enterprise'])[1 + n % 3] from generate_series(1, 19) n;
insert into raw_data.ignored_paths (pattern) values ('^/health'), ('\.(css|js)$');
insert into raw_data.requests (at, customer_id, user_id, path, bytes, ms)
select timestamptz '2026-01-05 00:00Z' + n * interval '8 seconds', 1 + n % 20, n * 7 % 900,
       (array['/', '/search', '/cart', '/health', '/app.js', '/orders', '/login'])[1 + n % 7], 200 + n * 37 % 9000, 5 + n * 13 % 400
from generate_series(0, 32399) n;
