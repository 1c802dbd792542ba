create schema raw_data;

create table raw_data.orders (
    id bigint generated always as identity primary key,
    placed_at timestamptz not null,
    status text not null,
    cents bigint not null
);

-- So that the log says which day a row was in before it was updated or deleted.
alter table raw_data.orders replica identity full;

insert into raw_data.orders (placed_at, status, cents)
select '2027-01-01'::timestamptz + n * interval '7 minutes', 'placed', 500 + n * 37 % 9000
from generate_series(1, 1000) n;
