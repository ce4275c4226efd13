import threading
import webbrowser
from typing import Any

import click

from memvault.cli.options import chosen_vault, listening_options, open_named, open_workspace, vault_option
from memvault.cli.output import warn
from memvault.httpserver.access import Access

_PORT = 8765


@click.command("ui")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--read-only", is_flag=True, help="Turn off edits, in the pages and the API.")
@listening_options
@vault_option
def command(no_browser: bool, read_only: bool, port: int | None, **options: Any) -> None:
    """Open the vault in your browser, and serve the HTTP API.

    It takes port 8765, or a free one if that is in use.

    \b
    Example:
      memvault ui --read-only
    """
    from memvault.core.shared_workspace import SharedWorkspace
    from memvault.core.vaults import NoVault
    from memvault.httpserver.listen import Listener
    from memvault.web.app import application

    access = Access(**options)
    try:
        shared = SharedWorkspace(open_workspace())
    except NoVault as error:
        if chosen_vault():
            raise
        warn(f"{error}\nShowing the default vault.")
        shared = SharedWorkspace(open_named())
    listener = Listener(access, _PORT if port is None else port, or_any=port is None)
    printed = opened = f"{listener.url}/"
    if access.token:
        printed += f"?key={access.pass_key}"
        opened += f"?key={listener.ticket}"  # other users can read the browser's command line, so this key works once
    click.echo(f"memvault is at {printed} (Ctrl-C stops it)")
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=(opened,), daemon=True).start()  # some browsers don't return
    listener.serve(application(shared, read_only, has_token=bool(access.token), may_switch=not chosen_vault()))
