"""Which proxy the environment asks for. What is meant for this machine never goes through one."""

import ipaddress
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


def is_on_this_machine(url: str) -> bool:
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    if is_on_this_machine(url) or proxy_bypass(parts.netloc):
        return None
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return proxy if proxy is None or "://" in proxy else f"http://{proxy}"


def route_to(url: str) -> str:
    """The host and any proxy, for a notice. A proxy's password is left out."""
    host = urlsplit(url).netloc
    proxy = proxy_for(url)
    return f"{host}, through the proxy {urlsplit(proxy).netloc.rpartition('@')[2]}" if proxy else host
