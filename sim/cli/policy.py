import click


@click.command("policy")
def command():
    pass
