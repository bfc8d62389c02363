create table emitted_changes (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    id TEXT not null,
    change TEXT not null,
    primary key (key, seq)
);

create table emitted_experiments (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    id TEXT not null,
    experiment TEXT not null,
    primary key (key, seq)
);

