"""`sim list`."""

import click

from sim.study.loading.catalog import CONF, EXPERIMENTS, configs, description


@click.command("list")
def command() -> None:
    """List the packaged studies, problems, estimators and other building blocks."""
    page = click.HelpFormatter(max_width=120)
    groups = [path for path in sorted(CONF.iterdir()) if path.is_dir()]
    groups.sort(key=lambda path: path.name != "problem")
    titles = {EXPERIMENTS: "Studies (sim run NAME)"} | {path: f"{path.name}=NAME" for path in groups}
    for folder, title in titles.items():
        with page.section(title):
            page.write_dl([(name, description(path)) for name, path in configs(folder).items()])
    click.echo(page.getvalue(), nl=False)
