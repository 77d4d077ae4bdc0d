"""Click logs in any of their usual forms, read into a row for each result shown."""

from metasearch_sim.formats.clicks.log import NOT_TRUTH, ClickLog
from metasearch_sim.formats.clicks.reader import Logs, read_clicks, read_log
from metasearch_sim.formats.clicks.visits import Visits

__all__ = ["NOT_TRUTH", "ClickLog", "Logs", "Visits", "read_clicks", "read_log"]
