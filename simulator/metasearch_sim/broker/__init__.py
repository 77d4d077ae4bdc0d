"""The broker: it selects engines, gathers their lists, and runs the stages. It never sees the truth."""
