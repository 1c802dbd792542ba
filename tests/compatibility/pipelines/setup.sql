-- The tables of millrace.toml, for both databases. Of the second, only `visits` is read.

-- Rises with each call, and lies in the past on any machine.
create sequence ticks;
create function stamp() returns timestamptz return timestamptz '2024-06-01 00:00Z' + nextval('ticks') * interval '1 s';

-- Customer 3 is missing, so that rows wait. `small` refuses some rows, so that they are set aside.
create table customers (id integer primary key, plan text not null);
insert into customers values (0, 'free'), (1, 'free'), (2, 'paid');
create table rules as select '^/health' as pattern;
create table small (id bigint primary key, ms smallint, team text);

create table requests (id bigserial primary key, at timestamptz, team text, customer_id integer, path text, ms integer);
create table clicks (id bigserial primary key, stamp timestamptz default stamp(), at timestamptz, team text, ms integer);
create table orders (id bigserial primary key, stamp timestamptz default stamp(), at timestamptz, team text, ms integer);
create table tickets (id bigserial primary key, stamp timestamptz default stamp(), at timestamptz, team text, ms integer);
alter table tickets replica identity full;
create table visits (id bigserial primary key, visit text not null, at timestamptz, team text, ms integer);

-- The rows of the collectors' files whose interval has closed.
create table calls (at timestamptz, team text, ms integer);

-- Each time 24 rows on the same three days, with other durations.
create function new_rows() returns table (n integer, at timestamptz, team text, ms integer)
begin atomic
    select n, timestamptz '2024-05-01 00:00Z' + n % 3 * interval '24 h' + n % 4 * interval '25 min',
           (array['a', 'b', null, 'a', 'b'])[1 + n % 5], n * 7 + (select count(*) from visits)::integer
    from generate_series(1, 24) n;
end;
