// Messages about the whole session: connection, conflicts and errors without a control.
import { downloadText, sendCommand } from "../commands.js";
import { formatError } from "../format.js";
import { html, nothing } from "../lit.js";
import { openTab } from "../navigation.js";
import { state } from "../store.js";

function renderBanner(kind, text, actions = nothing) {
  return html`<div class="banner ${kind}" role=${kind === "info" ? "status" : "alert"}>
    <p>${text}</p>
    ${actions}
  </div>`;
}

export function renderBanners() {
  const { session, connectionError, commandError } = state;
  const errors = [connectionError, commandError?.source === null && commandError.error];
  return html`<div class="banners">
    ${errors.filter(Boolean).map((error) => renderBanner("danger", formatError(error)))}
    ${session ? listSessionBanners(session).filter(Boolean) : nothing}
  </div>`;
}

function listSessionBanners(session) {
  const { file_name, notice, table_error, draft_error, text_error } = session;
  return [
    notice && renderBanner("info", notice),
    session.is_changed_on_disk &&
      renderBanner(
        "warning",
        `Another program changed ${file_name} while you were editing. Neither version is lost.`,
        renderConflictActions(),
      ),
    !session.is_rewritable &&
      renderBanner(
        "info",
        `${file_name} holds notes or formatting that saving would lose, so Save offers a download.`,
      ),
    table_error &&
      renderBanner("warning", `The table does not fit these rules. ${formatError(table_error)}`),
    session.absent_inputs.length &&
      renderBanner(
        "info",
        `The table has no column for ${session.absent_inputs.join(" or ")}: it counts as missing in every row.`,
      ),
    draft_error &&
      renderBanner("warning", `Unsaved work is not being backed up. ${formatError(draft_error)}`),
    text_error &&
      state.tab !== "text" &&
      renderBanner(
        "warning",
        `The text has an error in line ${text_error.line ?? 1}. These are the last valid rules.`,
        html`<button @click=${() => openTab("text")}>Show the text</button>`,
      ),
  ];
}

export function renderConflictActions(source = null) {
  return html`
    <button class="primary" @click=${() => sendCommand("merge", {}, source)}>Merge both</button>
    <button @click=${() => sendCommand("reload", {}, source)} title="Undo brings yours back">
      Use the other version
    </button>
    <button @click=${() => downloadText(state.session.text)}>Download mine</button>
  `;
}
