"""What can go wrong in a run, and how it is put on a terminal."""

import click


def printable(text: object) -> str:
    """File names and a server's words may hold escape sequences, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


class ImageError(Exception):
    """One image failed. The others go on."""


class RunError(click.ClickException):
    """No image could succeed, so the run stops."""

    def format_message(self) -> str:
        return printable(self.message)
