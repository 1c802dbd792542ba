CREATE SCHEMA raw_data;

-- Ten days, with two calls of each team in every hour.
CREATE TABLE raw_data.calls (id bigserial PRIMARY KEY, team text, class_name text DEFAULT 'd/Call', ms int DEFAULT 1, at timestamptz DEFAULT now());
INSERT INTO raw_data.calls (team, class_name, ms, at)
SELECT (ARRAY['red', 'blue', repeat('long', 40)])[1 + i % 3], (ARRAY['a', 'b', 'c', 'd', 'd'])[1 + i % 5] || '/Call',
       i * 7919 % 101, date_trunc('hour', now()) - interval '10 days' + i * interval '10 minutes'
FROM generate_series(0, 1439) i;
