"""When two URLs are the same page."""

import re
from urllib.parse import parse_qsl, quote, unquote_to_bytes, urlencode, urlsplit

_TRACKING = re.compile(r"utm_\w*|gclid|fbclid|msclkid", re.IGNORECASE)
_ROUTE = re.compile(r"!|.*[/=?]")
_PLAIN = re.compile(r"https?:(?://www\.|//)([a-z0-9.-]+(?:/[\w./~-]*)?)", re.ASCII)


def is_url(text: str) -> bool:
    """Tell a web address from any other id."""
    return text[:8].lower().startswith(("http://", "https://"))


def normalise(url: str) -> str:
    """Return the key by which a URL is compared. It is never shown in the URL's place.

    It ignores http against https, `www.`, the host's case, a default port, a final slash, an anchor, tracking
    parameters, the order of the other parameters, and how characters are percent-encoded. A fragment that
    is a route, such as `#/guide`, `#!guide` or `#id=3`, names a page of its own and is kept.
    """
    if plain := _PLAIN.fullmatch(url):  # most are, and this is ten times as fast
        return "//" + plain[1].rstrip("/")
    try:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https"):
            return url
        host = parts.netloc.lower().removeprefix("www.")
        host = host.removesuffix(":80" if parts.scheme == "http" else ":443")
        key = "//" + host + _path(parts.path)
        pairs = parse_qsl(parts.query, keep_blank_values=True, errors="surrogateescape")
        kept = sorted((pair for pair in pairs if not _TRACKING.fullmatch(pair[0])), key=lambda pair: pair[0])
        if kept:
            key += f"?{urlencode(kept, quote_via=quote, errors='surrogateescape')}"
        fragment = parts.fragment.partition(":~:")[0].rstrip("/")  # after :~: comes text to highlight
        return f"{key}#{_path(fragment)}" if _ROUTE.match(fragment) and fragment != "!" else key
    except ValueError:
        return url


def _path(path: str) -> str:
    """Return a path in one spelling. An encoded slash stays one, as it does not part segments."""
    return "/".join(quote(unquote_to_bytes(segment), safe="") for segment in path.rstrip("/").split("/"))
