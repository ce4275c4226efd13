// Managed by memvault: `memvault install` rewrites this file, and `memvault uninstall` removes it.
// pi has no hooks, so this extension calls memvault's with a payload like Claude Code's.
import { execFile } from "node:child_process"

const COMMANDS = {}

// Resolves to a hook's context, or to none if it fails.
function ask(event, { sessionManager, cwd }, details) {
  const [program, ...words] = COMMANDS[event]
  const session = { session_id: sessionManager.getSessionId(), transcript_path: sessionManager.getSessionFile(), cwd }
  return new Promise((resolve) => {
    const hook = execFile(program, words, { timeout: 10_000 }, (error, output) => resolve(error ? "" : output.trim()))
    hook.stdin.on("error", () => {}).end(JSON.stringify({ ...session, ...details }))
  }).catch(() => "")
}

export default function (pi) {
  let source = "" // why the next prompt needs the opening context

  pi.on("session_start", ({ reason }, { sessionManager }) => {
    const hasHistory = sessionManager.getEntries().some((entry) => entry.type === "message")
    if (reason !== "reload") source = hasHistory ? "resume" : "startup"
  })
  pi.on("session_compact", () => {
    source = "compact"
  })

  pi.on("before_agent_start", async ({ prompt }, context) => {
    const opening = source && (await ask("session-start", context, { source }))
    source = ""
    const content = [opening, prompt && (await ask("prompt", context, { prompt }))].filter(Boolean).join("\n")
    // The model sees this message, but the user doesn't, and capture skips it.
    if (content) return { message: { customType: "memvault", content, display: false } }
  })

  pi.on("tool_result", async ({ toolName, input, content, isError }, context) => {
    if (toolName !== "bash") return
    const [output, code] = (content[0]?.text ?? "").split(/\n\nCommand exited with code (\d+)$/)
    if (isError && !code) return // it was aborted, or timed out
    const tool_response = { output, exit: Number(code ?? 0) }
    const hint = await ask("tool-failed", context, { tool_name: toolName, tool_input: input, tool_response })
    if (hint) return { content: [...content, { type: "text", text: `<memvault_hint>\n${hint}\n</memvault_hint>` }] }
  })

  pi.on("agent_end", (_, context) => ask("session-end", context, { hook_event_name: "stop" }).then(() => {}))
  pi.on("session_shutdown", async ({ reason }, context) => {
    if (reason !== "reload") await ask("session-end", context, { reason: "exit" })
  })
}
