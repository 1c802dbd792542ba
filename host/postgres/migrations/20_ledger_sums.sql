-- Oldest release: 0.1.0

-- Sums of a checkpoint's ledger, so that a poll need not read that: a hash of the rows that are to be read again or
-- passed over, and how many are to be read again.
alter table millrace.checkpoints add column ledger_digest bigint not null default 0;
alter table millrace.checkpoints add column unfinished_rows bigint not null default 0;

-- Its argument is 1 for rows that have come, and -1 for rows that have gone.
create function millrace.sum_ledger() returns trigger language plpgsql as $$
begin
    update millrace.checkpoints c
    set ledger_digest = ledger_digest # digest, unfinished_rows = unfinished_rows + tg_argv[0]::int * unfinished
    from (select checkpoint_id, count(*) filter (where kind <> 'seen') as unfinished,
                 bit_xor(hashtextextended(concat(kind, identity, position, parent, parent_key), 0)) as digest
          from changed where kind in ('waiting', 'replay', 'seen') group by 1) sums
    where c.id = sums.checkpoint_id;
    return null;
end $$;

create trigger sum_inserted after insert on millrace.ledger
    referencing new table as changed execute function millrace.sum_ledger(1);
create trigger sum_updated_from after update on millrace.ledger
    referencing old table as changed execute function millrace.sum_ledger('-1');
create trigger sum_updated_to after update on millrace.ledger
    referencing new table as changed execute function millrace.sum_ledger(1);
create trigger sum_deleted after delete on millrace.ledger
    referencing old table as changed execute function millrace.sum_ledger('-1');

update millrace.checkpoints c set ledger_digest = digest, unfinished_rows = unfinished
from (select checkpoint_id, count(*) filter (where kind <> 'seen') as unfinished,
             bit_xor(hashtextextended(concat(kind, identity, position, parent, parent_key), 0)) as digest
      from millrace.ledger where kind in ('waiting', 'replay', 'seen') group by 1) sums
where c.id = sums.checkpoint_id;
