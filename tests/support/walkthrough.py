"""Follows a page of the manual as a reader would: runs its commands in order, and compares what they print."""

import re
import signal
import subprocess
import urllib.request

REMOTE = "git@github.com:you/memory.git"


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text(), re.M | re.S)


def steps(page):
    """Yield each command, with its output if the page shows any. Only `console` blocks do, after a `$ ` line."""
    for block in blocks(page, "sh|console"):
        if block.startswith("$ "):
            yield from (step.partition("\n")[::2] for step in re.split(r"^\$ ", block, flags=re.M)[1:])
        else:
            yield from ((line, "…") for line in block.splitlines())


def fits(shown, printed):
    """Whether the output is as shown, apart from white space. `…` stands for any text."""
    parts = (re.escape(" ".join(part.split())) for part in shown.split("…"))
    return re.fullmatch(".*".join(parts), " ".join(printed.split())) is not None


def follow(page, machine, folder):
    """Run the page's commands in the folder, and return all that they printed."""
    exports, said = "", ""
    for command, shown in steps(page):
        if command.startswith("export "):
            exports += f"{command}\n"
            continue
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        environment = machine.env | {"BROWSER": "true"}
        with subprocess.Popen(["sh", "-c", f"{exports}exec {command}"], cwd=folder, env=environment, **options) as run:
            try:
                if command.startswith("memvault ui"):
                    _visit(run)
                printed = run.communicate(timeout=900)[0]
            finally:
                run.kill()
        assert run.returncode == 0 and fits(shown, printed), f"$ {command}\n{printed}"
        said += printed
    return said


def _visit(viewer):
    """Open the viewer's first page, then press Ctrl-C."""
    link = next(found[0] for line in viewer.stdout if (found := re.search(r"http://127\.0\.0\.1\S+", line)))
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(link, timeout=120) as page:
        assert b"memvault" in page.read()
    viewer.send_signal(signal.SIGINT)
