-- A day of made-up requests. Run it again for more.
create schema if not exists raw_data;
create table if not exists raw_data.requests (
    id bigint generated always as identity primary key,
    at timestamptz not null default now(),
    path text not null,
    user_id integer,
    bytes integer not null,
    ms double precision not null
);

insert into raw_data.requests (at, path, user_id, bytes, ms)
select now() - random() * interval '1 day', (array['/', '/cart', '/search', '/health'])[1 + n % 4],
       random() * 500, 200 + random() * 5000, round(5 + 400 * random() ^ 4)
from generate_series(1, 20000) n;
