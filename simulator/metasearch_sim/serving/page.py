"""The search page that `serve` gives a browser."""

from functools import cache
from typing import Any

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from metasearch_sim.remote.urls import is_url
from metasearch_sim.serving.answers import DECIMALS

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'",
    "Referrer-Policy": "no-referrer",
}


def page(status: int = 200, **values: Any) -> web.Response:
    """Return the page, filled in with `values`. It runs no script and loads nothing."""
    return web.Response(text=_template().render(values), status=status, content_type="text/html", headers=_HEADERS)


def _can_be_opened(url: str) -> bool:
    """Return whether a URL is http or https, and not one that we made up for a simulated document."""
    return is_url(url) and not url.split("/")[2].endswith(".invalid")


@cache
def _template() -> Template:
    templates = Environment(
        loader=PackageLoader("metasearch_sim.serving"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.tests["openable"] = _can_be_opened
    templates.filters["score"] = lambda value: f"{value:.{DECIMALS}f}"
    return templates.get_template("search.html")
