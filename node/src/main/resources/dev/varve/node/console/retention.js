// Changing a topic's retention: first the dry run, and then the question.
import { count, number, size, typed } from './format.js';
import { call, html, useEffect, useRef, useState } from './live.js';
import { Notice, Table, sentence } from './parts.js';

const MAIN = ['retention.ms', 'retention.bytes', 'cleanup.policy'];
const SHOWN_LOSSES = 8;

const effect = loss =>
  [loss.toOffset > loss.fromOffset && `Offsets ${number(loss.fromOffset)} to ${number(loss.toOffset - 1)} go`,
    loss.compactsBelow != null && `Compacted below ${number(loss.compactsBelow)}`].filter(Boolean).join('. ');

function Question({ topic, dryRun, onAnswer }) {
  const dialog = useRef();
  useEffect(() => dialog.current.showModal(), []);
  const risky = dryRun.deletes || !dryRun.complete;
  return html`
    <dialog ref=${dialog} aria-labelledby="question" onClose=${() => onAnswer(dialog.current.returnValue === 'apply')}>
      <h2 id="question">${dryRun.deletes ? 'This deletes records now' : dryRun.complete ? 'This deletes nothing now' : 'This may delete records'}</h2>
      ${(dryRun.limits.length ? dryRun.limits : ['Records would be kept for ever.']).map(limit => html`<p>${limit}</p>`)}
      ${!dryRun.complete && html`<${Notice}>Not every replica could be asked, so more may go than is shown.<//>`}
      ${dryRun.deletes && html`
        <p>Records go from ${count(dryRun.partitions.length, 'partition')}${dryRun.bytes ? `, freeing ${size(dryRun.bytes)} over all replicas` : ''}. That cannot be undone.</p>
        <${Table} label="What would go" rows=${dryRun.partitions.slice(0, SHOWN_LOSSES)} columns=${[
          ['Partition', loss => `${topic}-${loss.partition}`, 'wrap'], ['Effect', effect], ['Frees', loss => size(loss.bytes), 'num']]} />`}
      <form method="dialog" class="actions">
        <button autofocus>Cancel</button>
        <button value="apply" class=${risky ? 'danger' : 'primary'}>${risky ? 'Delete and apply' : 'Apply'}</button>
      </form>
    </dialog>`;
}

export function RetentionForm({ topic, onApplied }) {
  const [edits, setEdits] = useState({});
  const [state, setState] = useState({});
  const path = `topics/${topic.name}/retention`;
  const settings = Object.fromEntries(Object.entries(edits).map(([name, value]) => [name, value.trim() || null]));

  const preview = event => {
    event.preventDefault();
    setState({ busy: true });
    call('POST', `${path}/dry-run`, { settings }).then(dryRun => setState({ dryRun }), error => setState({ error }));
  };
  const answer = yes => {
    setState({ busy: yes });
    if (!yes) return;
    // What was shown as harmless is sent unconfirmed, so the node refuses it if that has changed since.
    call('PUT', path, { settings, confirmDeletion: state.dryRun.deletes || !state.dryRun.complete }).then(() => {
      setEdits({});
      setState({ applied: true });
      onApplied();
    }, error => setState({ error }));
  };
  const field = ({ name, value, source, help }) => html`
    <label key=${name}>
      <code>${name}</code>
      <input name=${name} autocomplete="off" spellcheck=${false} value=${edits[name] ?? (source === 'topic' ? typed(name, value) : '')}
        placeholder=${source === 'topic' ? 'the default' : `${typed(name, value)} (default)`}
        onInput=${event => setEdits({ ...edits, [name]: event.target.value })} />
      <small>${help}</small>
    </label>`;
  return html`
    <form class="card fields" onSubmit=${preview}>
      ${topic.settings.filter(setting => MAIN.includes(setting.name)).map(field)}
      <details><summary>More settings</summary><div class="fields">${topic.settings.filter(setting => !MAIN.includes(setting.name)).map(field)}</div></details>
      ${state.error && html`<${Notice} tone="bad">${state.error.status === 400 ? `${state.error.message}.` : sentence(state.error.message)}<//>`}
      ${state.applied && html`<${Notice} tone="good">The settings are changed.<//>`}
      <button class="primary" disabled=${state.busy || Object.keys(edits).length === 0}>Dry run…</button>
    </form>
    ${state.dryRun && html`<${Question} topic=${topic.name} dryRun=${state.dryRun} onAnswer=${answer} />`}`;
}
