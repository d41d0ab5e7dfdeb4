// Small controls that several views share.
import { formatError } from "../format.js";
import { html, keyed, live, nothing } from "../lit.js";
import { state } from "../store.js";

const ICON_PATHS = {
  up: "M10 16V4M5 9l5-5 5 5",
  down: "M10 4v12M5 11l5 5 5-5",
  close: "M5 5l10 10M15 5L5 15",
  delete: "M4 6h12M8 6V4h4v2M6 6l.7 10h6.6L14 6",
  undo: "M7 4L3 8l4 4M3 8h9a4 4 0 010 8H9",
  redo: "M13 4l4 4-4 4M17 8H8a4 4 0 000 8h3",
  help: "M7.5 7.5a2.5 2.5 0 114 2c-1 .7-1.5 1.2-1.5 2.5M10 15v.1",
};

/** A disabled button stays focusable, so that repeating an action never loses the focus. */
export function renderIconButton(icon, label, onClick, { id, isDisabled = false } = {}) {
  return html`<button
    type="button"
    class="icon"
    id=${id ?? nothing}
    title=${label}
    aria-label=${label}
    aria-disabled=${isDisabled}
    @click=${() => isDisabled || onClick()}
  >
    <svg viewBox="0 0 20 20" aria-hidden="true"><path d=${ICON_PATHS[icon]} /></svg>
  </button>`;
}

/** Calls `onCommit(text)` on Enter or blur. Rejected text stays, so that it can be corrected. */
export function renderTextField({ id, label, value, onCommit, className = "", placeholder = "" }) {
  const field = document.getElementById(id);
  const isRejected = state.commandError?.source === id;
  const keepsContent =
    field && ("isTyping" in field.dataset || isRejected || state.pendingSources.has(id));
  const clearTyping = ({ target }) => delete target.dataset.isTyping;
  return html`<input
    type="text"
    id=${id}
    class=${className}
    aria-label=${label}
    aria-invalid=${isRejected}
    placeholder=${placeholder}
    autocomplete="off"
    spellcheck="false"
    .value=${live(keepsContent ? field.value : value)}
    @input=${({ target }) => (target.dataset.isTyping = "")}
    @blur=${clearTyping}
    @change=${(event) => {
      clearTyping(event);
      onCommit(event.target.value);
    }}
  />`;
}

/** `options` is a list of `[value, text]`; `onChange` receives the value, of any type. */
export function renderSelect({ id, label, options, value, onChange }) {
  return html`<select
    id=${id}
    aria-label=${label}
    @change=${({ target }) => onChange(options[target.selectedIndex][0])}
  >
    ${options.map(
      ([option, text]) => html`<option .selected=${live(option === value)}>${text}</option>`,
    )}
  </select>`;
}

export function renderCheckbox(label, isChecked, onChange) {
  return html`<label class="checkbox">
    <input
      type="checkbox"
      .checked=${live(isChecked)}
      @change=${({ target }) => onChange(target.checked)}
    />
    <span>${label}</span>
  </label>`;
}

export function renderField(title, control) {
  return html`<label class="field"><span>${title}</span>${control}</label>`;
}

export function renderError(error) {
  return error ? html`<p class="error" role="alert">${formatError(error)}</p>` : nothing;
}

/** The error of the last command, if the id of its control starts with `prefix`. */
export function renderCommandError(prefix) {
  return renderError(state.commandError?.source?.startsWith(prefix) && state.commandError.error);
}

export function renderChange(before, after, trend = "") {
  return html`<span class="before">${before}</span><span class="arrow" aria-label="to">→</span
    ><span class=${trend}>${after}</span>`;
}

/** `key` identifies the subject: a new one resets the panel's fields and scroll position. */
export function renderSidePanel({ key, title, actions = nothing, onClose, body }) {
  return keyed(
    key,
    html`<aside id="side-panel" class="panel" tabindex="-1" aria-labelledby="panel-title">
      <header>
        <h2 id="panel-title">${title}</h2>
        ${actions}${renderIconButton("close", "Close", onClose)}
      </header>
      ${body}
    </aside>`,
  );
}
