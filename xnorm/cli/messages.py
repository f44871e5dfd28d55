"""What the commands tell the user on standard error."""

import sys


def note(message: object) -> None:
    """Print something that the user should know, but that does not stop the command."""
    print(f"xnorm: note: {message}", file=sys.stderr)


def error(message: object) -> None:
    """Print why the command stops."""
    print(f"xnorm: error: {message}", file=sys.stderr)
