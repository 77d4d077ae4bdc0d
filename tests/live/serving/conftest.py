from support.browser import *  # noqa: F403
from support.servers import *  # noqa: F403
