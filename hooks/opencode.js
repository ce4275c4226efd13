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
  const subagents = new Map() // by id, how Claude Code would name each: the main session's id and its own
  const about = (id) => ({ session_id: id, cwd: directory, ...subagents.get(id) })

  // Resolves to what a session should be told with a message. A subagent is told something only with its first.
  async function contextFor(id, parts) {
    const source = sources.get(id) ?? (opened.has(id) ? "" : "resume")
    const isNew = sources.delete(id)
    if (subagents.has(id)) return isNew ? ask("subagent-start", about(id)) : ""
    opened.add(id)
    const opening = source && (await ask("session-start", { ...about(id), source }))
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text)
    return [opening, await ask("prompt", { ...about(id), prompt: typed.join("\n") })].filter(Boolean).join("\n")
  }

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") {
        const { id, parentID } = properties.info
        if (parentID) subagents.set(id, { session_id: about(parentID).session_id, agent_id: id })
        sources.set(id, "startup")
      } else if (type === "session.compacted") {
        sources.set(properties.sessionID, "compact")
      } else if (type === "session.idle" && opened.has(properties.sessionID)) {
        end({ ...about(properties.sessionID), hook_event_name: "stop" })
      }
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (!parts.length) return
      const text = await contextFor(sessionID, parts)
      // The model sees a synthetic part, but the user doesn't, and capture skips it. Parts are ordered by id.
      const id = `${parts.at(-1).id}m`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (tool !== "bash" || !result?.output) return
      const call = { tool_name: tool, tool_input: { command: args?.command } }
      const tool_response = { output: result.output, exit: result.metadata?.exit }
      const hint = await ask("tool-failed", { ...about(sessionID), ...call, tool_response })
      // opencode stores this as part of the output. Capture knows it by the tag, and leaves it out.
      if (hint) result.output += `\n\n<memvault_hint>\n${hint}\n</memvault_hint>`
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
