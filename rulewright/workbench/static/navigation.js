// Changes of tab and selection, and the rule commands that also move the selection.
import { sendEdit, showToast } from "./commands.js";
import { findSelection, state, updateState } from "./store.js";

let recordOpener = null;

export const getRuleElementId = (ruleId) => `rule:${ruleId}`;

export function openTab(tab) {
  updateState({ tab, commandError: null, inspectedRecord: null }, `tab:${tab}`);
  document.querySelector(".rules .selected")?.scrollIntoView({ block: "nearest" });
}

export function selectRule(block, ruleId, focusId = getRuleElementId(ruleId)) {
  updateState({ tab: "rules", selection: { block, rule: ruleId }, commandError: null }, focusId);
}

export function closeInspector() {
  const { rule } = findSelection();
  updateState({ selection: null }, rule ? getRuleElementId(rule.id) : "tab:rules");
}

export function openRows(rowFilter) {
  updateState({ tab: "rows", rowFilter, inspectedRecord: null }, "row-scope");
}

export function inspectRecord(inspectedRecord) {
  recordOpener = document.activeElement;
  updateState({ inspectedRecord, whyNotGoal: null, commandError: null }, "side-panel");
}

export function openBlankRecord() {
  inspectRecord({ title: "A case", record: {}, isBlank: true });
}

export function closeRecord() {
  updateState({ inspectedRecord: null }, `tab:${state.tab}`);
  recordOpener?.focus();
}

/** Sends an edit that adds a rule, and selects that rule. */
export async function addRule(block, edit, source = null) {
  const knownIds = new Set(block.rules.map(({ id }) => id));
  if (!(await sendEdit(edit.operation, { block: block.name }, edit, source))) return;
  const { rules } = state.session.blocks.find(({ name }) => name === block.name);
  const added = rules.find(({ id }) => !knownIds.has(id));
  if (added) selectRule(block.name, added.id, "side-panel");
}

export function listSiblings(block, rule) {
  return block.rules.filter(({ kind }) => kind === rule.kind);
}

export function moveRule(block, rule, offset) {
  const siblings = listSiblings(block, rule);
  const destination = siblings.indexOf(rule) + offset;
  if (!siblings[destination]) return;
  sendEdit("move_rule", { block: block.name, rule: rule.id }, { destination });
}

export async function deleteRule(block, rule) {
  const index = block.rules.indexOf(rule);
  const neighbor = block.rules[index + 1] ?? block.rules[index - 1];
  if (!(await sendEdit("delete_rule", { block: block.name, rule: rule.id }))) return;
  showToast(`Deleted ${rule.id}. Undo brings it back.`);
  if (neighbor) selectRule(block.name, neighbor.id);
}
