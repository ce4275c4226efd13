"""The `memvault` command."""

import atexit
import gc
import os
import sys


def main() -> None:
    arguments = sys.argv[1:]
    gc.set_threshold(200_000)  # imports make many objects, and no garbage
    atexit.register(gc.freeze)  # spares the exit its last collections
    # Hooks bypass click: the agent waits for them, and a usage error must not reach the host.
    if len(arguments) > 1 and arguments[0] == "hook" and "--help" not in arguments:
        from memvault.hook.main import main as run_hook

        run_hook(arguments[1:])
        os._exit(0)  # the hook has flushed its output, and the agent needn't wait for Python to tidy up
    else:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy's threads take longer to start than they save
        from memvault.cli.main import cli

        cli(prog_name="memvault")


if __name__ == "__main__":
    main()
