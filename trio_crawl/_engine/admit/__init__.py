"""What is queued: the scope, the seeds' sites, and entries."""
