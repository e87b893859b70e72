// Calls `sess hook opencode` with each prompt, and tells sess which session is open.
import { execFile } from "node:child_process";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

const SESS = "{sess}";
const HOOK_MILLISECONDS = 10_000;
const DATA = process.env.XDG_DATA_HOME || join(homedir(), ".local", "share");
const PRESENCE = join(DATA, "opencode", "sess-running", String(process.pid));

export const Sess = async ({ client, directory }) => {
  if (process.env.SESS_QUIET_HOOK) return {};

  const call = (event) =>
    new Promise((resolve) => {
      const options = { cwd: directory, timeout: HOOK_MILLISECONDS, killSignal: "SIGKILL" };
      const child = execFile(SESS, ["hook", "opencode"], options, (_, output) => resolve(output));
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify({ ...event, cwd: directory }));
    });

  // Whatever goes wrong with sess, the prompt goes on.
  const deliver = async (id, event, add) => {
    try {
      if ((await client.session.get({ path: { id } })).data.parentID) return; // a subagent
      await mkdir(dirname(PRESENCE), { recursive: true })
        .then(() => writeFile(PRESENCE, `${id}\n${directory}\n`))
        .catch(() => {});
      const answer = JSON.parse(await call({ ...event, session_id: id }));
      const text = answer.hookSpecificOutput?.additionalContext;
      if (typeof text === "string") await add({ type: "text", text, synthetic: true });
      const message = answer.systemMessage;
      if (message) await client.tui.showToast({ body: { message, variant: "info" } });
    } catch {}
  };

  return {
    dispose: () => rm(PRESENCE, { force: true }),

    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.SESS_OPENCODE_SESSION = sessionID;
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (parts.every((part) => part.synthetic)) return;
      // Parts are sorted by id, so this one follows the prompt.
      const ids = { id: `${parts.at(-1).id}s`, sessionID, messageID: message.id };
      await deliver(sessionID, { hook_event_name: "UserPromptSubmit" }, (part) => parts.push({ ...part, ...ids }));
    },

    // After a compaction in mid-turn the model carries on with no prompt.
    "experimental.compaction.autocontinue": async ({ sessionID, message: { agent, model } }) => {
      const body = { agent, model, variant: model.variant, noReply: true };
      await deliver(sessionID, { hook_event_name: "SessionStart", source: "compact" }, (part) =>
        client.session.prompt({ path: { id: sessionID }, body: { ...body, parts: [part] } }),
      );
    },
  };
};
