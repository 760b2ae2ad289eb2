// The faults page: injects, lists and heals faults.
import { nodeList } from './format.js';
import { call, html, useEffect, useLive, useState } from './live.js';
import { Empty, Failure, Heading, Loaded, Notice, sentence } from './parts.js';

/** Each is a kind, its name, and the fields that it needs besides the node. */
const NODES = [['kill', 'Kill the process'], ['pause', 'Pause the process'], ['restart', 'Restart cleanly'], ['wipe', 'Wipe its data and restart']];
const OTHERS = {
  Network: [['cut', 'Cut traffic', 'peer'], ['delay', 'Delay traffic', 'peer', 'by'], ['drop', 'Drop replica messages', 'peer', 'share']],
  Clients: [['delay-answers', 'Delay answers', 'by'], ['drop-answers', 'Drop answers', 'share']],
  Disk: [['slow-disk', 'Slow each fsync', 'by'], ['fail-disk', 'Fail the disk'], ['fill-disk', 'Fill the disk'], ['power-cut', 'Cut the power']],
  Replica: [['corrupt', 'Corrupt a segment', 'topic'], ['corrupt-index', 'Corrupt an index', 'topic'], ['crash', 'Crash the replica', 'topic']],
  Clock: [['skew', 'Skew the clock', 'by']],
};
const DESTRUCTIVE = ['wipe', 'power-cut', 'corrupt'];

const injected = ({ faults, unconfirmed }) =>
  unconfirmed.length === 0
    ? { tone: 'good', message: `Injected. ${faults.join(' ')}` }
    : { tone: 'warn', message: `Injected in part. ${[...faults, ...unconfirmed].map(sentence).join(' ')}` };

const healed = ({ silentNodes }) =>
  silentNodes.length === 0
    ? { tone: 'good', message: 'Healed.' }
    : { tone: 'warn', message: `Healed only the nodes that answered. Faults may remain on ${nodeList(silentNodes)}.` };

/**
 * The result of the last action. It is cleared once the faults or the silent nodes change, since it may then be untrue.
 */
function useOutcome({ data, askedAt }) {
  const [state, setState] = useState({});
  useEffect(() => {
    if (!(askedAt > state.endedAt)) return;
    const seen = JSON.stringify([data.faults, data.silentNodes]);
    if (seen !== state.left) setState(state.left == null ? { ...state, left: seen } : {});
  }, [data]);
  return [state, setState];
}

function Panel({ live, nodes }) {
  const { data, refresh } = live;
  const groups = { ...(data.supervised ? { Node: NODES } : {}), ...OTHERS };
  const [kind, setKind] = useState(Object.values(groups)[0][0][0]);
  const [state, setState] = useOutcome(live);
  const [, name, ...needs] = Object.values(groups).flat().find(([each]) => each === kind);
  const send = (method, body, report) => {
    if (state.busy) return;
    setState({ busy: true });
    call(method, 'faults', body).then(report, error => ({ error })).then(outcome => {
      setState({ ...outcome, endedAt: performance.now() });
      refresh();
    });
  };
  const inject = event => {
    event.preventDefault();
    const { node, peer, oneWay, share, partition, ...rest } = Object.fromEntries(new FormData(event.target));
    if (DESTRUCTIVE.includes(kind) && !confirm(`${name} on node ${node}? What no other replica has is lost for good.`)) return;
    const numbers = Object.entries({ node, peer, share, partition }).filter(([, value]) => value).map(([key, value]) => [key, Number(value)]);
    send('POST', { ...rest, ...Object.fromEntries(numbers), oneWay: oneWay != null }, injected);
  };
  const options = () => nodes.map(node => html`<option key=${node.id} value=${node.id}>Node ${node.id}</option>`);
  return html`
    <div class="columns even">
      <section>
        <h2>Inject</h2>
        <form class="card fields" onSubmit=${inject} onInput=${() => state.error && setState({})}>
          <label>Fault
            <select name="kind" value=${kind} onChange=${event => setKind(event.target.value)}>
              ${Object.entries(groups).map(([label, kinds]) => html`<optgroup label=${label}>${kinds.map(([value, text]) => html`<option value=${value}>${text}</option>`)}</optgroup>`)}
            </select>
          </label>
          <label>On<select name="node">${options()}</select></label>
          ${needs.includes('peer') && html`
            <label>To and from<select name="peer"><option value="">All other nodes</option>${options()}</select></label>
            <label class="check"><input type="checkbox" name="oneWay" />Only what it sends</label>`}
          ${needs.includes('by') && html`<label>By<input name="by" required defaultValue="250ms" /></label>`}
          ${needs.includes('share') && html`<label>Share, from 0 to 1<input name="share" type="number" min="0" max="1" step="any" required defaultValue="0.5" /></label>`}
          ${needs.includes('topic') && html`
            <label>Topic<input name="topic" required /></label>
            <label>Partition<input name="partition" type="number" min="0" required defaultValue="0" /></label>`}
          <button class="danger" aria-disabled=${state.busy}>Inject</button>
        </form>
      </section>
      <section>
        <h2>In force</h2>
        ${state.error && html`<${Failure} error=${state.error} />`}
        ${state.message && html`<div id="outcome"><${Notice} tone=${state.tone}>${state.message}<//></div>`}
        ${data.faults.length + data.silentNodes.length === 0 ? html`<${Empty} title="No fault is in force">Inject one, and watch a partition ride it out.<//>` : html`
          <div class="card fields">
            ${data.silentNodes.length > 0 && html`<${Notice}>No answer from ${nodeList(data.silentNodes)}, whose faults are not known.<//>`}
            ${data.faults.length > 0 && html`<ul id="faults">${data.faults.map(fault => html`<li>${fault}</li>`)}</ul>`}
            <button class="primary" aria-disabled=${state.busy} onClick=${() => send('DELETE', undefined, healed)}>Heal all</button>
          </div>`}
      </section>
    </div>`;
}

export function FaultsPage({ nodes }) {
  const live = useLive('faults');
  return html`<${Heading} title="Faults" /><${Loaded} live=${live} what="the faults" view=${() => html`<${Panel} live=${live} nodes=${nodes} />`} />`;
}
