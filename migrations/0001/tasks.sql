create table tasks (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    job TEXT not null,
    date TEXT not null,
    task TEXT not null,
    state TEXT not null,
    attempts BIGINT not null,
    input TEXT not null,
    unattended BIGINT not null,
    started_at TEXT,
    finished_at TEXT,
    retry_at TEXT,
    note TEXT,
    primary key (key, seq)
);

create index tasks_by_date on tasks (date);
create index tasks_by_state on tasks (state);

create table leases (
    name TEXT primary key,
    token BIGINT not null,
    holder TEXT not null,
    expires_at TEXT not null,
    progress_at TEXT not null
);

create table last_runs (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    job TEXT not null,
    finished_at TEXT not null,
    primary key (key, seq)
);

