"""`arboleda lab`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option


def lab(
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="NUMBER", help="Serve on this port; 0 for any free one.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    export: Annotated[
        Path | None, Option(metavar="DIR", help="Write a static site for any web host, instead of serving.")
    ] = None,
    runtime: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Use this copy of Pyodide and NumPy, so that no browser needs the internet."
        ),
    ] = None,
) -> None:
    """Open the interactive labs, in Spanish and English."""
    if export is not None and port is not None:
        raise ValueError("--export writes files and starts no server, so it takes no --port.")
    if export is None:
        _serve(port, runtime, opens_browser=not no_browser)
    else:
        _export(export, runtime)


def _serve(port: int | None, runtime_folder: Path | None, opens_browser: bool) -> None:
    import threading
    import webbrowser

    from arboleda.cli.terminal import say
    from arboleda.lab import server
    from arboleda.lab.runtime import find_runtime

    runtime = find_runtime(runtime_folder)
    with suppress(KeyboardInterrupt), server.listen(port) as listener:
        say("Preparing the engine. The first time, it has to be compiled.", "dim", stderr=True)
        server.warm_up()
        address = server.address_of(listener)
        say(f"The labs are at {address} (Ctrl-C stops them)")
        if opens_browser:
            # A text-mode browser does not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve(listener, runtime)


def _export(folder: Path, runtime: Path | None) -> None:
    import shlex

    from arboleda.cli.terminal import say
    from arboleda.lab.export import export_site

    export_site(folder, runtime)
    say(f"Wrote the labs to {folder}. Put that folder on any web host, or try it with:")
    say(f"  python -m http.server --bind 127.0.0.1 --directory {shlex.quote(str(folder))}")
