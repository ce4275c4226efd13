"""What the user is told before their history first leaves the machine."""

from collections import Counter

from memvault.text import count


def disclosure(projects: Counter[str], remote: str) -> str:
    lines = [f"  {name}  ({count(number, 'session')})" for name, number in projects.most_common()]
    return "\n".join(
        [
            f"These projects, and every later session, go to {remote}:",
            *(lines or ["  (no sessions yet)"]),
            "That repository must be private: it will hold everything you told your agents.",
        ]
    )
