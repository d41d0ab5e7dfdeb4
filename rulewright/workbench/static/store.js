// The page's state. `session` mirrors the server; all other fields belong to this tab.

export const state = {
  session: null,
  connectionError: null,
  commandError: null, // {error, source}; `source` is the id of the control that shows it.
  pendingCount: 0, // Of commands.
  pendingSources: new Set(),
  tab: "rules",
  selection: null, // {block, rule}, or {block, newKind} for a rule that is being added.
  suggestionKey: null, // The selection and revision for which suggestions were requested.
  draggedBound: null, // {id, position} while a slider moves.
  typedText: null, // Content of the text view that the server has not acknowledged.
  rowFilter: {},
  inspectedRecord: null, // {title, row}, {title, record}, or both after a change of value.
  whyNotGoal: null,
  isSaveOpen: false,
  isHelpOpen: false,
  toast: null,
};

let listener = () => {};

export function subscribe(callback) {
  listener = callback;
}

/** Applies `changes` and renders synchronously, then focuses the element `focusId`, if given. */
export function updateState(changes = {}, focusId = null) {
  Object.assign(state, changes);
  listener();
  if (focusId) document.getElementById(focusId)?.focus();
}

export function findSelection() {
  const block = state.session.blocks.find(({ name }) => name === state.selection?.block);
  return { block, rule: block?.rules.find(({ id }) => id === state.selection.rule) };
}
