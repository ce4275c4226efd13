from dataclasses import asdict

import click

from memvault.cli.options import json_option, open_workspace, vault_option
from memvault.cli.output import print_json, progress_bar, warn
from memvault.core.memory import meaning
from memvault.core.search import reindex
from memvault.text import count


@click.command("index")
@click.option("--rebuild", is_flag=True, help="Start again from the vault. Vectors of unchanged text are kept.")
@click.option("--no-vectors", is_flag=True, help="Update only search by keyword.")
@vault_option
@json_option
def command(rebuild: bool, no_vectors: bool, as_json: bool) -> None:
    """Bring search up to date now.

    This usually happens in the background. It indexes new text by keyword, computes the vectors that search by meaning
    needs, and checks whether new memories repeat or replace older ones. The first time, it downloads the models.

    \b
    Example:
      memvault index --rebuild
    """
    workspace = open_workspace()
    with progress_bar("Indexing") as progress:
        indexed = reindex.index_keywords(workspace, rebuild, progress)
    embedded = None
    if not no_vectors:
        with progress_bar("Embedding") as progress:
            embedded = reindex.embed(workspace, progress)
        if embedded.problem:
            warn(f"No vectors, so search is by keyword only: {embedded.problem}")
        if problem := meaning.compare(workspace, download=True).problem:
            warn(f"Memories are compared without the inference model: {problem}")
    if as_json:
        print_json(asdict(indexed) | {"vectors": embedded})
    else:
        vectors = f", {embedded.embedded:,} newly embedded" if embedded else ""
        click.echo(f"{count(indexed.passages, 'passage')}: {indexed.passages_indexed:,} newly indexed{vectors}.")
