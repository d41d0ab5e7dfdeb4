// The editor of a rule's conditions: a threshold, a set of values, a fuzzy term, or plain text.
import { sendEdit } from "../commands.js";
import { formatCount } from "../format.js";
import { html, live, nothing } from "../lit.js";
import { useQuery } from "../queries.js";
import { state, updateState } from "../store.js";
import {
  renderCheckbox,
  renderCommandError,
  renderField,
  renderIconButton,
  renderSelect,
  renderTextField,
} from "./controls.js";
import {
  getCutOffset,
  renderHistogram,
  renderLegend,
  renderStackedBar,
  sumCounts,
} from "./histogram.js";

const FORM_RENDERERS = { range: renderRangeForm, set: renderSetForm, term: renderTermForm };
const PARAMETER_TITLES = {
  triangle: ["Starts at", "Peaks at", "Ends at"],
  trapezoid: ["Starts at", "Full from", "Full to", "Ends at"],
  sigmoid: ["Slope", "Midpoint"],
  band: ["Slope", "From", "To"],
};

export function renderConditions(rule, target) {
  const shape = rule.conditions.map((c) => [c, ...c.leaves].map(({ name, kind }) => [name, kind]));
  const { data } = useQuery("histograms", target, JSON.stringify([target, shape]));
  const hasCounts = data?.histograms.flat().some((histogram) => histogram?.row_count);
  return html`${hasCounts ? renderLegend(data.legend) : nothing}
  ${rule.conditions.map((_, index) => renderCondition(rule, target, index, data?.histograms[index]))}`;
}

/** `histograms` has one entry for each leaf of the condition; a simple condition is its own leaf. */
function renderCondition({ conditions }, target, index, histograms = []) {
  const condition = conditions[index];
  const id = `condition:${index}:`;
  const createForm = (leafCondition, leaf, formId) => ({
    condition: leafCondition,
    histogram: histograms[leaf],
    id: formId,
    target,
    sendChange: (change, source = formId, coalesce_key = null) =>
      sendEdit("set_condition", target, { index, leaf, change, coalesce_key }, source),
  });
  const textField = renderTextField({
    id: `${id}text`,
    label: "The condition as text",
    className: "code",
    value: condition.text,
    onCommit: (text) => sendEdit("set_condition", target, { index, text }, `${id}text`),
  });
  return html`<div class="condition" role="group" aria-label=${condition.words}>
    <header>
      <h4>${condition.name ?? condition.words}</h4>
      ${conditions.length > 1 ? renderConditionActions(conditions, target, index) : nothing}
    </header>
    ${renderCommandError(id)}
    ${condition.kind === "text" ? textField : renderSimpleCondition(createForm(condition, 0, id), textField)}
    ${condition.leaves.map((leaf, leafIndex) => renderLeaf(createForm(leaf, leafIndex, `${id}${leafIndex}:`)))}
  </div>`;
}

function renderSimpleCondition(form, textField) {
  const { condition, histogram, sendChange } = form;
  return html`${FORM_RENDERERS[condition.kind](form)} ${renderScopeNote(histogram)}
    <details>
      <summary>More</summary>
      ${renderCheckbox("Also holds if the value is missing", condition.accepts_missing, (value) =>
        sendChange({ accepts_missing: value }),
      )}
      ${renderField("As text", textField)}
    </details>`;
}

function renderLeaf(form) {
  const { kind, name } = form.condition;
  if (kind === "text") return nothing;
  return html`<h4 class="leaf">${name}</h4>
    ${FORM_RENDERERS[kind](form)} ${renderScopeNote(form.histogram)}`;
}

function renderConditionActions(conditions, target, index) {
  const renderMove = (icon, destination) => {
    const moveCondition = async () => {
      await sendEdit("move_condition", target, { index, destination });
      updateState({}, `move-${icon}:${destination}`);
    };
    return renderIconButton(icon, `Move the condition ${icon}`, moveCondition, {
      id: `move-${icon}:${index}`,
      isDisabled: !conditions[destination],
    });
  };
  const deleteCondition = () => sendEdit("delete_condition", target, { index });
  return html`${renderMove("up", index - 1)}${renderMove("down", index + 1)}
  ${renderIconButton("delete", "Delete the condition", deleteCondition)}`;
}

function renderScopeNote(histogram) {
  if (!histogram?.row_count) return nothing;
  const rows = formatCount(histogram.row_count, "row");
  return html`<p class="caption">
    ${
      histogram.is_filtered
        ? `The ${rows} that the rule would cover without this condition`
        : `All ${rows} with a value`
    }
  </p>`;
}

function renderRangeForm(form) {
  const { condition, histogram, id } = form;
  const bounds = condition.bounds.map((bound, index) => {
    const isDragged = state.draggedBound?.id === `${id}slider-${index}`;
    return isDragged ? { ...bound, position: state.draggedBound.position, isDragged } : bound;
  });
  return html`${bounds.map((bound, index) => renderBoundFields(form, bound, index))}
    <div class="chart ${state.session.table ? "" : "bare"}">
      ${histogram ? renderHistogram(histogram, { bounds }) : nothing}
      ${histogram ? bounds.map((bound, index) => renderSlider(form, bound, index)) : nothing}
    </div>`;
}

function renderBoundFields({ condition, histogram, id, sendChange }, bound, index) {
  const { side, operator, operators } = bound;
  const isTwoSided = condition.bounds.length > 1;
  const fieldId = `${id}bound-${index}`;
  return html`<div class="row">
    ${renderSelect({
      id: `${id}operator-${index}`,
      label: `Comparison for ${condition.name}`,
      options: Object.entries(operators)
        .filter(([option]) => !isTwoSided || option[0] === operator[0])
        .map(([option, words]) => [option, `${index ? "and" : "is"} ${words}`]),
      value: operator,
      onChange: (value) => sendChange({ side, operator: value }),
    })}
    ${renderTextField({
      id: fieldId,
      label: `Limit for ${condition.name}`,
      className: "grow",
      value: bound.isDragged && histogram.axis.is_numeric ? String(bound.position) : bound.text,
      onCommit: (text) => sendChange({ side, text }, fieldId),
    })}
  </div>`;
}

function renderSlider({ condition, histogram, id, target, sendChange }, bound, index) {
  const sliderId = `${id}slider-${index}`;
  const { start, stop, step } = histogram.axis;
  const offset = getCutOffset(bound, histogram.axis);
  const commitPosition = async ({ target: slider }) => {
    const dragged = state.draggedBound;
    const change = { side: bound.side, position: slider.value };
    await sendChange(change, sliderId, JSON.stringify([target, sliderId]));
    if (state.draggedBound === dragged) updateState({ draggedBound: null });
  };
  return html`<input
    type="range"
    id=${sliderId}
    aria-label="Move the limit for ${condition.name}"
    aria-valuetext=${bound.text}
    min=${start - offset}
    max=${stop - offset}
    step=${step}
    .value=${live(String(bound.position))}
    @input=${({ target: slider }) =>
      updateState({ draggedBound: { id: sliderId, position: slider.valueAsNumber } })}
    @change=${commitPosition}
  />`;
}

function renderSetForm({ condition, histogram, sendChange }) {
  const selectedCodes = new Set(condition.codes);
  const counts = histogram?.row_count ? histogram.counts : null;
  const maxTotal = counts?.reduce((max, row) => Math.max(max, sumCounts(row)), 1);
  return html`<div class="categories">
    ${condition.values.map(
      (value, code) => html`
        ${renderCheckbox(value, selectedCodes.has(code), (is_selected) =>
          sendChange({ code, is_selected }),
        )}
        ${counts?.[code] ? renderStackedBar(counts[code], maxTotal) : html`<span></span>`}
      `,
    )}
  </div>`;
}

function renderTermForm({ condition, histogram, id, sendChange }) {
  const { name, term, terms, negated, shape, parameters } = condition;
  const renderParameter = (value, index) => {
    const fieldId = `${id}parameter-${index}`;
    const label = PARAMETER_TITLES[shape][index];
    const onCommit = (text) =>
      sendEdit("set_term", { name, term }, { parameters: parameters.with(index, text) }, fieldId);
    return renderField(label, renderTextField({ id: fieldId, label, value, onCommit }));
  };
  return html`<div class="row">
      ${renderSelect({
        id: `${id}negation`,
        label: `Comparison for ${name}`,
        options: [
          [false, "is"],
          [true, "is not"],
        ],
        value: negated,
        onChange: (value) => sendChange({ negated: value }),
      })}
      ${renderSelect({
        id: `${id}term`,
        label: `Term for ${name}`,
        options: terms.map((option) => [option, option]),
        value: term,
        onChange: (value) => sendChange({ term: value }),
      })}
    </div>
    <div class="fields">${parameters.map(renderParameter)}</div>
    <p class="caption">These numbers define “${term}” for every rule that uses it.</p>
    <div class="chart">${histogram ? renderHistogram(histogram, { term }) : nothing}</div>`;
}
