// The form that changes a topic's retention, with a dry run and a confirmation dialog.
import { count, number, partial, size, typed } from './format.js';
import { call, html, useEffect, useRef, useState } from './live.js';
import { Failure, Notice, Table } from './parts.js';

const MAIN = ['retention.ms', 'retention.bytes', 'retention.min.ms', 'retention.groups', 'cleanup.policy'];

/**
 * When a segment would be split, only its node knows the batch boundary, so the last offset is an estimate with a
 * bound.
 */
function deletion({ fromOffset, toOffset, exact, atMostOffset }) {
  if (exact) return toOffset > fromOffset && `Offsets ${number(fromOffset)} to ${number(toOffset - 1)} go`;
  return `Offsets ${number(fromOffset)} to about ${number(Math.max(fromOffset, toOffset - 1))} go, at most to ${number(atMostOffset - 1)}`;
}

/** What compaction frees depends on the keys, which a dry run does not read. */
const freed = ({ bytes, compactsBelow }) => (compactsBelow == null ? (bytes ? size(bytes) : '–') : partial(bytes, false, size));

const effect = loss => [deletion(loss), loss.compactsBelow != null && `Compacted below ${number(loss.compactsBelow)}`].filter(Boolean).join('. ');

/**
 * `outdated` says that an earlier confirmation was refused, because the change would by then have deleted other
 * records.
 */
function ConfirmDialog({ topic, dryRun, outdated, onAnswer }) {
  const dialog = useRef();
  useEffect(() => dialog.current.showModal(), []);
  const { deletes, complete, confirmation, limits, partitions, bytes } = dryRun;
  const compacts = partitions.some(loss => loss.compactsBelow != null);
  const about = partitions.every(loss => loss.exact) ? (compacts ? 'at least ' : '') : 'about ';
  return html`
    <dialog ref=${dialog} aria-labelledby="question" onClose=${() => onAnswer(dialog.current.returnValue)}>
      <h2 id="question">${deletes ? 'This deletes records now' : confirmation ? 'This may delete records' : 'This deletes nothing now'}</h2>
      ${outdated && html`<${Notice}>Nothing was changed, because the topic is no longer as it was shown. These are the present figures.<//>`}
      ${(limits.length || !complete ? limits : ['Records would be kept for ever.']).map(limit => html`<p>${limit}</p>`)}
      ${!complete && html`<${Notice}>Not every replica could be asked${confirmation ? ', so more may go than is shown' : ', but these settings keep all that the present ones keep'}.<//>`}
      ${deletes && html`
        <p>Records go from ${count(partitions.length, 'partition')}${bytes ? `, freeing ${about}${size(bytes)} over ${complete ? 'all replicas' : 'the replicas that answered'}` : ''}. That cannot be undone.</p>
        ${compacts && html`<p>Compaction starts, and removes each record whose key has a later one. How much that frees is known only afterwards.</p>`}
        <${Table} label="What would go" rows=${partitions} columns=${[
          ['Partition', loss => `${topic}-${loss.partition}`, 'wrap'], ['Effect', effect, 'wrap long'], ['Frees', freed, 'num']]} />`}
      <form method="dialog" class="actions">
        <button autofocus>Cancel</button>
        ${outdated && deletes && html`<button value="unbound" class="danger">Apply, even if more goes</button>`}
        <button value="apply" class=${confirmation ? 'danger' : 'primary'}>${deletes ? 'Delete and apply' : confirmation ? 'Apply anyway' : 'Apply'}</button>
      </form>
    </dialog>`;
}

export function RetentionForm({ topic, onApplied }) {
  const [edits, setEdits] = useState({});
  const [state, setState] = useState({});
  const path = `topics/${topic.name}/retention`;
  const settings = Object.fromEntries(Object.entries(edits).map(([name, value]) => [name, value.trim() || null]));
  const inForce = values => topic.settings.every(({ name, value }) => (values[name] ?? value) === value);

  const ask = outdated =>
    call('POST', `${path}/dry-run`, { settings }).then(dryRun => setState({ dryRun, outdated }), error => setState({ error, unchanged: true }));
  // A disabled control would lose the focus, so these only say that they are disabled.
  const blocked = state.busy || Object.keys(edits).length === 0;
  const preview = event => {
    event.preventDefault();
    if (blocked) return;
    setState({ busy: true });
    ask(false);
  };
  const answer = choice => {
    setState({ busy: choice !== '' });
    if (choice === '') return;
    // The node refuses if the change would now delete anything but what was shown.
    call('PUT', path, { settings, ...(choice === 'unbound' ? { confirmDeletion: true } : { confirmation: state.dryRun.confirmation }) }).then(applied => {
      setEdits({});
      setState({ applied: applied.settings });
      onApplied();
    }, error => (error.status === 409 ? ask(true) : setState({ error })));
  };
  const edit = (name, value) => {
    setEdits({ ...edits, [name]: value });
    setState({});
  };
  const field = ({ name, value, source, help }) => html`
    <label key=${name}>
      <code>${name}</code>
      <input name=${name} autocomplete="off" spellcheck=${false} value=${edits[name] ?? (source === 'topic' ? typed(name, value) : '')}
        placeholder=${source === 'topic' ? 'the default' : `${typed(name, value) || 'none'} (default)`}
        readonly=${state.busy} onInput=${event => edit(name, event.target.value)} />
      <small>${help}</small>
    </label>`;
  return html`
    <form class="card fields" onSubmit=${preview}>
      ${topic.settings.filter(setting => MAIN.includes(setting.name)).map(field)}
      <details><summary>More settings</summary><div class="fields">${topic.settings.filter(setting => !MAIN.includes(setting.name)).map(field)}</div></details>
      ${state.error && html`<${Failure} error=${state.error} unchanged=${state.unchanged} />`}
      ${state.applied && inForce(state.applied) && html`<${Notice} tone="good">The settings are changed.<//>`}
      <button class="primary" aria-disabled=${blocked}>Dry run…</button>
    </form>
    ${state.dryRun && html`<${ConfirmDialog} topic=${topic.name} dryRun=${state.dryRun} outdated=${state.outdated} onAnswer=${answer} />`}`;
}
