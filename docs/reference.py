"""Writes reference.md from the program's own help."""

from pathlib import Path

import click

from studylock.cli import main


def reference() -> str:
    parts = ["# Command reference", "This is what `--help` prints. `make docs` writes it again."]
    top = click.Context(main, info_name="studylock", terminal_width=96, **main.context_settings)
    parts += [f"```\n{main.get_help(top)}\n```"]
    for name, command in main.commands.items():
        own = click.Context(command, top, name)
        parts += [f"## {name}", f"```\n{command.get_help(own)}\n```"]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(reference(), encoding="utf-8")
