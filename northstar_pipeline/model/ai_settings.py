"""The `[ai]` table of northstar.toml."""

import os

from pydantic import Field

from northstar_pipeline.model.sections import Section


class AiSettings(Section):
    """The language model, if you want one."""

    model: str | None = None
    """Its name on its server. Without one, no model is asked."""
    sample_rows: int = Field(default=20, ge=0)
    """The most rows of each table that a prompt shows. `0` sends no cell's value."""
    timeout_seconds: float = Field(default=120, gt=0)
    """How long one request may take."""
    retries: int = Field(default=2, ge=0, le=10)
    """Further tries after a time-out, a rate limit or a server's fault."""
    prompt_characters: int = Field(default=24_000, ge=1_000)
    """What a first prompt may spend on tables. Lower it for a small context."""

    @property
    def model_name(self) -> str | None:
        return os.environ.get("NORTHSTAR_MODEL") or self.model
