// One table for each block: its rules in plain words, with coverage and precision.
import { formatNumber, formatPercent, formatSentence } from "../format.js";
import { html, nothing, repeat } from "../lit.js";
import { addRule, deleteRule, getRuleElementId, moveRule, selectRule } from "../navigation.js";
import { useQuery } from "../queries.js";
import { findSelection, state, updateState } from "../store.js";

export function renderRuleTables() {
  const { blocks, closing_definitions } = state.session;
  const problems = useQuery("check").data?.problems ?? [];
  const context = {
    problemsByRule: Map.groupBy(problems, ({ rules }) => rules[0]),
    selectedRule: findSelection().rule,
  };
  return html`${blocks.map((block) => renderBlock(block, context))}
  ${renderDefinitions(closing_definitions)}`;
}

function renderDefinitions(definitions) {
  if (!definitions.length) return nothing;
  return html`<dl class="definitions card" aria-label="Calculated values">
    ${definitions.map(
      ({ name, text }) =>
        html`<dt>${name}</dt>
          <dd>= ${text}</dd>`,
    )}
  </dl>`;
}

function renderBlock(block, context) {
  const hasRows = block.rules.some(({ row_count }) => row_count !== null);
  // A roving tabindex: Tab stops once in each table, and the arrow keys move within it.
  const tabStop = block.rules.includes(context.selectedRule)
    ? context.selectedRule
    : block.rules[0];
  return html`${renderDefinitions(block.definitions)}
    <section class="block card" aria-label=${block.name}>
      <header>
        <h2>${block.name}</h2>
        <p>${block.description}</p>
        ${renderComments(block.comments)}
      </header>
      ${
        block.rules.length
          ? html`<table class="rules">
              <thead>
                <tr>
                  <th>Rule</th>
                  <th>If</th>
                  <th>Then</th>
                  ${hasRows ? html`<th class="number">Coverage</th>` : nothing}
                  ${
                    block.has_labels
                      ? html`<th class="number">
                          ${block.is_numeric ? "Actual mean" : "Precision"}
                        </th>`
                      : nothing
                  }
                </tr>
              </thead>
              <tbody>
                ${repeat(
                  block.rules,
                  ({ id }) => id,
                  (rule) => renderRule(block, rule, rule === tabStop, context),
                )}
              </tbody>
            </table>`
          : html`<p class="empty">There are no rules here yet.</p>`
      }
      ${renderBlockActions(block)}
    </section>`;
}

function renderComments(comments) {
  return comments.length ? html`<p class="comment">${comments.join(" ")}</p>` : nothing;
}

function renderRule(block, rule, isTabStop, { problemsByRule, selectedRule }) {
  const badges = [rule.kind === "policy" && "policy", rule.status].filter(Boolean);
  const reason = [rule.because, rule.code && `(${rule.code})`].filter(Boolean).join(" ");
  return html`<tr
    class=${rule === selectedRule ? "selected" : ""}
    @click=${() => selectRule(block.name, rule.id)}
  >
    <th scope="row">
      <button
        id=${getRuleElementId(rule.id)}
        class="link"
        aria-expanded=${rule === selectedRule}
        tabindex=${isTabStop ? 0 : -1}
        @keydown=${(event) => handleRuleKey(event, block, rule)}
      >
        ${rule.kind === "default" ? (block.is_additive ? "Start" : "Else") : rule.id}
      </button>
      ${badges.map((badge) => html`<span class="badge ${badge}">${badge}</span>`)}
    </th>
    <td class="if">
      ${
        rule.kind === "default"
          ? html`<span class="muted"
              >${block.is_additive ? "every row" : "no other rule holds"}</span
            >`
          : renderConjunction(rule.conditions.map(({ words }) => words))
      }
      ${reason ? html`<p class="reason">${reason}</p>` : nothing} ${renderComments(rule.comments)}
      ${problemsByRule
        .get(rule.id)
        ?.map(({ message }) => html`<p class="problem">${formatSentence(message)}</p>`)}
    </td>
    <td class="then">${renderConclusion(rule.then, rule.class_index)}</td>
    ${rule.row_count === null ? nothing : renderCoverage(rule.row_count)}
    ${block.has_labels ? renderPrecision(rule) : nothing}
  </tr>`;
}

function renderConclusion(text, classIndex) {
  const swatch =
    classIndex === null ? nothing : html`<i class="swatch class-${classIndex % 8}"></i>`;
  return html`<span class="conclusion">${swatch}<span>${text}</span></span>`;
}

function renderConjunction(clauses) {
  return clauses.map(
    (clause, index) =>
      html`<p>${index ? html`<span class="muted">and</span> ` : nothing}${clause}</p>`,
  );
}

function renderCoverage(rowCount) {
  const fraction = rowCount / state.session.table.row_count;
  return html`<td class="number coverage">
    ${formatPercent(fraction)}<small
      >${formatNumber(rowCount)} ${rowCount === 1 ? "row" : "rows"}</small
    >
  </td>`;
}

function renderPrecision({ precision, precision_class }) {
  return html`<td class="number precision">
    ${precision ?? "–"}${precision_class ? html`<small>are ${precision_class}</small>` : nothing}
  </td>`;
}

function renderBlockActions(block) {
  const openForm = (newKind) =>
    updateState({ selection: { block: block.name, newKind }, commandError: null }, "new-rule-name");
  const suggestRule = () =>
    updateState({ selection: { block: block.name, newKind: "suggestion" } }, "side-panel");
  const needsDefault = !block.is_collecting && !block.rules.some(({ kind }) => kind === "default");
  return html`<footer>
    <button @click=${() => openForm("rule")}>Add a rule</button>
    ${
      block.is_collecting
        ? nothing
        : html`<button @click=${() => openForm("policy")}>Add a policy</button>`
    }
    ${
      needsDefault
        ? html`<button @click=${() => addRule(block, { operation: "add_default" })}>
            ${block.is_additive ? "Add starting points" : "Add a default"}
          </button>`
        : nothing
    }
    ${
      block.has_labels
        ? html`<button class="accent" @click=${suggestRule}>Suggest a rule</button>`
        : nothing
    }
    ${state.selection || !block.rules.length ? nothing : html`<span class="hint">Select a rule to edit it.</span>`}
  </footer>`;
}

function handleRuleKey(event, block, rule) {
  const offset = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (offset && event.altKey) {
    moveRule(block, rule, offset);
  } else if (offset) {
    const entries = state.session.blocks.flatMap((b) => b.rules.map(({ id }) => [b.name, id]));
    const index = entries.findIndex(([name, id]) => name === block.name && id === rule.id);
    selectRule(...(entries[index + offset] ?? entries[index]));
  } else if (event.key === "Enter") {
    selectRule(block.name, rule.id, "side-panel");
  } else if (event.key === "Delete") {
    deleteRule(block, rule);
  } else {
    return;
  }
  event.preventDefault();
}
