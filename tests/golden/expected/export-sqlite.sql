BEGIN TRANSACTION;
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
INSERT INTO "contexts" VALUES(1,0,2,'CPU',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "contexts" VALUES(2,0,2,'CPU',NULL,'solve',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "contexts" VALUES(3,0,2,'CPU',NULL,'solve/factor',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "contexts" VALUES(4,0,2,'CPU',NULL,'solve/factor',3,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "contexts" VALUES(5,NULL,NULL,'GPU0',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "contexts" VALUES(6,NULL,NULL,'CPU','brg:avx2',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "contexts" VALUES(7,1400,NULL,'GPU0',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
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
INSERT INTO "executions" VALUES(1,1,1,48200,NULL,1,3,NULL);
INSERT INTO "executions" VALUES(2,2,2,1250000,NULL,1,5,NULL);
INSERT INTO "executions" VALUES(3,2,2,1050000,NULL,1,6,NULL);
INSERT INTO "executions" VALUES(4,3,3,6100,NULL,1,8,NULL);
INSERT INTO "executions" VALUES(5,4,3,2400000,NULL,1,9,NULL);
INSERT INTO "executions" VALUES(6,5,4,90000,NULL,1,10,NULL);
INSERT INTO "executions" VALUES(7,6,2,830000,NULL,1,12,NULL);
INSERT INTO "executions" VALUES(8,7,1,210000,1,1,14,NULL);
INSERT INTO "executions" VALUES(9,8,1,14000,NULL,1,20,NULL);
INSERT INTO "executions" VALUES(10,9,1,55000,NULL,1,21,NULL);
INSERT INTO "executions" VALUES(11,10,5,NULL,NULL,1,22,NULL);
INSERT INTO "executions" VALUES(12,11,6,52000,NULL,1,25,NULL);
INSERT INTO "executions" VALUES(13,12,7,NULL,NULL,1,26,NULL);
CREATE TABLE meta (key TEXT NOT NULL, value);
INSERT INTO "meta" VALUES('mkltrace','0.2.0');
INSERT INTO "meta" VALUES('complete',1);
INSERT INTO "meta" VALUES('damaged_lines',1);
CREATE TABLE routines (id INTEGER PRIMARY KEY, name TEXT NOT NULL, library TEXT NOT NULL, family TEXT NOT NULL);
INSERT INTO "routines" VALUES(1,'DDOT','mkl','BLAS 1');
INSERT INTO "routines" VALUES(2,'DGEMM','mkl','BLAS 3');
INSERT INTO "routines" VALUES(3,'DGETRI','mkl','LAPACK');
INSERT INTO "routines" VALUES(4,'DPOTRF','mkl','LAPACK');
INSERT INTO "routines" VALUES(5,'FFT','mkl','FFT');
INSERT INTO "routines" VALUES(6,'ZGEMV','mkl','BLAS 2');
INSERT INTO "routines" VALUES(7,'mkl_sparse_d_mv','mkl','Sparse BLAS');
INSERT INTO "routines" VALUES(8,'vdRngGaussian','mkl','RNG');
INSERT INTO "routines" VALUES(9,'oneapi::mkl::blas::column_major::gemm[float]','mkl','BLAS 3');
INSERT INTO "routines" VALUES(10,'matmul','onednn','oneDNN');
INSERT INTO "routines" VALUES(11,'cublasDdot_v2','cublas','cuBLAS');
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
INSERT INTO "shapes" VALUES(1,1,'double','{"n":100000,"incx":1,"incy":1}',NULL,100000,NULL,'{"x":[100000],"y":[100000]}',200000,1600000);
INSERT INTO "shapes" VALUES(2,2,'double','{"transa":"N","transb":"T","m":300,"n":200,"k":100,"lda":300,"ldb":200,"ldc":300}',300,200,100,'{"a":[300,100],"b":[200,100],"c":[300,200]}',12000000,880000);
INSERT INTO "shapes" VALUES(3,3,'double','{"n":240,"lda":240,"query":true}',NULL,240,NULL,NULL,NULL,NULL);
INSERT INTO "shapes" VALUES(4,3,'double','{"n":240,"lda":240}',NULL,240,NULL,'{"a":[240,240]}',18374800,460800);
INSERT INTO "shapes" VALUES(5,4,'double','{"uplo":"U","n":500,"lda":500}',NULL,500,NULL,'{"a":[500,500]}',41791750,2000000);
INSERT INTO "shapes" VALUES(6,5,'double complex','{"precision":"double","domain":"complex","direction":"forward","placement":"in-place","lengths":[251],"batch":64}',NULL,NULL,NULL,'{"x":[64,251]}',640274,257024);
INSERT INTO "shapes" VALUES(7,6,'double complex','{"trans":"C","m":400,"n":400,"lda":400,"incx":1,"incy":1}',400,400,NULL,'{"a":[400,400],"x":[400],"y":[400]}',1280000,2572800);
INSERT INTO "shapes" VALUES(8,7,'double','{"op":"N","a_fmt":"csr","a_dims":"40x40","a_nnz":118,"descr":"GEN/L/N"}',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "shapes" VALUES(9,8,'double','{"method":2,"n":6400}',NULL,6400,NULL,NULL,NULL,NULL);
INSERT INTO "shapes" VALUES(10,9,'single','{"transa":"N","transb":"T","m":64,"n":64,"k":64,"lda":64,"ldb":64,"ldc":64}',64,64,64,'{"a":[64,64],"b":[64,64],"c":[64,64]}',524288,49152);
INSERT INTO "shapes" VALUES(11,10,'single','{"problem":"32x64:64x16","dtypes":"f32"}',NULL,NULL,NULL,NULL,65536,NULL);
INSERT INTO "shapes" VALUES(12,11,'double','{"n":4096}',NULL,4096,NULL,'{"x":[4096],"y":[4096]}',8192,65536);
CREATE TABLE sources (id INTEGER PRIMARY KEY, source TEXT NOT NULL);
INSERT INTO "sources" VALUES(1,'mixed.log');
CREATE VIEW calls AS
SELECT executions.id, name, library, family, precision, args, m, n, k, operands, flops,
       thread, threads, device, implementation, region, info, time_ns, rank, source, line,
       site, function, process, start_ns, via, bytes, nonzero_percent
FROM executions
JOIN shapes ON shapes.id = shape_id
JOIN routines ON routines.id = routine_id
JOIN contexts ON contexts.id = context_id
JOIN sources ON sources.id = source_id;
COMMIT;
