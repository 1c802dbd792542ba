create schema raw;
create table raw.requests (
    id bigint generated always as identity primary key,
    at timestamptz not null,
    endpoint text not null,
    user_agent text not null,
    status integer not null,
    ms integer not null
);
create index on raw.requests (at);

-- Made-up requests of the last while, with more of them by day than by night.
create procedure raw.add_requests(requests integer, span interval) language sql as $$
    insert into raw.requests (at, endpoint, user_agent, status, ms)
    select at, (array['/search', '/search', '/search', '/cart', '/cart', '/pay'])[1 + floor(random() * 6)],
           (array['Firefox', 'Chrome', 'Safari', 'curl/8', 'bot/2'])[1 + floor(random() * 5)],
           case when random() < 0.02 then 500 else 200 end, 5 + 400 * random() ^ 4
    from (select now() - span * random() as at from generate_series(1, requests * 10)) times
    where random() < 0.6 - 0.4 * cos(extract(epoch from at) * pi() / 43200) limit requests
$$;

call raw.add_requests(20000, '2 days');
