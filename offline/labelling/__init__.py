"""The web page on which people rate passes, and its server.

The scripts in `page/` import the gateway's overlay scripts by URL (`../overlay/...`), which the
gateway's `serve_app` mounts beside the routes of this package. import-linter cannot see that
dependency: a renamed file or export in `streams/gateway/overlay/` must be renamed in `page/` too.
The browser test in `tests/offline/test_labels.py` fails otherwise.
"""
