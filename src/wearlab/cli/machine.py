"""Commands about this machine: what it has, and whether it works."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def weights(
    names: Annotated[list[str] | None, typer.Argument(help="Only these files.")] = None,
    fetch: Annotated[bool, typer.Option("--fetch", help="Download what is missing, for offline nodes.")] = False,
) -> None:
    """List the pretrained files, their licences and where they are."""
    from wearlab.io import weights as registry
    from wearlab.io.errors import Unavailable, listing

    failures = []
    for name in names or registry.REGISTRY:
        path, entry = registry.find(name), registry.REGISTRY[name]
        if fetch and (entry.url or names):
            try:
                path = registry.fetch(name)
            except Unavailable as error:
                failures.append(str(error))
        print(f"{name:<18}{entry.licence:<14}{entry.use:<28}{path or f'missing: {entry.file}'}")
    print(f"Downloads go to {registry.weights_dir()}; WEARLAB_WEIGHTS names another folder.")
    if failures:
        raise Unavailable(f"Some files could not be fetched:{listing(failures)}")
