"""What passes between the agents and the broker. None of it is ground truth."""
