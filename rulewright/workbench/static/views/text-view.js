// The whole file as text, with the parser's error at its line.
import { queueText } from "../commands.js";
import { formatError } from "../format.js";
import { html, live, nothing } from "../lit.js";
import { state } from "../store.js";

export function renderTextView() {
  const text = state.typedText ?? state.session.text;
  const error = state.session.text_error;
  const lines = text.split("\n");
  return html`<section class="card text-view">
    <header id="text-status" class="row" role="status">
      ${
        error
          ? html`<p class="error grow">
                ${error.line ? `Line ${error.line}: ` : ""}${formatError(error)}
              </p>
              ${
                error.line
                  ? html`<button @click=${() => selectErrorSpan(lines, error)}>
                      Go to the line
                    </button>`
                  : nothing
              }`
          : html`<p>The text is valid. Changes apply as you type.</p>`
      }
    </header>
    <div class="editor">
      <div class="lines" aria-hidden="true">
        ${lines.map(
          (line, index) =>
            html`<div
              class=${index + 1 === error?.line ? "invalid" : ""}
              .textContent=${line}
            ></div>`,
        )}
      </div>
      <textarea
        id="rule-text"
        aria-label="The rule file as text"
        aria-describedby="text-status"
        aria-invalid=${Boolean(error)}
        spellcheck="false"
        autocapitalize="off"
        .value=${live(text)}
        @input=${({ target }) => queueText(target.value)}
      ></textarea>
    </div>
  </section>`;
}

/** `column` and `length` count code points, but a selection counts UTF-16 code units. */
function selectErrorSpan(lines, { line, column, length }) {
  const lineStart = lines.slice(0, line - 1).reduce((total, text) => total + text.length + 1, 0);
  const toOffset = (count) =>
    lineStart + [...(lines[line - 1] ?? "")].slice(0, count).join("").length;
  const textarea = document.getElementById("rule-text");
  textarea.focus({ preventScroll: true });
  textarea.setSelectionRange(toOffset(column - 1), toOffset(column - 1 + length));
  document.querySelector(".lines .invalid")?.scrollIntoView({ block: "center" });
}
