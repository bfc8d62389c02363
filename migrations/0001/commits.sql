-- One row: the stored format's version, the latest commit, and a name that the lake's files carry.
create table head (format BIGINT not null, seq BIGINT not null, id TEXT);
insert into head values (0, 0, null);

create table commits (
    seq BIGINT primary key,
    recorded_at TEXT not null,
    purpose TEXT not null
);
create index commits_by_time on commits (recorded_at);

-- The latest commit that touched each table.
create table table_heads (name TEXT primary key, seq BIGINT not null);
