// The table's rows, filtered by rule, by error or by changed output.
import { formatCount, formatNumber } from "../format.js";
import { html, nothing } from "../lit.js";
import { inspectRecord, openBlankRecord } from "../navigation.js";
import { useQuery } from "../queries.js";
import { state, updateState } from "../store.js";
import { renderChange, renderCheckbox, renderError, renderSelect } from "./controls.js";

export function renderRows() {
  const { session } = state;
  if (!session.table) {
    return html`<section class="card empty">
      <p>
        There is no table. To see rows, start again with <code>rulewright edit RULES DATA</code>.
      </p>
      <button @click=${openBlankRecord}>Try a case</button>
    </section>`;
  }
  const filter = getValidFilter();
  const { data, error, isLoading } = useQuery("rows", filter, "rows");
  return html`<section class="card rows" aria-busy=${isLoading}>
    <header class="row">
      ${renderFilters(filter)} ${data ? renderPager(filter, data) : nothing}
    </header>
    ${renderError(error)}
    ${data && (data.total ? renderGrid(data) : html`<p class="empty">No rows match.</p>`)}
  </section>`;
}

/** The filter, without a rule that has since been deleted. */
function getValidFilter() {
  const { block, rule, ...others } = state.rowFilter;
  const rules = state.session.blocks.find(({ name }) => name === block)?.rules ?? [];
  return rules.some(({ id }) => id === rule) ? state.rowFilter : others;
}

function renderFilters(filter) {
  const { blocks, changes, answer, scores } = state.session;
  const setFilter = (fields) => updateState({ rowFilter: { ...filter, offset: 0, ...fields } });
  const scopes = blocks.flatMap(({ name, rules }) =>
    rules.map(({ id, kind }) => [
      JSON.stringify([name, id]),
      kind === "default" ? `Rows of the default of ${name}` : `Rows of ${kind} ${id}`,
    ]),
  );
  const outputs = new Set([
    answer,
    ...changes.map(({ name }) => name),
    filter.changed_output ?? answer,
  ]);
  return html`${renderSelect({
    id: "row-scope",
    label: "Rule",
    options: [["[]", "All rows"], ...scopes],
    value: JSON.stringify(filter.rule ? [filter.block, filter.rule] : []),
    onChange: (value) => {
      const [block, rule] = JSON.parse(value);
      setFilter({ block, rule });
    },
  })}
  ${renderSelect({
    id: "row-change",
    label: "Change",
    options: [
      [undefined, "changed or not"],
      ...[...outputs].map((name) => [name, `where ${name} changed`]),
    ],
    value: filter.changed_output,
    onChange: (name) => setFilter({ changed_output: name }),
  })}
  ${
    scores.length
      ? renderCheckbox("Only errors", Boolean(filter.errors_only), (value) =>
          setFilter({ errors_only: value }),
        )
      : nothing
  }`;
}

function renderPager(filter, { total, offset, page_size }) {
  const renderStep = (text, start) => {
    const isDisabled = start < 0 || start >= total;
    const openPage = () => isDisabled || updateState({ rowFilter: { ...filter, offset: start } });
    return html`<button aria-disabled=${isDisabled} @click=${openPage}>${text}</button>`;
  };
  const range = `${formatNumber(offset + 1)}–${formatNumber(Math.min(total, offset + page_size))}`;
  const isPaged = total > page_size;
  return html`<span class="row pager">
    <span id="row-total" role="status"
      >${isPaged ? `${range} of ` : ""}${formatCount(total, "row")}</span
    >
    ${isPaged ? renderStep("Previous", offset - page_size) : nothing}
    ${isPaged ? renderStep("Next", offset + page_size) : nothing}
  </span>`;
}

function renderGrid({ numbers, columns }) {
  const tabStop = numbers.includes(state.inspectedRecord?.row)
    ? state.inspectedRecord.row
    : numbers[0];
  const renderRow = (row, index) =>
    html`<tr
      class=${row === state.inspectedRecord?.row ? "selected" : ""}
      @click=${() => inspectRecord({ title: `Row ${row}`, row })}
    >
      <th scope="row">
        <button class="link" aria-label="Explain row ${row}" tabindex=${row === tabStop ? 0 : -1}>
          ${row}
        </button>
      </th>
      ${columns.map(({ cells }) => renderCell(cells[index]))}
    </tr>`;
  return html`<div class="scroll">
    <table>
      <thead>
        <tr>
          <th>Row</th>
          ${columns.map(({ title }) => html`<th>${title}</th>`)}
        </tr>
      </thead>
      <tbody @keydown=${handleRowKey}>
        ${numbers.map(renderRow)}
      </tbody>
    </table>
  </div>`;
}

function renderCell({ text, before, is_wrong }) {
  if (before !== undefined) return html`<td>${renderChange(before, text)}</td>`;
  if (is_wrong) return html`<td class="worse">${text} <span class="badge wrong">error</span></td>`;
  return html`<td>${text || html`<span class="muted">missing</span>`}</td>`;
}

function handleRowKey(event) {
  const sibling = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
  if (!sibling) return;
  event.preventDefault();
  event.target.closest("tr")[sibling]?.querySelector("button").focus();
}
