create table sittings (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    id TEXT not null,
    job TEXT not null,
    date TEXT not null,
    number BIGINT not null,
    input TEXT not null,
    pinned_seq BIGINT not null,
    opened_at TEXT not null,
    state TEXT not null,
    proposals TEXT not null,
    primary key (key, seq)
);

create table transcripts (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    id TEXT not null,
    job TEXT not null,
    date TEXT not null,
    task TEXT not null,
    title TEXT not null,
    role TEXT not null,
    model TEXT not null,
    started_at TEXT not null,
    state TEXT not null,
    note TEXT,
    primary key (key, seq)
);

create table turns (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    transcript TEXT not null,
    number BIGINT not null,
    kind TEXT not null,
    text TEXT not null,
    calls TEXT not null,
    failed BIGINT not null,
    wire TEXT,
    primary key (key, seq)
);

create table model_calls (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    transcript TEXT not null,
    turn BIGINT not null,
    job TEXT not null,
    date TEXT not null,
    task TEXT not null,
    model TEXT not null,
    outcome TEXT not null,
    attempts BIGINT not null,
    seconds DOUBLE PRECISION not null,
    input_tokens BIGINT,
    cached_tokens BIGINT,
    output_tokens BIGINT,
    cost DOUBLE PRECISION,
    charged_tokens BIGINT not null,
    charged_cost DOUBLE PRECISION not null,
    primary key (key, seq)
);


create index sittings_by_date on sittings (date);
create index transcripts_by_date on transcripts (date);
create index turns_by_transcript on turns (transcript);
create index model_calls_by_date on model_calls (date);
create index transcripts_by_seq on transcripts (seq);
