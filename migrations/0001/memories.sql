create table memories (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    id TEXT not null,
    layer TEXT not null,
    claim TEXT not null,
    basis TEXT not null,
    scope TEXT,
    lever TEXT,
    "move" TEXT,
    metric TEXT,
    evidence TEXT,
    confidence DOUBLE PRECISION,
    status TEXT not null,
    version BIGINT not null,
    cause TEXT not null,
    primary key (key, seq)
);

