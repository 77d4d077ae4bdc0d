"""Which of several brokers answers each search."""
