-- Whether the checkpoint stands for every tenant, as where each run rebuilds.
alter table millrace.checkpoints add column shared boolean not null default false;

-- A tenant's own periods, such as `30d`. Null leaves the period to the definition.
create table millrace.retention_settings (
    project text not null,
    pipeline text not null,
    tenant text,
    raw text,
    metrics text,
    updated_at timestamptz not null default now(),
    updated_by text not null,
    unique nulls not distinct (project, pipeline, tenant),
    foreign key (project, pipeline) references millrace.pipelines on delete cascade
);

-- The newest `time` among the raw rows that retention has removed and that the metrics still count.
create table millrace.removals (
    project text not null,
    pipeline text not null,
    tenant text,
    newest timestamptz not null,
    unique nulls not distinct (project, pipeline, tenant),
    foreign key (project, pipeline) references millrace.pipelines on delete cascade
);

-- A digest of each row that a watched query last gave, in order.
create table millrace.watches (
    project text not null,
    pipeline text not null,
    -- Of the watch's definition, so that editing it is not taken for a change of its rows.
    fingerprint text not null,
    tenant text,
    digests bigint[] not null,
    unique nulls not distinct (project, pipeline, fingerprint, tenant),
    foreign key (project, pipeline) references millrace.pipelines on delete cascade
);
