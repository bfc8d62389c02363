create table deliveries (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    id TEXT not null,
    game TEXT not null,
    route TEXT not null,
    state TEXT not null,
    run BIGINT not null,
    date TEXT not null,
    opened_at TEXT not null,
    step TEXT,
    attempt BIGINT not null,
    seconds DOUBLE PRECISION not null,
    base TEXT,
    revision TEXT,
    summary TEXT,
    diff TEXT,
    gates TEXT not null,
    log TEXT not null,
    problems TEXT not null,
    note TEXT,
    due_at TEXT,
    decided_by TEXT,
    callback TEXT,
    experiment TEXT,
    primary key (key, seq)
);

create table screenshots (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    delivery TEXT not null,
    revision TEXT not null,
    name TEXT not null,
    png BYTEA not null,
    primary key (key, seq)
);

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

create index deliveries_by_state on deliveries (state);
create index screenshots_by_delivery on screenshots (delivery);
