create table millrace.keys (
    id bigint generated always as identity primary key,
    project text not null,
    name text not null,
    role text not null check (role in ('read', 'operate', 'admin')),
    -- How the key begins. It finds the row, and is no secret.
    prefix text not null unique,
    -- SHA-256 of the whole key. Keys are random, so a slow hash would add nothing.
    hash bytea not null,
    created_at timestamptz not null default now(),
    created_by text not null,
    revoked_at timestamptz
);

-- A request is entered before it is carried out, so that no crash can hide a change.
create table millrace.audit (
    id bigint generated always as identity primary key,
    project text not null,
    at timestamptz not null default clock_timestamp(),
    actor text not null,
    action text not null,
    target text not null,
    -- The HTTP status of the reply. Null if none was sent, or the change did not come by HTTP.
    status smallint,
    detail text
);

create index on millrace.audit (project, id);
