-- Version 2 of the index. legacy.rs says how version 1 differs.

-- A row for each fetch. Of an address's rows, the last in key order at or before a time applies.
CREATE TABLE captures (
    origin TEXT NOT NULL,       -- https://example.com
    path TEXT NOT NULL,         -- '' for /robots.txt; otherwise in the canonical form of RFC 9309
    time INTEGER NOT NULL,      -- Unix milliseconds; the least integer if undated
    source INTEGER NOT NULL,    -- sources.id
    position INTEGER NOT NULL,  -- orders the captures of one source
    status INTEGER NOT NULL,    -- 0 for an answer that is not the site's own, such as a bot challenge
    body INTEGER,               -- bodies.id, for a 2xx status
    size INTEGER NOT NULL,      -- of the body, decompressed
    cut INTEGER NOT NULL,       -- 1 if the body is only the start of the file, followed by a NUL
    target_origin TEXT,         -- for a 3xx status
    target_path TEXT,
    payload INTEGER,            -- XXH3-64 of the WARC-Payload-Digest
    checksum INTEGER NOT NULL,  -- of the other columns
    PRIMARY KEY (origin, path, time, source, position)
) WITHOUT ROWID;

-- Each distinct body, as one zstd frame with a checksum.
CREATE TABLE bodies (id INTEGER PRIMARY KEY, zstd BLOB NOT NULL);

-- The XXH3-128 of each body, seeded with summary.seed. It finds a body that is stored already.
CREATE TABLE hashes (high INTEGER, low INTEGER, body INTEGER NOT NULL, PRIMARY KEY (high, low)) WITHOUT ROWID;

-- The files that were read.
CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT NOT NULL);

-- Revisit records whose original has not been found yet. A later --add may bring it.
CREATE TABLE revisits (
    source INTEGER, position INTEGER, origin TEXT, path TEXT, time INTEGER, payload INTEGER,
    original_origin TEXT, original_path TEXT, earliest INTEGER, latest INTEGER, may_have_payload INTEGER
);

-- finish.rs adds the table expected_counts, which tells a look-up whether damage has hidden a capture.

-- The pages that captures redirect to.
CREATE TABLE targets (origin TEXT, path TEXT, of_tdmrep INTEGER, PRIMARY KEY (origin, path, of_tdmrep)) WITHOUT ROWID;

-- Messages about broken captures. A message is shown if its size is at most the run's size limit.
-- The size is that of a body that was cut off, 0 for a revisit without an original, and otherwise -1.
CREATE TABLE faults (source INTEGER, position INTEGER, size INTEGER, message TEXT, PRIMARY KEY (source, position)) WITHOUT ROWID;

-- How many captures and origins have a body of each size, so that a run can count them for its own
-- size limit. An origin that has a sound capture under every limit is counted in the row (0, 0).
CREATE TABLE totals (cut INTEGER, size INTEGER, captures INTEGER, origins INTEGER, PRIMARY KEY (cut, size)) WITHOUT ROWID;

-- One row: the number of rows in captures, of broken captures, and of rows in revisits.
CREATE TABLE summary (seed INTEGER, captures INTEGER, broken INTEGER, revisits INTEGER);
