"""Turning any exception into an error that a person can act on."""

import traceback
from pathlib import Path

from northstar_pipeline.model.clock import now
from northstar_pipeline.model.errors import NorthstarError, PlatformError
from northstar_pipeline.model.secrets import redact


def as_northstar_error(error: Exception, home: Path | None) -> NorthstarError:
    """Give any exception a label and a message. A fault in Northstar itself leaves its traceback in `home`, if any."""
    if isinstance(error, NorthstarError):
        return error
    if isinstance(error, OSError):
        where = f" ({error.filename})" if error.filename else ""
        return PlatformError(f"{error.strerror or error}{where}. Fix that and run again.")
    message = f"Northstar met an error that it did not expect: {type(error).__name__}: {error}."
    if home is None or not home.is_dir():
        return PlatformError(redact(message))
    try:
        with (home / "errors.log").open("a", encoding="utf-8") as log:
            log.write(redact(f"{now().isoformat()}\n{''.join(traceback.format_exception(error))}\n"))
    except OSError as unwritten:
        return PlatformError(redact(f"{message} Its details could not be saved: {unwritten.strerror}."))
    return PlatformError(redact(f"{message} Please report it, with the details in {home.name}/errors.log."))
