"""Real servers, in and out."""
