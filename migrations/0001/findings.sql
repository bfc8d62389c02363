create table findings (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    date TEXT not null,
    id TEXT not null,
    rank BIGINT not null,
    game TEXT not null,
    metric TEXT not null,
    tier TEXT not null,
    subject TEXT,
    onset TEXT,
    change_id TEXT,
    players_at_stake DOUBLE PRECISION not null,
    analyst TEXT not null,
    summary TEXT not null,
    evidence TEXT not null,
    primary key (key, seq)
);

create index findings_by_date on findings (date);
