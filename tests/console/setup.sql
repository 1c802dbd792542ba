CREATE SCHEMA raw_data;

CREATE TABLE raw_data.calls (id bigserial PRIMARY KEY, team text, class_name text, at timestamptz DEFAULT now());
INSERT INTO raw_data.calls (team, class_name)
VALUES ('red', 'a/One'), ('red', 'b/Two'), ('red', 'c/Three'), ('{markup}', 'a/One'), ('{markup}', 'b/Two');

CREATE TABLE raw_data.notes (id bigserial PRIMARY KEY, note text);
INSERT INTO raw_data.notes (note) VALUES ('1'), ('2'), ('{markup}');
