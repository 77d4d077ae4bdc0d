"""From a scenario file to the runs that it asks for: arms, sweeps and planned contrasts."""
