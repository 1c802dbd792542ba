-- A browser that has signed in to the console.
create table millrace.sign_ins (
    project text not null,
    -- Of the token in its cookie.
    hash bytea primary key,
    -- Null for MILLRACE_API_KEY.
    key_id bigint references millrace.keys on delete cascade,
    expires_at timestamptz not null
);
