// The side panel for one record: its explanation, why-not, values, and saving it as an example.
import { sendEdit, showToast } from "../commands.js";
import { html, nothing } from "../lit.js";
import { closeRecord } from "../navigation.js";
import { useQuery } from "../queries.js";
import { state, updateState } from "../store.js";
import {
  renderCommandError,
  renderError,
  renderField,
  renderSelect,
  renderSidePanel,
  renderTextField,
} from "./controls.js";

let lastResult = null; // Keeps the form on screen while one of its values is invalid.

export function renderRecordPanel() {
  if (!state.inspectedRecord) return nothing;
  const { title, row, record, isBlank } = state.inspectedRecord;
  const { data, error } = useQuery("explain", record ? { record } : { row }, title);
  if (data) lastResult = { title, data };
  const form = lastResult?.title === title ? lastResult.data : null;
  const values = form ? renderValues(form.fields, record ?? form.record, error) : nothing;
  const results = data
    ? [
        html`<section>${renderDecision(data)}</section>`,
        renderWhyNot(data),
        renderExampleForm(data, title),
      ]
    : html`<section ?hidden=${form}>${renderError(error)}</section>`;
  return renderSidePanel({
    key: title,
    title: row && record ? `${title}, with changed values` : title,
    onClose: closeRecord,
    // A case that is typed in starts with its values, and a known one with its explanation.
    body: isBlank ? [values, results] : [results, values],
  });
}

function renderOutline(items) {
  if (!items.length) return nothing;
  return html`<ul class="outline">
    ${items.map(
      ({ text, mark, items: children }) =>
        html`<li data-mark=${mark === "-" ? "•" : mark}>
          <div>
            <p>${text}</p>
            ${renderOutline(children)}
          </div>
        </li>`,
    )}
  </ul>`;
}

function renderDecision({ outputs, outline }) {
  const labeled = outputs.filter(({ label }) => label !== null);
  return html`<h3>Why</h3>
    ${renderOutline(outline)}
    ${labeled.map(({ name, label }) => html`<p class="muted">In the table, ${name} is <b>${label}</b>.</p>`)}`;
}

function renderWhyNot({ outputs, record }) {
  const askWhyNot = (output, outcome) =>
    updateState({ whyNotGoal: { output: output.name, outcome } });
  const renderGoals = (output) => {
    const id = `why-not:${output.name}`;
    const isAsked = (outcome) =>
      state.whyNotGoal?.output === output.name && state.whyNotGoal.outcome === outcome;
    return html`<div class="row">
      <span class="muted">${output.name}</span>
      ${
        output.options.length
          ? output.options
              .filter((outcome) => outcome !== output.value)
              .map(
                (outcome) =>
                  html`<button
                    aria-pressed=${isAsked(outcome)}
                    @click=${() => askWhyNot(output, outcome)}
                  >
                    Why not ${String(outcome)}?
                  </button>`,
              )
          : renderTextField({
              id,
              label: `A value for ${output.name} to reach`,
              placeholder: "A value to reach",
              value: state.whyNotGoal?.output === output.name ? state.whyNotGoal.outcome : "",
              onCommit: (text) => askWhyNot(output, text),
            })
      }
    </div>`;
  };
  const { data, error, isLoading } = state.whyNotGoal
    ? useQuery("why-not", { record, ...state.whyNotGoal })
    : {};
  return html`<section>
    <h3>Why not</h3>
    ${outputs.filter(({ is_editable }) => is_editable).map(renderGoals)}
    <div id="why-not" aria-live="polite">
      ${isLoading ? html`<p class="muted">Searching…</p>` : renderError(error)}
      ${data && !isLoading ? renderOutline(data.outline) : nothing}
    </div>
  </section>`;
}

/** One entry for each result that the example can expect. The current decision comes first. */
function listExpectations(outputs) {
  return outputs
    .toSorted((a, b) => b.is_answer - a.is_answer)
    .flatMap(({ name, text, value, options, is_editable }) => [
      { output: name, text: `${name}: ${text} (as now)` },
      ...options
        .filter((outcome) => is_editable && outcome !== value)
        .map((outcome) => ({ output: name, outcome, text: `${name}: ${outcome}` })),
    ]);
}

function renderExampleForm({ outputs, record }, title) {
  const expectations = listExpectations(outputs);
  const submitForm = async (event) => {
    event.preventDefault();
    const { elements } = event.target;
    const { output, outcome } = expectations[elements.expectation.selectedIndex];
    const fields = { record, output, outcome, title: elements.title.value };
    if (await sendEdit("add_example", {}, fields, "example")) {
      showToast("The example is added. It is run with every check.");
    }
  };
  return html`<section>
    <h3>Keep as an example</h3>
    <form class="fields" @submit=${submitForm}>
      ${renderField("Title", html`<input type="text" name="title" value=${title} required />`)}
      ${renderField(
        "It must give",
        html`<select name="expectation">
          ${expectations.map(({ text }) => html`<option>${text}</option>`)}
        </select>`,
      )}
      <button>Keep</button>
    </form>
    ${renderCommandError("example")}
  </section>`;
}

function renderValues(fields, record, error) {
  const renderValue = ({ name: label, kind, options }) => {
    const id = `value:${label}`;
    const value = record[label] ?? null;
    const onChange = (newValue) => {
      const current = state.inspectedRecord;
      const changed = { ...(current.record ?? record), [label]: newValue };
      updateState({ inspectedRecord: { ...current, record: changed } });
    };
    const choices = [...new Set([null, ...options, value])].map((option) => [
      option,
      String(option ?? "missing"),
    ]);
    const placeholder = kind === "date" ? "YYYY-MM-DD" : "missing";
    return renderField(
      label,
      options.length
        ? renderSelect({ id, label, options: choices, value, onChange })
        : renderTextField({
            id,
            label,
            value: String(value ?? ""),
            placeholder,
            onCommit: onChange,
          }),
    );
  };
  return html`<section>
    <h3>Values</h3>
    <p class="caption">Change one to try it. Nothing is written.</p>
    ${renderError(error)}
    <div class="fields values">${fields.map(renderValue)}</div>
  </section>`;
}
