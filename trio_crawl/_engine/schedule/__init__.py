"""What starts now: the jobs in hand, the scheduler and the dispatcher."""
