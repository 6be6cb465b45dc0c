"""`fleetlore hook`. An agent waits for it, so all but `delivery` import next to nothing."""
