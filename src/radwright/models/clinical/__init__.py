"""Clinical decoding: estimate each finding's probability, then write the report that fits."""
