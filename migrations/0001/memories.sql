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
    direction TEXT,
    evidence TEXT,
    confidence DOUBLE PRECISION,
    status TEXT not null,
    lift DOUBLE PRECISION,
    experiments BIGINT,
    supporting BIGINT,
    date TEXT,
    kind TEXT,
    sources TEXT not null,
    suggested TEXT,
    ruling TEXT,
    promoted_to TEXT,
    declined_at BIGINT,
    version BIGINT not null,
    cause TEXT not null,
    changed_on TEXT,
    batch_date TEXT,
    batch_version BIGINT,
    config_version TEXT,
    primary key (key, seq)
);

create table memory_questions (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    lesson TEXT not null,
    bet TEXT not null,
    date TEXT not null,
    answered_by TEXT,
    primary key (key, seq)
);

create table memory_recalls (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    memory TEXT not null,
    conversation TEXT not null,
    task TEXT not null,
    version BIGINT not null,
    primary key (key, seq)
);

create index memories_by_seq on memories (seq);
create index memories_by_superseded on memories (superseded) where superseded is not null;
create index memories_by_layer on memories (layer, scope, date);
create index memories_by_key on memories (layer, lever, "move", metric) where lever is not null;
create index memories_promoted on memories (promoted_to) where promoted_to is not null;
create index memory_questions_by_lesson on memory_questions (lesson);
create index memory_questions_by_bet on memory_questions (bet);
create index memory_recalls_by_memory on memory_recalls (memory, seq);

create table memory_segments (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    written_after BIGINT not null,
    through BIGINT not null,
    format BIGINT not null,
    size BIGINT not null,
    pages BIGINT not null,
    facets TEXT not null,
    documents BYTEA not null,
    primary key (key, seq)
);

create table memory_pages (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    segment BIGINT not null,
    number BIGINT not null,
    postings BYTEA not null,
    primary key (key, seq)
);

create table memory_bookmarks (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    name TEXT not null,
    through BIGINT not null,
    settings TEXT not null,
    primary key (key, seq)
);
