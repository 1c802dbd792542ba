-- Each time, more rows for the second database.
insert into visits (visit, at, team, ms) select 'second ' || ms || '/' || n, at, team, ms from new_rows();
