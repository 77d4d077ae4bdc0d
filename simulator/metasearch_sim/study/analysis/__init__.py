"""From finished runs to intervals, contrasts and the summary."""
