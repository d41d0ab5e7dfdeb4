// The list of keyboard shortcuts.
import { html } from "../lit.js";
import { updateState } from "../store.js";

const SHORTCUTS = [
  ["↑ ↓", "Go to the previous or next rule or row"],
  ["Enter", "Edit the rule, or explain the row"],
  ["Esc", "Go back to the table"],
  ["Alt+↑ Alt+↓", "Move the rule up or down"],
  ["Delete", "Delete the rule"],
  ["← →", "Move a limit along its chart"],
  ["Ctrl+Z", "Undo"],
  ["Ctrl+Shift+Z", "Redo"],
  ["Ctrl+S", "Review the changes and save"],
  ["?", "Show this list"],
];

export function renderHelpDialog() {
  return html`<dialog
    class="help"
    aria-labelledby="help-title"
    @close=${() => updateState({ isHelpOpen: false })}
  >
    <header><h2 id="help-title">Keyboard shortcuts</h2></header>
    <dl>
      ${SHORTCUTS.map(
        ([keys, action]) =>
          html`<dt>${keys.split(" ").map((key) => html`<kbd>${key}</kbd>`)}</dt>
            <dd>${action}</dd>`,
      )}
    </dl>
    <footer>
      <span class="grow muted">On a Mac, use ⌘ for Ctrl.</span>
      <button @click=${({ target }) => target.closest("dialog").close()}>Close</button>
    </footer>
  </dialog>`;
}
