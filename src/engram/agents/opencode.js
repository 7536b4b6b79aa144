// Written by `engram setup opencode`, which also updates and removes it. Add your own lines above
// the first line of this block, or below its last.
import { execFile } from "node:child_process"
import { homedir } from "node:os"

const START_ONLY = false

export const Engram = async ({ directory }) => {
  // With engram missing or failing, the reply is empty and opencode goes on.
  const ask = (moment, session_id, more) =>
    new Promise((resolve) => {
      // Not from the worktree, where Windows would look for the program first.
      const options = { cwd: homedir(), timeout: 30000 }
      const child = execFile("git-engram", ["event", "opencode"], options, (_, output) => {
        try {
          resolve(JSON.parse(output))
        } catch {
          resolve({})
        }
      })
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ hook_event_name: moment, session_id, cwd: directory, ...more }))
    }).catch(() => ({}))

  // The index goes into the system prompt, which opencode builds anew for each request.
  const indexes = new Map()
  const indexFor = (session) => {
    if (!indexes.has(session)) indexes.set(session, ask("start", session, { source: "system" }))
    return indexes.get(session)
  }
  const tell = async (moment, session, more) => {
    await indexFor(session)
    const { text, is_index_outdated } = await ask(moment, session, more)
    if (is_index_outdated) indexes.delete(session)
    return text
  }

  // The model has read all that engram said before its latest request began.
  const requestTimes = new Map()

  const start = {
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      const { text } = sessionID ? await indexFor(sessionID) : {}
      if (text) output.system.push(text)
      requestTimes.set(sessionID, new Date().toISOString())
    },
  }
  if (START_ONLY) return start
  return {
    ...start,
    "experimental.session.compacting": async ({ sessionID }) => {
      await ask("compact", sessionID)
      indexes.delete(sessionID)
    },
    "chat.message": async (_, { message: { id: messageID, sessionID }, parts }) => {
      const prompt = parts.map((part) => (part.synthetic ? "" : (part.text ?? ""))).join("\n")
      const text = await tell("prompt", sessionID, { prompt })
      if (text) parts.push({ id: `prt_${messageID}`, messageID, sessionID, type: "text", synthetic: true, text })
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!/edit|write|patch/.test(tool)) return
      const call = { tool_name: tool, tool_input: args, timestamp: requestTimes.get(sessionID) }
      const { refusal } = await ask("before", sessionID, call)
      if (refusal) throw new Error(refusal)
    },
    "tool.execute.after": async ({ tool, sessionID, args }, output) => {
      if (!/^(read|bash|(multi)?edit|write|(apply_)?patch)$/.test(tool)) return
      const text = await tell("after", sessionID, { tool_name: tool, tool_input: args })
      if (text) output.output += `\n\n${text}`
    },
  }
}
