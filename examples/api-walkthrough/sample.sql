create schema raw_data;
create table raw_data.requests (
    id bigint generated always as identity primary key,
    path text not null,
    status bigint not null,
    bytes bigint not null
);

insert into raw_data.requests (path, status, bytes)
values ('/', 200, 1000), ('/', 500, 30), ('/cart', 200, 400), ('/cart', 403, 20), ('/old', 404, 50);
