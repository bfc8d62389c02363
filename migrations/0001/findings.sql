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
    kind TEXT not null,
    first_seen TEXT not null,
    usual DOUBLE PRECISION not null,
    observed DOUBLE PRECISION not null,
    north_star_loss DOUBLE PRECISION,
    suspects TEXT not null,
    primary key (key, seq)
);

create table unchecked (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    date TEXT not null,
    analyst TEXT not null,
    note TEXT not null,
    primary key (key, seq)
);

create index findings_by_date on findings (date);
create index unchecked_by_date on unchecked (date);
