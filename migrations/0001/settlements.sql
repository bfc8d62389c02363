create table settlements (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    experiment TEXT not null,
    variant TEXT not null,
    metric TEXT not null,
    control TEXT not null,
    game TEXT,
    start_date TEXT,
    end_date TEXT,
    lever TEXT,
    "move" TEXT,
    is_primary BIGINT not null,
    better TEXT not null,
    control_n BIGINT,
    control_mean DOUBLE PRECISION,
    variant_n BIGINT,
    variant_mean DOUBLE PRECISION,
    effect DOUBLE PRECISION,
    effect_low DOUBLE PRECISION,
    effect_high DOUBLE PRECISION,
    p_value DOUBLE PRECISION,
    lift DOUBLE PRECISION,
    lift_low DOUBLE PRECISION,
    lift_high DOUBLE PRECISION,
    lift_error DOUBLE PRECISION,
    shrunk_lift DOUBLE PRECISION,
    p_adjusted DOUBLE PRECISION,
    srm_p DOUBLE PRECISION,
    result TEXT not null,
    reason TEXT,
    decision TEXT,
    decision_reason TEXT,
    warnings TEXT not null,
    forecast_low DOUBLE PRECISION,
    forecast_high DOUBLE PRECISION,
    method TEXT,
    horizon TEXT not null,
    cap DOUBLE PRECISION,
    raw_effect DOUBLE PRECISION,
    raw_effect_low DOUBLE PRECISION,
    raw_effect_high DOUBLE PRECISION,
    raw_p_value DOUBLE PRECISION,
    raw_lift DOUBLE PRECISION,
    segments TEXT not null,
    snapshot_date TEXT,
    version BIGINT not null,
    settled_on TEXT,
    primary key (key, seq)
);

create table experiment_terms (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    experiment TEXT not null,
    standing TEXT not null,
    end_date TEXT not null,
    listed TEXT not null,
    frozen TEXT,
    basis TEXT,
    version BIGINT not null,
    primary key (key, seq)
);

create table looks (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    experiment TEXT not null,
    variant TEXT not null,
    metric TEXT not null,
    game TEXT not null,
    date TEXT not null,
    end_date TEXT not null,
    is_primary BIGINT not null,
    control_n BIGINT,
    variant_n BIGINT,
    lift DOUBLE PRECISION,
    lift_low DOUBLE PRECISION,
    lift_high DOUBLE PRECISION,
    stop TEXT,
    primary key (key, seq)
);

create table settlement_bookmarks (
    key TEXT not null,
    seq BIGINT not null,
    superseded BIGINT,
    name TEXT not null,
    read_to BIGINT not null,
    primary key (key, seq)
);

create index settlements_by_experiment on settlements (experiment);
create index settlements_by_settled_on on settlements (settled_on);
create index settlements_by_metric on settlements (metric, end_date);
create index settlements_by_lever on settlements (lever, "move", metric) where lever is not null;
create index settlements_by_seq on settlements (seq);
create index settlements_by_superseded on settlements (superseded) where superseded is not null;
create index experiment_terms_by_standing on experiment_terms (standing, superseded, end_date);
create index looks_by_superseded on looks (superseded);
