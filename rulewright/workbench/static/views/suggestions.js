// Suggested conditions and rules, each with its measured effect.
import { sendCommand } from "../commands.js";
import { formatCount } from "../format.js";
import { html, nothing } from "../lit.js";
import { addRule } from "../navigation.js";
import { useQuery } from "../queries.js";
import { state, updateState } from "../store.js";
import { renderChange, renderError } from "./controls.js";

// A search is slow, so an edit discards its results rather than repeating it.
const getSuggestionKey = () => JSON.stringify([state.selection, state.session.revision]);

export function requestSuggestions() {
  updateState({ suggestionKey: getSuggestionKey() });
}

/** Conditions for `rule`, or new rules for `block` if `rule` is null. */
export function renderSuggestions(block, rule) {
  const key = getSuggestionKey();
  if (rule && state.suggestionKey !== key) return nothing;
  const { data, error, isLoading } = useQuery(
    "suggest",
    { block: block.name, rule: rule?.id },
    key,
  );
  if (isLoading) return html`<p class="muted" role="status">Searching the table…</p>`;
  if (error) return renderError(error);
  if (!data.suggestions.length) {
    return html`<p class="muted" role="status">
      The search found no ${rule ? "condition" : "rule"} that improves the fit to this table.
      ${data.is_constrained ? "It drops those that violate the file’s monotone constraints." : nothing}
    </p>`;
  }
  const applyEdit = (edit) => (rule ? sendCommand("edit", edit) : addRule(block, edit));
  return html`<ol class="suggestions">
      ${data.suggestions.map((suggestion) => renderSuggestion(suggestion, applyEdit))}
    </ol>
    <p class="caption">
      These were found and scored on the same rows. Add only what makes sense to you.
    </p>`;
}

function renderSuggestion(
  { edit, conditions, then, is_first, row_count, scores, is_significant },
  applyEdit,
) {
  const clauses = conditions.join(
    conditions.some((text) => text.includes(" and ")) ? ", and " : " and ",
  );
  return html`<li>
    <div class="grow">
      <p>${then ? html`If ${clauses}, then <b>${then}</b>` : html`and ${clauses}`}</p>
      <p class="effects">
        ${is_significant ? nothing : html`<span class="badge warning">may be chance</span>`}
        <span>${formatCount(row_count, "row")}${is_first ? ", as the first rule" : ""}</span>
        ${scores
          .filter(({ trend, before, after }) => trend && before !== after)
          .map(
            ({ title, before, after, trend }) =>
              html`<span>${title} ${renderChange(before, after, trend)}</span>`,
          )}
      </p>
    </div>
    <button aria-label="Add: ${clauses}" @click=${() => applyEdit(edit)}>Add</button>
  </li>`;
}
