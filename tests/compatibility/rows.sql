-- Each time, 40 more requests in the same two hours, with other durations.
insert into requests (at, team, customer_id, path, ms)
select timestamptz '2026-12-01 08:00Z' + n * interval '150 s', (array['a', 'b'])[1 + n % 2], n / 2 % 4,
       (array['/', '/cart', '/health'])[1 + n % 3], case n when 9 then 40000 else n * 7 + (select count(*) from requests) end
from generate_series(1, 40) n;
