// The side panel that edits the selected rule, or adds a new one.
import { sendEdit } from "../commands.js";
import { capitalize, formatCount } from "../format.js";
import { html, nothing } from "../lit.js";
import {
  addRule,
  closeInspector,
  deleteRule,
  listSiblings,
  moveRule,
  openRows,
} from "../navigation.js";
import { findSelection, state } from "../store.js";
import { renderConditions } from "./condition-editor.js";
import {
  renderCommandError,
  renderField,
  renderIconButton,
  renderSelect,
  renderSidePanel,
  renderTextField,
} from "./controls.js";
import { renderSuggestions, requestSuggestions } from "./suggestions.js";

export function renderInspector() {
  const { block, rule } = findSelection();
  if (rule) return renderRuleEditor(block, rule);
  return block && state.selection.newKind ? renderNewRule(block, state.selection.newKind) : nothing;
}

function renderNewRule(block, kind) {
  const submitRule = (name) => {
    const edit = { operation: "add_rule", is_policy: kind === "policy", names: [name] };
    addRule(block, edit, "new-rule-name");
  };
  const introduction =
    kind === "policy"
      ? "A policy is tried before all rules, and overrules them. What does it test first?"
      : "What does the rule test first? You can change everything afterwards.";
  return renderSidePanel({
    key: kind,
    title: kind === "suggestion" ? `Suggested rules for ${block.name}` : `New ${kind}`,
    onClose: closeInspector,
    body: html`<section>
      ${
        kind === "suggestion"
          ? renderSuggestions(block, null)
          : html`<p class="muted">${introduction}</p>
              ${renderNameForm("new-rule-name", `Add the ${kind}`, block.names, submitRule)}`
      }
    </section>`,
  });
}

function renderNameForm(id, buttonText, names, onSubmit) {
  const submitForm = (event) => {
    event.preventDefault();
    onSubmit(event.target.elements[id].value);
  };
  return html`<form class="row" @submit=${submitForm}>
      <select id=${id} class="grow" aria-label="Column">
        ${names.map((name) => html`<option .value=${name}>${name}</option>`)}
      </select>
      <button>${buttonText}</button>
    </form>
    ${renderCommandError(id)}`;
}

function renderRuleEditor(block, rule) {
  const target = { block: block.name, rule: rule.id };
  const isDefault = rule.kind === "default";
  const siblings = listSiblings(block, rule);
  const renderMove = (icon, label, offset) =>
    renderIconButton(icon, label, () => moveRule(block, rule, offset), {
      isDisabled: !siblings[siblings.indexOf(rule) + offset],
    });
  const defaultTitle = block.is_additive ? "Starting points" : "The default";
  return renderSidePanel({
    key: JSON.stringify(target),
    title: isDefault ? defaultTitle : `${capitalize(rule.kind)} ${rule.id}`,
    onClose: closeInspector,
    actions: html`${isDefault ? nothing : renderMove("up", "Move the rule up", -1)}
    ${isDefault ? nothing : renderMove("down", "Move the rule down", 1)}
    ${renderIconButton("delete", "Delete the rule", () => deleteRule(block, rule))}`,
    body: html`${renderRowLinks(block, rule, target)}
    ${isDefault ? nothing : renderIfSection(block, rule, target)} ${renderThenSection(rule, target)}`,
  });
}

function renderRowLinks(block, rule, target) {
  if (rule.row_count === null) return nothing;
  return html`<section class="row">
    <button @click=${() => openRows(target)}>Show its ${formatCount(rule.row_count, "row")}</button>
    ${
      block.has_labels
        ? html`<button @click=${() => openRows({ ...target, errors_only: true })}>
            Show its errors
          </button>`
        : nothing
    }
  </section>`;
}

function renderIfSection(block, rule, target) {
  const addCondition = (name) =>
    sendEdit("add_condition", target, { names: [name] }, "new-condition-name");
  return html`<section>
    <h3>If</h3>
    ${renderConditions(rule, target)}
    ${renderNameForm("new-condition-name", "Add a condition", block.names, addCondition)}
    ${
      block.has_labels
        ? html`<button class="accent" @click=${requestSuggestions}>Suggest a condition</button>
            ${renderSuggestions(block, rule)}`
        : nothing
    }
  </section>`;
}

function renderThenSection(rule, target) {
  const renderAnnotation = (key, label, placeholder) => {
    const id = `then:${key}`;
    const onCommit = (text) => sendEdit("annotate_rule", target, { [key]: text }, id);
    return renderField(
      label,
      renderTextField({ id, label, value: rule[key], placeholder, onCommit }),
    );
  };
  return html`<section>
    <h3>Then</h3>
    <div class="fields">
      ${rule.conclusions.map((_, index) => renderConclusionField(rule, target, index))}
    </div>
    <div class="fields annotations">
      ${renderAnnotation("because", "Reason", "Why this rule exists")}
      ${renderAnnotation("code", "Code", "")}
    </div>
    ${renderCommandError("then:")}
  </section>`;
}

function renderConclusionField({ conclusions }, target, index) {
  const { title: label, text: value, options } = conclusions[index];
  const id = `then:${index}`;
  const onChange = (text) => {
    const texts = conclusions.map((conclusion) => conclusion.text).with(index, text);
    sendEdit("set_conclusions", target, { texts }, id);
  };
  const choices = [...new Set([...options, value])].map((option) => [option, option]);
  return renderField(
    label,
    options.length
      ? renderSelect({ id, label, options: choices, value, onChange })
      : renderTextField({ id, label, value, onCommit: onChange }),
  );
}
