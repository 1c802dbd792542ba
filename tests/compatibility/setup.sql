-- The tables of millrace.toml. Customer 3 is missing, so that rows wait; `small` refuses some, so that they are set aside.
create table customers (id integer primary key, plan text not null);
insert into customers values (0, 'free'), (1, 'free'), (2, 'paid');
create table requests (
    id bigint generated always as identity primary key,
    at timestamptz not null,
    team text not null,
    customer_id integer not null,
    path text not null,
    ms integer not null
);
create table small (id bigint primary key, ms smallint, team text);
