# The speed baseline for oneDNN: calls and milliseconds per primitive.
BEGIN{FS=","} $5=="exec"{c[$7]++;s[$7]+=$NF} END{for(n in c)print n,c[n],s[n]}
