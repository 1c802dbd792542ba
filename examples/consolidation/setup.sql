create schema raw_data;
create table raw_data.web_orders (
    id bigint generated always as identity primary key,
    day date not null,
    cents integer not null
);
create table raw_data.till_receipts (
    id bigint generated always as identity primary key,
    day date not null,
    shop text not null,
    cents integer not null
);

insert into raw_data.web_orders (day, cents) values ('2027-03-01', 1200), ('2027-03-01', 800), ('2027-03-02', 5000);
insert into raw_data.till_receipts (day, shop, cents)
values ('2027-03-01', 'north', 500), ('2027-03-02', 'north', 700), ('2027-03-02', 'south', 300);

-- A source must exist before its pipeline is applied, so the outputs that others read are created here.
create schema metrics;
create table metrics.web_daily (day date primary key, orders bigint, cents bigint);
create table metrics.shop_daily (day date, shop text, orders bigint, cents bigint, primary key (day, shop));
create table metrics.sales_daily (day date primary key, orders bigint, cents bigint);

create materialized view metrics.best_day as select * from metrics.sales_daily order by cents desc limit 1;
