"""Click logs in any of their usual forms, read into a row for each result shown."""

from metasearch_sim.formats.clicks.log import NOT_TRUTH, ClickLog
from metasearch_sim.formats.clicks.reader import Logs, read_clicks

__all__ = ["NOT_TRUTH", "ClickLog", "Logs", "read_clicks"]
