"""Code that all commands share: flags derived from config classes, error reporting and the runner."""
