-- Each time, more rows for every table of the first database, and changes to those that may change.
update orders set ms = ms + 1, stamp = default where id % 4 = 0;
update tickets set ms = ms + 1, stamp = default where id % 12 = 0;
delete from tickets where id = (select max(id) - 1 from tickets);

insert into requests (at, team, customer_id, path, ms)
select at, team, n % 4, case n % 7 when 0 then '/health' else '/' end, case n when 9 then 40000 else ms end from new_rows();
insert into clicks (at, team, ms) select at, team, ms from new_rows();
insert into orders (at, team, ms) select at, team, ms from new_rows();
insert into tickets (at, team, ms) select at, team, ms from new_rows();
insert into visits (visit, at, team, ms) select 'first ' || ms || '/' || n, at, team, ms from new_rows();
