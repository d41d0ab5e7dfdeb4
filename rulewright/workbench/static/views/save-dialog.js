// The confirmation before saving: what changed, its effect, and the diff of the file.
import { downloadText, sendCommand, showToast } from "../commands.js";
import { formatCount } from "../format.js";
import { html, nothing } from "../lit.js";
import { useQuery } from "../queries.js";
import { state, updateState } from "../store.js";
import { renderConflictActions } from "./banners.js";
import { renderCheckbox, renderCommandError, renderError } from "./controls.js";

const LINE_CLASSES = { "+": "added", "-": "removed", "@": "hunk" };
const MAX_LISTED_CHANGES = 12;

const closeDialog = () => document.getElementById("save-dialog").close();

export function renderSaveDialog() {
  const { file_name, is_changed_on_disk, notice } = state.session;
  const { data, error, isLoading } = useQuery("preview");
  return html`<dialog
    id="save-dialog"
    aria-labelledby="save-title"
    @close=${() => updateState({ isSaveOpen: false })}
  >
    <header><h2 id="save-title">Save ${file_name}</h2></header>
    <section>
      ${
        is_changed_on_disk
          ? html`<div class="banner warning" role="alert">
              <p>Another program changed this file. Below is how yours differs from it.</p>
              ${renderConflictActions("save")}
            </div>`
          : nothing
      }
      ${notice ? html`<div class="banner info" role="status"><p>${notice}</p></div>` : nothing}
      ${renderError(error)} ${renderCommandError("save")} ${data ? renderPreview(data) : nothing}
    </section>
    <footer>
      ${
        data?.labeled_blocks.length
          ? renderCheckbox(
              "Recount support and confidence on this table",
              state.session.recounts,
              (recounts) => sendCommand("options", { recounts }),
            )
          : nothing
      }
      <span class="grow"></span>
      <button @click=${closeDialog}>Cancel</button>
      ${renderConfirmButton(isLoading ? null : data)}
    </footer>
  </dialog>`;
}

function renderConfirmButton(preview) {
  const { file_name, is_rewritable, is_changed_on_disk } = state.session;
  const isDisabled = !preview || (is_rewritable && is_changed_on_disk);
  const confirmSave = async () => {
    if (isDisabled || state.pendingCount) return;
    if (!is_rewritable) {
      downloadText(preview.text);
      closeDialog();
    } else if (await sendCommand("save", {}, "save")) {
      closeDialog();
      showToast(`Saved ${file_name}.`);
    }
  };
  return html`<button class="primary" autofocus aria-disabled=${isDisabled} @click=${confirmSave}>
    ${is_rewritable ? "Save" : "Download as .rules"}
  </button>`;
}

function renderPreview({ changes, outputs, notes, diff }) {
  const edits = changes.filter(({ how }) => how !== "recounted");
  const phrases = [
    ...edits.slice(0, MAX_LISTED_CHANGES).map(({ what, name, how }) => `${what} ${name} ${how}`),
    edits.length > MAX_LISTED_CHANGES &&
      formatCount(edits.length - MAX_LISTED_CHANGES, "more change"),
    changes.length > edits.length &&
      `${formatCount(changes.length - edits.length, "rule")} recounted`,
  ].filter(Boolean);
  const problemCount = useQuery("check").data?.problem_count;
  return html`<p class="row">${phrases.map((text) => html`<span class="badge">${text}</span>`)}</p>
    ${outputs.map(
      ({ name, row_count }) =>
        html`<p><b>${name}</b> changes in ${formatCount(row_count, "row")}.</p>`,
    )}
    ${problemCount ? html`<p class="worse">The checks find ${formatCount(problemCount, "problem")}.</p>` : nothing}
    ${notes.map((note) => html`<p class="muted">${note}</p>`)}
    ${
      diff.length
        ? html`<div class="diff" tabindex="0" role="group" aria-label="Changes to the file">
            ${diff.map(renderDiffLine)}
          </div>`
        : html`<p class="empty">The file is already up to date.</p>`
    }`;
}

function renderDiffLine(line) {
  const text = line.startsWith("@") ? `Line ${line.match(/\+(\d+)/)[1]}` : line;
  return html`<div class=${LINE_CLASSES[line[0]] ?? ""} .textContent=${text}></div>`;
}
