from support.browser import *  # noqa: F403
from support.marked_up import marked_up  # noqa: F401
