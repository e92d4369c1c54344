"""Makes wavec the AMD back end of other projects. Each module needs the project that it is named for."""
