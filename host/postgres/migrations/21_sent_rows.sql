-- Oldest release: 0.1.0

-- sent: a row that a keyed export has, with the hash of that version. Its tenant is kept too, since one checkpoint may
-- serve them all.
alter table millrace.ledger drop constraint ledger_kind_check;
alter table millrace.ledger add constraint ledger_kind_check
    check (kind in ('waiting', 'orphan', 'set_aside', 'replay', 'seen', 'sent'));
alter table millrace.ledger add column hash bigint;
alter table millrace.ledger add column row_tenant text;
-- The latest time of any earlier version that was sent.
alter table millrace.ledger add column superseded_at timestamptz;
