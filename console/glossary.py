"""What the console's own words mean. A page names those that it uses in its `legend`."""

TERMS = {
    "trust": "What an agent may do. 0: nothing. 1: read and write in its fleet. 2: also read other "
    "fleets. 3: also change any shared memory.",
    "p95": "The time within which 95 of 100 searches were answered.",
    "relevance": "The chance that a memory is on the query's subject.",
    "score": "What the hits are ordered by: the sum of the bars.",
    "meaning": "How close a memory is to the query, in whatever words.",
    "keywords": "How well the query's words match, the rare ones most.",
    "coverage": "How many of the query's words it has.",
    "freshness": "What it loses for having lain unused.",
    "activation": "What it gains for its weight, and for having been used.",
    "weight": "How important its author or its outcomes have made it, from 0 to 1.",
}
