"""The `memvault` command."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    # Hooks bypass click: the agent waits for them, and a usage error must not reach the host.
    if len(arguments) > 1 and arguments[0] == "hook" and "--help" not in arguments:
        from memvault import hook

        hook.main(arguments[1:])
    else:
        from memvault.cli.main import cli

        cli(prog_name="memvault")


if __name__ == "__main__":
    main()
