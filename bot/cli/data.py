import typer

app = typer.Typer(no_args_is_help=True, help="Back up, restore and move the server's data.")
