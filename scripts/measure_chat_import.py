"""Measure the time and the peak memory of importing a made-up ChatGPT export, in a scratch home.

Usage: python scripts/measure_chat_import.py [MEGABYTES]
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.chat_exports import START, Conversation


def write_export(path, size):
    """Write conversations of 2 to 60 messages until the file has `size` bytes, and return how many they are."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfwyp", k=chance.randint(2, 9))) for _ in range(20_000)]
    sentences = [" ".join(chance.choices(words, k=14)).capitalize() + "." for _ in range(50_000)]
    number = 0
    with path.open("w") as file:
        while file.tell() < size:
            chat = Conversation(" ".join(chance.choices(words, k=4)), START + number * 1000)
            for _ in range(chance.randint(1, 30)):
                chat.talk(" ".join(chance.choices(sentences, k=3)), "\n\n".join(chance.choices(sentences, k=20)))
            file.write(("," if number else "[") + json.dumps(chat.chatgpt()))
            number += 1
        file.write("]")
    return number


def main(megabytes="1000"):
    with tempfile.TemporaryDirectory() as home:
        export = Path(home, "conversations.json")
        print(f"{write_export(export, int(megabytes) * 10**6):,} conversations, {export.stat().st_size:,} bytes")
        options = {"env": {"HOME": home, "PATH": os.environ["PATH"], "HF_HUB_OFFLINE": "1"}, "check": True}
        subprocess.run([sys.executable, "-m", "memvault", "init"], stdout=subprocess.DEVNULL, **options)
        began = time.monotonic()
        subprocess.run([sys.executable, "-m", "memvault", "import", export], **options)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 10**6
        print(f"{time.monotonic() - began:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of CPU, {peak:.0f} MB at most")


if __name__ == "__main__":
    main(*sys.argv[1:])
