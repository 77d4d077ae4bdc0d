"""Work on users' own runs and logs, with no simulation."""
