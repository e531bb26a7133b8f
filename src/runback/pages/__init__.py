"""Self-contained HTML pages. They ask the network for nothing, run no script, and show users' text as text."""

import base64
from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path

from runback import __version__
from runback.wording import Face, worded


def filled(package: str, filters: Mapping[str, Callable[..., object]], /, **values: object) -> bytes:
    """The package's page.html, which extends frame.html. That needs a `title`."""
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    pages = Environment(
        loader=ChoiceLoader([PackageLoader(package, "."), PackageLoader(__name__, ".")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"embedded": _embedded, "duration": _duration, **filters}
    written = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"
    page = pages.get_template("page.html").render(version=__version__, written=written, **values)
    return worded(page, Face.COMMANDS).encode(errors="replace")


def _embedded(file: str) -> str:
    return f"data:image/png;base64,{base64.b64encode(Path(file).read_bytes()).decode()}"


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
