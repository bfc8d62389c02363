create table notices (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    event TEXT not null,
    kind TEXT not null,
    date TEXT not null,
    title TEXT not null,
    text TEXT not null,
    primary key (key, seq)
);

create table outbox (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    target TEXT not null,
    event TEXT not null,
    body TEXT not null,
    state TEXT not null,
    attempts BIGINT not null,
    due_at TEXT not null,
    error TEXT,
    primary key (key, seq)
);

create index notices_by_date on notices (date);
create index outbox_by_state on outbox (state);

create table subscribers (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    target TEXT not null,
    seen BIGINT not null,
    primary key (key, seq)
);

