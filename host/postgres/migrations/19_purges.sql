-- Oldest release: 0.1.0

-- When Millrace took missing rows for a purge that may yet prove to be a deletion, and what `newest` was without that.
alter table millrace.removals add column presumed_at timestamptz;
alter table millrace.removals add column certain timestamptz;
