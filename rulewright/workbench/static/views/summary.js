// The effect of the edits: scores before and after, changed rows, and the result of `check`.
import { sendCommand } from "../commands.js";
import { formatCount, formatNumber, formatPercent } from "../format.js";
import { html, nothing } from "../lit.js";
import { openRows, openTab } from "../navigation.js";
import { useQuery } from "../queries.js";
import { state } from "../store.js";
import { renderChange, renderSelect } from "./controls.js";

const SCORE_HINTS = {
  Accuracy: "The share of rows that are decided correctly",
  AUC: "How well the rules rank the classes: 0.5 is chance, and 1 is perfect",
  "Brier score": "The error of the probabilities: 0 is perfect",
};

export function renderSummary() {
  const { session } = state;
  return html`<section class="summary" aria-label="Effect of your changes">
    <div class="tiles" aria-live="polite">
      ${session.scores.map(renderScoreTile)}
      ${session.table && !session.table_error ? renderFlipTile(session) : nothing}
      ${renderCheckTile()} ${renderSizeTile(session.size)}
    </div>
    ${session.table ? renderChanges(session) : nothing}
  </section>`;
}

function renderTile({ id, title, value, detail, hint, onClick }) {
  const content = html`<span class="label">${title}</span><strong>${value}</strong
    ><span class="detail">${detail}</span>`;
  return onClick
    ? html`<button class="tile" id=${id} @click=${onClick}>${content}</button>`
    : html`<div class="tile" title=${hint ?? nothing}>${content}</div>`;
}

function renderScoreTile({ block, title, before, after, trend }) {
  return renderTile({
    title: state.session.blocks.length > 1 ? `${title} of ${block}` : title,
    value: trend ? renderChange(before, after, trend) : after,
    detail: trend ?? (before === null ? "no earlier score" : "unchanged"),
    hint: SCORE_HINTS[title],
  });
}

function renderFlipTile({ changes, answer, table }) {
  const rowCount = changes.find(({ name }) => name === answer)?.row_count ?? 0;
  return renderTile({
    id: "flip-tile",
    title: "Decisions flipped",
    value: formatNumber(rowCount),
    detail: `${formatPercent(rowCount / table.row_count)} of rows`,
    onClick: () => openRows({ changed_output: answer }),
  });
}

function renderCheckTile() {
  const { data, error, isLoading } = useQuery("check");
  const problemCount = data?.problem_count;
  const result = problemCount ? formatCount(problemCount, "problem") : "No problems";
  return renderTile({
    id: "check-tile",
    title: "Checks",
    value: data
      ? html`<span class="${problemCount ? "worse" : ""} ${isLoading ? "stale" : ""}"
          >${result}</span
        >`
      : "…",
    detail: error ? "failed" : isLoading ? "checking" : formatCount(data.note_count, "note"),
    onClick: () => openTab("checks"),
  });
}

function renderSizeTile({ before, after }) {
  const isSame = before.rule_count === after.rule_count;
  return renderTile({
    title: "Rules",
    value: isSame ? after.rule_count : renderChange(before.rule_count, after.rule_count),
    detail: formatCount(after.condition_count, "condition"),
  });
}

function renderChanges({ changes, compares_with_saved }) {
  return html`<div class="changes">
    ${renderSelect({
      id: "baseline",
      label: "Compare with",
      options: [
        [true, "Since the last save"],
        [false, "Since the last edit"],
      ],
      value: compares_with_saved,
      onChange: (value) => sendCommand("options", { compares_with_saved: value }),
    })}
    ${changes.length ? changes.map(renderOutputChange) : html`<span>no row has changed</span>`}
  </div>`;
}

function renderOutputChange({ name, row_count, transitions, corrected_count, broken_count }) {
  const parts = transitions.map(
    ({ before, after, row_count }) => `${before} → ${after} (${formatNumber(row_count)})`,
  );
  const balance =
    corrected_count === undefined
      ? nothing
      : html`<span class="better">${formatNumber(corrected_count)} now right</span>
          <span class="worse">${formatNumber(broken_count)} now wrong</span>`;
  return html`<button class="chip" @click=${() => openRows({ changed_output: name })}>
    <b>${name}</b><span>${parts.join(", ") || formatCount(row_count, "row")}</span>${balance}
  </button>`;
}
