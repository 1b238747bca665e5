"""Typer shows `<bool>` beside a flag, as if it took a value, and Python's names for other types."""

from typer import _click, core


def hide_python_types() -> None:
    """Typer has no setting for this, and makes the `--help` option itself."""
    core.TyperOption.display_type_rich = _of_option  # type: ignore[method-assign]
    core.TyperArgument.display_type_rich = lambda self, ctx: None  # type: ignore[method-assign]


def _of_option(self: core.TyperOption, ctx: _click.Context) -> str | None:
    if self.is_flag:
        return None
    shown = self.metavar or self.display_type(ctx).strip("<>")
    return {"int": "N", "float": "NUMBER", "str": "TEXT", "Path": "PATH"}.get(shown, shown)
