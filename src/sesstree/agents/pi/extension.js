// Connects pi to sess: it brings merged conclusions into the session, and tells sess which session runs where.
import { execFile } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

const TIMEOUT_MS = 10_000;

const home = (process.env.PI_CODING_AGENT_DIR || "~/.pi/agent").replace(/^~(?=$|\/)/, homedir);
const record = join(home, RUNNING_FOLDER, String(process.pid));

// Never throws: whatever is wrong with sess, the prompt goes ahead.
async function hook(ctx, fields) {
  try {
    const event = {
      session_id: ctx.sessionManager.getSessionId(),
      transcript_path: ctx.sessionManager.getSessionFile() ?? "",
      cwd: ctx.cwd,
      ...fields,
    };
    const output = await new Promise((resolve) => {
      const options = { cwd: ctx.cwd, timeout: TIMEOUT_MS, killSignal: "SIGKILL" };
      const child = execFile(SESS, ["hook", "pi"], options, (error, stdout) => resolve(stdout));
      child.stdin.on("error", () => {}).end(JSON.stringify(event));
    });
    const answer = JSON.parse(output);
    if (typeof answer.systemMessage === "string") ctx.ui.notify(answer.systemMessage, "info");
    const content = answer.hookSpecificOutput?.additionalContext;
    if (content && typeof content === "string") return { customType: "sess", content, display: false };
  } catch {}
}

export default function (pi) {
  if (process.env.SESS_QUIET_HOOK) return;

  pi.on("session_start", async (event, ctx) => {
    const session = ctx.sessionManager.getSessionId();
    process.env.SESS_PI_SESSION_ID = session;
    process.env.SESS_PI_PROCESS = String(process.pid);
    try {
      mkdirSync(dirname(record), { recursive: true });
      writeFileSync(record, `${session}\n${ctx.cwd}\n`);
    } catch {}
    if (event.reason !== "new") return;
    const message = await hook(ctx, { hook_event_name: "SessionStart", source: "clear" });
    if (message) pi.sendMessage(message);
  });

  pi.on("session_shutdown", async (event, ctx) => {
    try {
      rmSync(record);
    } catch {}
    if (event.reason === "new") await hook(ctx, { hook_event_name: "SessionEnd", reason: "clear" });
  });

  // /tree moves in memory only. An entry at the new place lets sess see what the move has taken back.
  pi.on("session_tree", () => pi.appendEntry("sess"));

  pi.on("before_agent_start", async (event, ctx) => {
    const message = await hook(ctx, { hook_event_name: "UserPromptSubmit" });
    return message && { message };
  });
}
