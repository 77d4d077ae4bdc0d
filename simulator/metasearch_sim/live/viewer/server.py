"""Serving a Solara page on loopback, with nothing fetched from or sent to the internet."""

import os
import socket
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from metasearch_agents.core.errors import InputError

_SETTINGS = {
    "SOLARA_APP": __name__,
    "SOLARA_MODE": "production",
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false",
    "SOLARA_ASSETS_EXTRA_LOCATIONS": str(Path(__file__).with_name("assets")),
    "SOLARA_THEME_SHOW_BANNER": "false",
    # Solara's proxy would download whatever it lacks, so the files of solara-assets are served in its place.
    "SOLARA_ASSETS_PROXY": "false",
    "SOLARA_ASSETS_CDN": "/installed/",
}

Page: Any = None
"""Solara imports the module that `SOLARA_APP` names, and shows its `Page`."""


def configure() -> None:
    """Check that the extra is installed, and set Solara up. It reads its settings when first imported."""
    if not all(map(find_spec, ("solara", "solara_assets"))):
        raise InputError('`view` needs the viz extra. In the project\'s folder, run: pip install ".[viz]"')
    os.environ.update(_SETTINGS)
    # These speak to Mesa's authors, and to those who embed a page in another site.
    warnings.filterwarnings("ignore", r".*`use_state` found despite|Cookies with samesite", module="solara")


def serve(page: Any, port: int) -> None:
    """Serve a Solara component until interrupted, and print its address. Port 0 takes a free one."""
    global Page
    Page = page
    import uvicorn
    from solara.server import settings
    from solara.server.starlette import app
    from starlette.routing import Mount
    from starlette.staticfiles import StaticFiles

    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"cannot use port {port}: {os.strerror(error.errno or 0)}. Choose another --port.") from None
    port = listener.getsockname()[1]
    app.routes.insert(0, Mount("/installed", StaticFiles(directory=settings.assets.proxy_cache_dir)))
    app.routes.insert(0, Mount("/plotly", StaticFiles(packages=[("plotly", "package_data")])))
    app.routes.insert(0, Mount("/figures", StaticFiles(packages=[("metasearch_sim.reporting", "templates")])))
    print(f"Open http://127.0.0.1:{port}/ in a browser. Ctrl-C stops it.", flush=True)
    config = uvicorn.Config(_own_pages_only(app, port), log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])


def _own_pages_only(app: Any, port: int) -> Any:
    """Refuse other web sites open in the same browser, which can reach loopback too."""
    from starlette.datastructures import Headers
    from starlette.responses import PlainTextResponse
    from starlette.websockets import WebSocketClose

    async def guarded(scope: Any, receive: Any, send: Any) -> None:
        headers = Headers(raw=scope.get("headers", []))
        host = headers.get("host", "")
        own = host.partition(":")[0] in ("127.0.0.1", "localhost")
        if scope["type"] == "lifespan" or (own and headers.get("origin") in (None, f"http://{host}")):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse(f"Open http://127.0.0.1:{port}/", 403)(scope, receive, send)

    return guarded
