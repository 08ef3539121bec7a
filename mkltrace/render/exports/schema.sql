-- A released version of this schema only ever gains tables and columns.
PRAGMA application_id = 0x4D4B4C54; -- "MKLT"
PRAGMA user_version = 2; -- in version 1, `library` was 'mkl' for the calls of any BLAS

CREATE TABLE meta (key TEXT NOT NULL, value);
CREATE TABLE sources (id INTEGER PRIMARY KEY, source TEXT NOT NULL);
CREATE TABLE routines (id INTEGER PRIMARY KEY, name TEXT NOT NULL, library TEXT NOT NULL, family TEXT NOT NULL);
CREATE TABLE shapes (
    id INTEGER PRIMARY KEY,
    routine_id INTEGER NOT NULL REFERENCES routines,
    precision TEXT,
    args TEXT NOT NULL, -- JSON
    m INTEGER,
    n INTEGER,
    k INTEGER,
    operands TEXT, -- JSON
    flops INTEGER,
    bytes INTEGER
);
CREATE TABLE contexts (
    id INTEGER PRIMARY KEY,
    thread INTEGER,
    threads INTEGER,
    device TEXT,
    implementation TEXT,
    region TEXT,
    info INTEGER,
    site TEXT,
    function TEXT,
    process INTEGER,
    via TEXT,
    nonzero_percent REAL
);
CREATE TABLE executions (
    id INTEGER PRIMARY KEY,
    shape_id INTEGER NOT NULL REFERENCES shapes,
    context_id INTEGER NOT NULL REFERENCES contexts,
    time_ns INTEGER,
    rank INTEGER,
    source_id INTEGER NOT NULL REFERENCES sources,
    line INTEGER NOT NULL,
    start_ns INTEGER
);

CREATE VIEW calls AS
SELECT executions.id, name, library, family, precision, args, m, n, k, operands, flops,
       thread, threads, device, implementation, region, info, time_ns, rank, source, line,
       site, function, process, start_ns, via, bytes, nonzero_percent
FROM executions
JOIN shapes ON shapes.id = shape_id
JOIN routines ON routines.id = routine_id
JOIN contexts ON contexts.id = context_id
JOIN sources ON sources.id = source_id;
