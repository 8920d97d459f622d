import click


@click.command("example")
def command():
    pass
