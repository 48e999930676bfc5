"""Building a table from the changes to its inputs. docs/reference/results.md says when."""
