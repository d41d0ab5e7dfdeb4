// The keyboard shortcuts that apply anywhere on the page.
import { openSaveDialog, stepHistory } from "./commands.js";
import { closeInspector, closeRecord } from "./navigation.js";
import { state, updateState } from "./store.js";

const TEXT_FIELDS = "textarea, input[type=text]";

export function handleShortcut(event) {
  if (!state.session || event.defaultPrevented) return;
  const action = event.ctrlKey || event.metaKey ? findChordAction(event) : findKeyAction(event);
  if (!action) return;
  event.preventDefault();
  action();
}

function findChordAction({ key, shiftKey, target }) {
  if (key === "s") return openSaveDialog;
  const direction = { z: shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
  // A field with uncommitted typing keeps the browser's own undo.
  if (!direction || target.matches("[data-is-typing], dialog *")) return null;
  return () => stepHistory(direction);
}

function findKeyAction({ key, target }) {
  if (target.closest("dialog")) return null;
  if (key === "?" && !target.matches(TEXT_FIELDS)) return () => updateState({ isHelpOpen: true });
  if (key !== "Escape") return null;
  if (state.tab === "rules") return state.selection && closeInspector;
  return state.inspectedRecord && closeRecord;
}
