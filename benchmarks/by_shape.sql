-- What the default report computes, for DuckDB: calls and times by routine and arguments.
WITH lines AS (
    FROM read_csv('big.log', columns = {line: VARCHAR}, delim = '\t', quote = '', header = false, auto_detect = false)
), parsed AS (
    SELECT unnest(regexp_extract(line, 'MKL_VERBOSE (\w+)\((.*)\) ([0-9.]+)([num]?)s ', ['name', 'args', 'amount', 'unit']))
    FROM lines
), calls AS (
    SELECT name, regexp_replace(args, '0x[0-9a-f]+', '', 'g') AS shape,
           try_cast(amount AS DOUBLE) * CASE unit WHEN 'n' THEN 1 WHEN 'u' THEN 1e3 WHEN 'm' THEN 1e6 ELSE 1e9 END AS ns
    FROM parsed
)
SELECT name, shape, count(*), sum(ns) AS total, max(ns), approx_quantile(ns, 0.5)
FROM calls GROUP BY name, shape ORDER BY total DESC LIMIT 10
