"""Commands about this machine: what it has, and whether it works."""

from typing import Annotated

import typer

from wearlab.cli.options import Data, Device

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


@app.command()
def doctor(data: Data = None, device: Device = None) -> None:
    """Describe this machine, and try a training step and a photo of each paper. For bug reports."""
    from wearlab.io.errors import WearlabError
    from wearlab.suite.doctor import examine

    failed = []
    for finding in examine(data, device):
        text = "FAILED: " * finding.failed + finding.text.replace("\n", "\n" + " " * 18)
        print(f"{finding.topic:<18}{text}", flush=True)
        failed += [finding.topic] * finding.failed
    if failed:
        raise WearlabError(f"These checks failed: {', '.join(failed)}.")
