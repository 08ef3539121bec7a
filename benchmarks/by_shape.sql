-- What the default report computes, for DuckDB: calls and times by routine and arguments.
SELECT call.name, regexp_replace(call.args, '0x[0-9a-f]+', '', 'g') AS args, count(*), sum(ns), max(ns), approx_quantile(ns, 0.5)
FROM (
    SELECT regexp_extract(line, 'MKL_VERBOSE (\w+)\((.*)\) ([0-9.]+)([num]?)s ', ['name', 'args', 'time', 'unit']) AS call,
           try_cast(call.time AS DOUBLE) * CASE call.unit WHEN 'n' THEN 1 WHEN 'u' THEN 1e3 WHEN 'm' THEN 1e6 ELSE 1e9 END AS ns
    FROM read_csv('big.log', columns = {line: VARCHAR}, delim = '\t', quote = '', header = false, auto_detect = false)
)
GROUP BY ALL
ORDER BY sum(ns) DESC
LIMIT 10
