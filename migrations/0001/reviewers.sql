create table reviewers (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    name TEXT not null,
    token_hash TEXT not null,
    added_by TEXT not null,
    added_at TEXT not null,
    primary key (key, seq)
);

