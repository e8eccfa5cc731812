"""The `threadviz` command. Each of its subcommands has a module of its name."""

import typer

from threadviz.cli import check, doctor, export, grade, lab, links, nvcc, site

__all__ = ["app"]

app = typer.Typer(help="See what CUDA threads do.", no_args_is_help=True, add_completion=False)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(lab.lab)
app.command()(doctor.doctor)
app.command()(links.links)
app.command(cls=check.CheckCommand)(check.check)
app.command(cls=nvcc.NvccCommand, add_help_option=False)(nvcc.nvcc)
app.command()(export.export)
app.command()(site.site)
app.command()(grade.grade)
