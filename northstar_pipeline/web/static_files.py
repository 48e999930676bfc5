"""Serving the browser's libraries from the installed packages that carry them. None of those is imported."""

from fastapi import FastAPI
from starlette.staticfiles import StaticFiles

# Each library's package, and its folder there.
_FOLDERS = {
    "ace": ("django_ace", "static/django_ace/ace"),
    "datatables": ("itables", "html"),
    "plotly": ("plotly", "package_data"),
}


def mount_static_files(app: FastAPI) -> None:
    """Serve each library under /static/NAME/, and the app's own files under /static/."""
    for name, folder in _FOLDERS.items():
        app.mount(f"/static/{name}", StaticFiles(packages=[folder]))
    app.mount("/static", StaticFiles(packages=[("northstar_pipeline.web", "static")]))
