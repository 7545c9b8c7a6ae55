"""The HTTP application: the REST protocol, request scheduling and the page."""
