create table batches (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    date TEXT not null,
    version BIGINT not null,
    state TEXT not null,
    primary key (key, seq)
);

create table batch_versions (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    date TEXT not null,
    version BIGINT not null,
    state TEXT not null,
    fingerprint TEXT not null,
    files TEXT not null,
    problems TEXT not null,
    warnings TEXT not null,
    quarantined TEXT not null,
    primary key (key, seq)
);

create table waivers (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    date TEXT not null,
    rule TEXT not null,
    game TEXT,
    author TEXT not null,
    reason TEXT not null,
    primary key (key, seq)
);

create table baseline_resets (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    date TEXT not null,
    source TEXT not null,
    game TEXT not null,
    field TEXT not null,
    primary key (key, seq)
);

create index batches_by_date on batches (date);
create index batch_versions_by_date on batch_versions (date);
create index waivers_by_date on waivers (date);
