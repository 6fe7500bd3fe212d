"""The server, to mount in an application of your own."""

from nercrf.serving.server import create_app

__all__ = ["create_app"]
