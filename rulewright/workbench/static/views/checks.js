// The findings of `check`, and the file's examples.
import { sendEdit } from "../commands.js";
import { formatCount, formatSentence } from "../format.js";
import { html, nothing } from "../lit.js";
import { inspectRecord, openBlankRecord, selectRule } from "../navigation.js";
import { useQuery } from "../queries.js";
import { state } from "../store.js";
import { renderError, renderIconButton } from "./controls.js";

export function renderChecks() {
  const { data, error } = useQuery("check");
  return html`<section class="card">
      <header>
        <h2>Problems and notes</h2>
        <p>
          Found from the rules alone: rules that never decide, gaps, conflicts and failed examples.
        </p>
      </header>
      ${renderError(error)} ${data ? renderFindings(data) : nothing}
    </section>
    ${renderExamples(state.session.examples)}`;
}

function renderFindings({ problems, notes, problem_count, note_count }) {
  const omittedCount = problem_count + note_count - problems.length - notes.length;
  if (!problem_count && !note_count) return html`<p class="empty">Nothing was found.</p>`;
  return html`<ul class="list">
    ${problems.map((finding) => renderFinding(finding, "wrong"))}
    ${notes.map((finding) => renderFinding(finding, ""))}
    ${omittedCount ? html`<li>And ${formatCount(omittedCount, "other")}.</li>` : nothing}
  </ul>`;
}

function renderFinding({ kind, block, rules: [ruleId], message, record }, severity) {
  const owner = state.session.blocks.find(
    ({ name, rules }) => name === block && rules.some(({ id }) => id === ruleId),
  );
  const title = `A case for ${ruleId ?? block} (${kind})`;
  return html`<li>
    <span class="badge ${severity}">${kind}</span>
    <p class="grow"><b>${block}:</b> ${formatSentence(message)}</p>
    ${owner ? html`<button @click=${() => selectRule(block, ruleId)}>Open ${ruleId}</button>` : nothing}
    ${record ? html`<button @click=${() => inspectRecord({ title, record })}>See a case</button>` : nothing}
  </li>`;
}

function renderExamples(examples) {
  const renderExample = ({ title, record, gives }, index) =>
    html`<li>
      <p class="grow"><b>${title}</b> <span class="muted">must give ${gives}</span></p>
      <button @click=${() => inspectRecord({ title, record })}>Explain</button>
      ${renderIconButton("delete", `Delete the example ${title}`, () =>
        sendEdit("delete_example", {}, { index }),
      )}
    </li>`;
  return html`<section class="card">
    <header>
      <h2>Examples</h2>
      <p>Cases that are saved with the rules, and must keep their result.</p>
    </header>
    ${
      examples.length
        ? html`<ul class="list">
            ${examples.map(renderExample)}
          </ul>`
        : html`<p class="empty">There are none yet. Open a row, or try a case, and keep it.</p>`
    }
    <footer>
      <button @click=${openBlankRecord}>Try a case</button>
    </footer>
  </section>`;
}
