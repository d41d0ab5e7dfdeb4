// The entry point: renders on each change of state, and connects the window's events.
import { refreshSession } from "./commands.js";
import { render } from "./lit.js";
import { handleShortcut } from "./shortcuts.js";
import { state, subscribe } from "./store.js";
import { renderApp } from "./views/app.js";

function renderPage() {
  const focused = document.activeElement;
  render(renderApp(), document.body);
  for (const dialog of document.querySelectorAll("dialog:not([open])")) dialog.showModal();
  restoreFocus(focused);
  document.body.ariaBusy = String(state.pendingCount > 0);
  if (state.session) {
    document.title = `${state.session.is_dirty ? "• " : ""}${state.session.file_name} – rulewright`;
  }
}

/** An element loses focus when a render moves or replaces it. */
function restoreFocus(previous) {
  if (previous === document.body || document.activeElement !== document.body) return;
  const candidates = [previous.id, "side-panel", `tab:${state.tab}`];
  candidates
    .map((id) => document.getElementById(id))
    .find(Boolean)
    ?.focus();
}

subscribe(renderPage);
addEventListener("keydown", handleShortcut);
addEventListener("focus", refreshSession);
addEventListener("hashchange", () => location.reload());
addEventListener("beforeunload", (event) => {
  if (state.typedText !== null || document.querySelector("[data-is-typing]"))
    event.preventDefault();
});
refreshSession();
