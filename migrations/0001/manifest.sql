create table batch_files (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    batch TEXT not null,
    source TEXT not null,
    file TEXT not null,
    experiments TEXT not null,
    primary key (key, seq)
);

create table live_files (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    path TEXT not null,
    source TEXT not null,
    batch TEXT not null,
    file TEXT not null,
    experiments TEXT not null,
    primary key (key, seq)
);

create table expired_files (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    path TEXT not null,
    primary key (key, seq)
);

create table unit_summaries (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    experiment TEXT not null,
    date TEXT not null,
    summary TEXT not null,
    primary key (key, seq)
);

create index batch_files_by_batch on batch_files (batch);
create index batch_files_by_source on batch_files (source, batch);
create index live_files_by_superseded on live_files (superseded);
create index unit_summaries_by_experiment on unit_summaries (experiment);
create index unit_summaries_by_date on unit_summaries (date);
