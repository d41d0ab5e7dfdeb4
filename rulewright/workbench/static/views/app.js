// The page's frame: toolbar, banners, summary, and the active tab.
import { openSaveDialog, stepHistory } from "../commands.js";
import { formatCount } from "../format.js";
import { html, keyed, nothing } from "../lit.js";
import { openTab } from "../navigation.js";
import { state, updateState } from "../store.js";
import { renderBanners } from "./banners.js";
import { renderChecks } from "./checks.js";
import { renderIconButton } from "./controls.js";
import { renderHelpDialog } from "./help-dialog.js";
import { renderInspector } from "./inspector.js";
import { renderRecordPanel } from "./record-panel.js";
import { renderRows } from "./rows.js";
import { renderRuleTables } from "./rule-table.js";
import { renderSaveDialog } from "./save-dialog.js";
import { renderSummary } from "./summary.js";
import { renderTextView } from "./text-view.js";

const TABS = {
  rules: { title: "Rules", renderContent: renderRuleTables, renderPanel: renderInspector },
  rows: { title: "Rows", renderContent: renderRows, renderPanel: renderRecordPanel },
  checks: { title: "Checks", renderContent: renderChecks, renderPanel: renderRecordPanel },
  text: { title: "Text", renderContent: renderTextView, renderPanel: () => nothing },
};

export function renderApp() {
  if (!state.session) return renderBanners();
  const { renderContent, renderPanel } = TABS[state.tab];
  return html`
    ${renderToolbar(state.session)} ${renderBanners()} ${renderSummary()}
    <main role="tabpanel" aria-labelledby="tab:${state.tab}">
      ${keyed(state.tab, html`<div class="content">${renderContent()}</div>`)} ${renderPanel()}
    </main>
    <div role="status">${state.toast ? html`<p class="toast">${state.toast}</p>` : nothing}</div>
    ${state.isSaveOpen ? renderSaveDialog() : nothing}
    ${state.isHelpOpen ? renderHelpDialog() : nothing}
  `;
}

function renderToolbar({ file_name, table, is_dirty, can_undo, can_redo }) {
  const source = table ? `${table.name}, ${formatCount(table.row_count, "row")}` : "No table";
  return html`<header class="toolbar">
    <img src="icon.svg" alt="" />
    <div class="title">
      <h1>${file_name}</h1>
      <p>${source}</p>
    </div>
    <nav role="tablist" aria-label="Views" @keydown=${handleTabKey}>
      ${Object.entries(TABS).map(renderTab)}
    </nav>
    <div class="actions">
      <span id="save-status" class=${is_dirty ? "dirty" : ""}>
        ${is_dirty ? "Unsaved changes" : "No unsaved changes"}
      </span>
      ${renderIconButton("undo", "Undo", () => stepHistory("undo"), { isDisabled: !can_undo })}
      ${renderIconButton("redo", "Redo", () => stepHistory("redo"), { isDisabled: !can_redo })}
      ${renderIconButton("help", "Keyboard shortcuts", () => updateState({ isHelpOpen: true }))}
      <button class="primary" @click=${openSaveDialog}>Save…</button>
    </div>
  </header>`;
}

function renderTab([name, { title }]) {
  const isActive = name === state.tab;
  return html`<button
    role="tab"
    id="tab:${name}"
    aria-selected=${isActive}
    tabindex=${isActive ? 0 : -1}
    @click=${() => openTab(name)}
  >
    ${title}
  </button>`;
}

function handleTabKey({ key }) {
  const names = Object.keys(TABS);
  const offset = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (offset) openTab(names.at((names.indexOf(state.tab) + offset) % names.length));
}
