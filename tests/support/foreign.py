"""Writes made-up data as other memory tools do."""

import json

from support.transcripts import Transcript


def _cut(text, length):
    return text if len(text) <= length else text[:length] + "…"


def _rendered(content):
    if isinstance(content, str):
        return content
    pieces = []
    for block in content:
        if block["type"] == "text":
            pieces.append(block["text"])
        elif block["type"] == "tool_use":
            arguments = _cut(json.dumps(block["input"], separators=(",", ":"), ensure_ascii=False), 200)
            pieces.append(f"\n**Tool: {block['name']}**\n```\n{arguments}\n```")
        elif block["type"] == "tool_result":
            pieces.append(f"\n<details><summary>Tool result</summary>\n\n{_cut(block['content'], 500)}\n\n</details>")
    return "\n".join(pieces)


def _table(**rows):
    return "| Field | Value |\n|-------|-------|\n" + "".join(
        f"| **{key}** | {value} |\n" for key, value in rows.items()
    )


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2, ensure_ascii=False)
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return file


def snapshot(folder):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.rglob("*") if file.is_file()}


class ClaudeMemory:
    def __init__(self, root):
        self.root = root

    def talk(self, *texts, **options):
        """A session whose transcript is nowhere on disk."""
        transcript = Transcript(self.root, **{"cwd": "/srv/shop"} | options).talk(*texts)
        self.session(transcript)
        return transcript

    def session(self, transcript, project=None, folder="2026-04-01", **rows):
        project = project or transcript.common["cwd"].rpartition("/")[2]
        records = transcript.records
        stated = {"Project": project, "Date": records[0]["timestamp"][:10], "Branch": transcript.common["gitBranch"]}
        text = f"# Session: {transcript.session_id}\n\n{_table(**stated | rows, Messages=len(records))}\n---\n"
        for record in records:
            said = _rendered(record["message"]["content"])
            said = said.strip() if record["type"] == "user" else said
            text += f"\n## {record['type'].capitalize()} <sub>{record['timestamp'][11:19]}</sub>\n\n{said}\n"
        return write(self.root / "sessions" / project / folder / f"{transcript.session_id}.md", text)

    def insight(self, topic, first, *added, project="shop"):
        text = f"# {topic}\n\n_Created: 2026-03-05 10:00:00_\n\n{first}"
        text += "".join(f"\n\n---\n_Added: 2026-03-0{6 + day} 10:00:00_\n\n{each}" for day, each in enumerate(added))
        return write(self.root / "summaries" / project / f"{topic}.md", text)

    def digest(self, session_id, title, summary, tags=(), project="shop"):
        table = _table(Project=project, Session=session_id, Date="2026-03-01", Summarized="2026-03-05 10:00:00")
        tagged = f"\n**Tags:** {', '.join(f'`{tag}`' for tag in tags)}\n" if tags else ""
        file = self.root / "summaries" / project / "digests" / f"{session_id}.md"
        return write(file, f"# {title}\n\n{table}{tagged}\n---\n\n{summary}\n")

    def graph(self, entities, relations=()):
        return write(self.root / "knowledge-graph.json", {"version": 1, "entities": entities, "relations": relations})


def entity(name, type="tool", seen=(), **fields):
    return {"id": name.lower(), "name": name, "type": type, "description": "", **_common(seen), **fields}


def relation(source, type, target, seen=(), **fields):
    ends = {"source": source, "target": target}
    return {"id": f"{source}--{type}--{target}", **ends, "type": type, "description": "", **_common(seen), **fields}


def _common(sessions):
    mentions = [{"sessionId": each, "project": "shop", "date": "2026-03-01"} for each in sessions]
    return {"properties": {}, "mentions": mentions, "createdAt": "2026-03-05T10:00:00.000Z"}


def sessionmem(number, content, **fields):
    times = dict.fromkeys(("createdAt", "updatedAt"), f"2026-02-03T10:00:{number:02}.500Z")
    about = {"projectId": "shop-0a1b2c3d", "sessionId": "s1", "kind": "fact", "importance": 7, "tags": None}
    return {"id": f"m{number}", "content": content, "embedding": None, "expiresAt": None, **about, **times, **fields}
