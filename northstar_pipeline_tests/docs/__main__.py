"""Writes the generated reference pages. `make docs` runs it."""

from northstar_pipeline_tests.docs import command_reference, settings_reference

for reference in (command_reference, settings_reference):
    reference.PAGE.write_text(reference.current_page())
