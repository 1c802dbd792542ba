-- Customers 4 to 6 come late, or never. No pipeline reads a column `spare`.
create table customers (id int primary key, plan text, spare int default 0);
insert into customers values (1, 'free'), (2, 'paid'), (3, null);
-- The rows up to the id `through` keep these values.
create table earlier_customers (id int, through bigint, plan text);
create table prices (org text, valid_from timestamptz, price numeric, primary key (org, valid_from));
insert into prices values ('a', '-infinity', 1.5), ('a', '2026-02-01 06:00Z', 2), ('b', '2026-01-30 00:00Z', 0.25);
create table rules (pattern text, spare int default 0);
insert into rules values ('^/health');
create view event_view as select id, version, stamp, at, org, customer, path, n from events;

-- In the first database, a copy of the rows of the second.
create table shard_events (id bigint, at timestamptz, org text, customer int, path text, n int);

-- Rows that have left `events`, as they were counted.
create table purged (id bigint, at timestamptz, org text, path text, n int, customer int, plan text, price numeric);

create function day(number int) returns timestamptz stable return timestamptz '2026-01-29 00:00Z' + number * interval '24 h';
create function pick(choices int, salt text) returns int return abs(hashtext(salt) % choices);

-- The same arguments give the same rows, on the days from `first_day` to 5.
create function drawn(salt int, count int, first_day int, orgs text[])
returns table (at timestamptz, org text, customer int, path text, n int)
begin atomic
    select day(first_day) + pick((6 - first_day) * 8, 'at' || i) * interval '170 min',
           orgs[1 + pick(cardinality(orgs), 'org' || i)],
           nullif(pick(7, 'customer' || i), 0),
           (array['/', '/cart', '/health', '', null])[1 + pick(5, 'path' || i)],
           nullif(pick(40, 'n' || i) - 5, 7)
    from generate_series(salt, salt + count - 1) i;
end;

-- Each tenant's oldest rows, before and after a purge. They pass every filter and are never edited, so that no other
-- delete looks like a purge.
create function oldest(first_day int, orgs text[])
returns table (at timestamptz, org text, customer int, path text, n int)
begin atomic
    select day(0) + hours * interval '1 h', org, customer, '/oldest', 1
    from unnest(orgs) org, (values (0, 1), (36, 1), (48, 1), (60, 3)) oldest (hours, customer) where hours >= first_day * 24;
end;

-- Declared stable, so that Citus calls it once, on the coordinator.
create function next_version() returns bigint stable language plpgsql as $$ begin return nextval('events_version_seq'); end $$;
