"""Holds `nercrf.deploy.server.create_app`, the name under which the manual gives the server."""
