// Managed by memvault: `memvault install` rewrites this file, and `memvault uninstall` removes it.
// opencode has no hooks, so this plugin calls memvault's with a payload like Claude Code's.
import { execFile, spawnSync } from "node:child_process"

const COMMANDS = {}
const TIMEOUT = 10_000
const SAVING_TOOLS = /^memvault_(save|save_insight|save_session_summary|kg_add)$/

// Runs a hook and resolves to its context. A hook that fails gives none, and never stops the session.
function ask(event, payload) {
  const [program, ...words] = COMMANDS[event]
  return new Promise((resolve) => {
    const hook = execFile(program, words, { timeout: TIMEOUT }, (error, output) => resolve(error ? "" : output.trim()))
    hook.stdin.on("error", () => {})
    hook.stdin.end(JSON.stringify(payload))
  }).catch(() => "")
}

// Runs the end hook and waits for it, because `opencode run` exits without waiting for its plugins.
function end(payload) {
  const [program, ...words] = COMMANDS["session-end"]
  spawnSync(program, words, { input: JSON.stringify(payload), timeout: TIMEOUT })
}

export const Memvault = async ({ directory }) => {
  const sources = new Map() // why each session's next prompt needs the opening context
  const opened = new Set()
  const subagents = new Set()
  const about = (id) => ({ session_id: id, cwd: directory })

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") {
        if (properties.info.parentID) subagents.add(properties.info.id)
        else sources.set(properties.info.id, "startup")
      } else if (type === "session.compacted") {
        sources.set(properties.sessionID, "compact")
      } else if (type === "session.idle" && opened.has(properties.sessionID)) {
        end({ ...about(properties.sessionID), hook_event_name: "stop" })
      }
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (subagents.has(sessionID) || !parts.length) return
      const texts = []
      if (sources.has(sessionID) || !opened.has(sessionID)) {
        const source = sources.get(sessionID) ?? "resume"
        sources.delete(sessionID)
        opened.add(sessionID)
        texts.push(await ask("session-start", { ...about(sessionID), source }))
      }
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text)
      texts.push(await ask("prompt", { ...about(sessionID), prompt: typed.join("\n") }))
      const text = texts.filter(Boolean).join("\n")
      // The model sees a synthetic part, but the user doesn't, and capture skips it. Parts are ordered by id.
      const id = `${parts.at(-1).id}m`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    // opencode tells neither an MCP server nor a shell command which session is calling. These two hooks do.
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (SAVING_TOOLS.test(tool) && args) args._caller = { session: sessionID, folder: directory }
    },

    "shell.env": async ({ sessionID }, { env }) => {
      env.MEMVAULT_OPENCODE_SESSION = sessionID ?? ""
    },

    dispose: async () => {
      for (const id of opened) end({ ...about(id), reason: "exit" })
    },
  }
}
