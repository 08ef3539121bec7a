"""From a profile to figures, findings and differences. The sentences about them are in `reports`.

Every table, page and Python row is one query: filter, group, measure.

    model/selection.py   filters the tallies
    fields.py            groups them: the values of --by
    figures.py           measures a group: the values of --columns
    ranking.py           orders the groups
    stats.py             holds what these need to know of the whole profile
"""
