-- The orders in which the pages list things, so that a page reads only its own rows.
create index proposals_paged on proposals (date desc, rank, key);
create index proposals_paged_by_state on proposals (state, date desc, rank, key, seq, superseded);
create index proposals_by_settled_on on proposals (settled_on) where settled_on is not null;
create index settlements_paged on settlements (is_primary, end_date desc, key);
create index memories_paged on memories (layer, seq desc, key);
