"""A web process's own copy of what search reads, for the tenants that it serves."""
