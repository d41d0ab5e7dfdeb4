// Requests that change the session. They run one at a time, in order.
import { callApi } from "./api.js";
import { invalidateQuery } from "./queries.js";
import { state, updateState } from "./store.js";

const TEXT_DEBOUNCE_MS = 300;
const TOAST_MS = 4000;
const CONNECTION_CODES = ["offline", "forbidden"];
const REFRESH_CODES = ["stale-revision", "changed-on-disk"];

let queue = Promise.resolve();
let latestSession = null;
let latestPayload = null;
let textTimer = null;
let toastTimer = null;

/** Resolves to whether the command succeeded. An error is shown at the control `source`. */
export function sendCommand(endpoint, payload = {}, source = null) {
  flushText();
  state.pendingCount += 1;
  state.pendingSources.add(source);
  latestPayload = payload;
  document.body.ariaBusy = "true";
  queue = queue.then(() => executeCommand(endpoint, payload, source));
  return queue;
}

async function executeCommand(endpoint, payload, source) {
  // Of the queued positions of one slider, only the last is sent.
  if (
    payload !== latestPayload &&
    payload.coalesce_key &&
    payload.coalesce_key === latestPayload.coalesce_key
  ) {
    state.pendingCount -= 1;
    return true;
  }
  let failure = null;
  try {
    latestSession = await callApi(endpoint, { ...payload, revision: latestSession?.revision });
  } catch (error) {
    failure = error;
    if (REFRESH_CODES.includes(error.code)) refreshSession();
  }
  state.connectionError = CONNECTION_CODES.includes(failure?.code) ? failure : null;
  if (endpoint !== "state") {
    const isGlobal = REFRESH_CODES.includes(failure?.code) && endpoint !== "save";
    state.commandError =
      failure && !state.connectionError
        ? { error: failure, source: isGlobal ? null : source }
        : null;
  }
  state.pendingCount -= 1;
  // An intermediate state would move a control back while the user is still changing it.
  if (!state.pendingCount) {
    state.pendingSources.clear();
    const isAcknowledged = state.typedText === latestSession?.text;
    updateState({ session: latestSession, typedText: isAcknowledged ? null : state.typedText });
  }
  return !failure;
}

export function refreshSession() {
  return sendCommand("state");
}

/** `target` is `{block}` or `{block, rule}`. */
export function sendEdit(operation, target, fields = {}, source = null) {
  return sendCommand("edit", { operation, ...target, ...fields }, source);
}

export function queueText(text) {
  clearTimeout(textTimer);
  textTimer = setTimeout(flushText, TEXT_DEBOUNCE_MS);
  updateState({ typedText: text });
}

function flushText() {
  if (textTimer === null) return;
  clearTimeout(textTimer);
  textTimer = null;
  sendCommand("text", { text: state.typedText });
}

/** `direction` is "undo" or "redo". */
export function stepHistory(direction) {
  flushText();
  state.typedText = null;
  return sendCommand(direction);
}

export async function openSaveDialog() {
  const focused = document.activeElement;
  focused.blur(); // Fires the `change` event of a field that is being edited.
  focused.focus();
  await refreshSession();
  invalidateQuery("preview");
  updateState({ isSaveOpen: true, commandError: null });
}

export function showToast(toast) {
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => updateState({ toast: null }), TOAST_MS);
  updateState({ toast });
}

export function downloadText(text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  link.download = `${state.session.file_name.replace(/\.[^.]*$/, "")}-edited.rules`;
  link.click();
  URL.revokeObjectURL(link.href);
}
