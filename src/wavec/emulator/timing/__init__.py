"""A model of the time that executed instructions take. docs/performance.md gives its numbers and their sources."""
