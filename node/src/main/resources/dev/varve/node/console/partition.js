// The partition page: its replicas' segments, its retention, and the search for an offset or a time.
import { number } from './format.js';
import { html, linkWith, query, topicLink, useLive } from './live.js';
import { Badge, Heading, Loaded, Notice } from './parts.js';
import { SegmentPanel } from './segment.js';
import { Strips } from './strips.js';

function onSearch(event, search) {
  event.preventDefault();
  search.refresh(); // The same text leaves the address as it is.
  location.hash = linkWith(Object.fromEntries(new FormData(event.target)));
}

const LookUp = ({ params, node, search }) => html`
  <section class="card">
    <h2>Look up</h2>
    <form class="search" onSubmit=${event => onSearch(event, search)}>
      <select name="by" aria-label="Look up by">
        ${[['offset', 'Offset'], ['time', 'Time']].map(([value, text]) => html`<option value=${value} defaultSelected=${params.by === value}>${text}</option>`)}
      </select>
      <input name="find" required aria-label="Offset or time" autocomplete="off" placeholder="1234, 5m ago, 2026-03-01T12:00Z" defaultValue=${params.find} />
      <button>Find</button>
    </form>
    ${params.find && node != null && html`
      <${Loaded} live=${search} what="the way there" view=${({ found, steps, location, reason }) => !found ? html`<p>${reason}</p>` : html`
        <ol class="steps">${steps.map(step => html`<li>${step}</li>`)}</ol>
        <a href=${linkWith({ node, segment: location.segment, at: location.offset, tab: null })}>Open that record on node ${node}</a>`} />`}
  </section>`;

/** Compaction merges segments and retention splits them, so a link follows its offset to the segment that holds it now. */
function followOffset(detail, params) {
  const segments = detail.replicas.find(replica => String(replica.node) === params.node)?.segments ?? [];
  const offset = Number(params.at ?? params.segment);
  const holder = segments.findLast(segment => segment.baseOffset <= offset);
  return holder && String(holder.baseOffset) !== params.segment ? { ...params, segment: String(holder.baseOffset), at: String(offset) } : params;
}

function PartitionDetail({ live, path, params: asked }) {
  const detail = live.data;
  const params = followOffset(detail, asked);
  const answering = detail.replicas.filter(replica => !replica.problem);
  const node = (answering.find(replica => String(replica.node) === params.node) ?? answering.find(replica => replica.leader) ?? answering[0])?.node;
  const search = useLive(params.find && node != null ? `${path}/nodes/${node}/locate${query({ [params.by === 'time' ? 'time' : 'offset']: params.find })}` : null);
  return html`
    ${detail.warnings.map(warning => html`<${Notice}>${warning}<//>`)}
    <${Strips} live=${live} params=${params} found=${search.data?.found && { node, offset: search.data.location.offset }} />
    ${params.segment && params.node
      ? html`<${SegmentPanel} key="${params.node} ${params.segment}" ...${{ path, detail, params }} />`
      : html`<p class="hint">Choose a segment to see why it is here, and its index, batches and records.</p>`}
    <div class="columns even">
      <section class="card">
        <h2>Retention</h2>
        ${detail.limits.map(limit => html`<p>${limit}</p>`)}
        <p>${detail.summary}</p>
        ${detail.stable?.producerId != null && html`<p id="open-transaction">${detail.stable.explanation}</p>`}
        <a href=${topicLink(detail.topic)}>Change the settings</a>
      </section>
      <${LookUp} ...${{ params, node, search }} />
    </div>`;
}

const Summary = ({ detail }) => html`
  ${detail.leader == null ? html`<${Badge} tone="bad">no leader<//>` : html`<span id="leader" class="quiet">Led by node ${detail.leader} in epoch ${detail.epoch}</span>`}
  ${detail.logStart >= 0 && html`<span class="quiet">Log start ${number(detail.logStart)} · commit ${detail.commitOffset < 0 ? 'unknown' : number(detail.commitOffset)} · stable ${detail.stable ? number(detail.stable.offset) : 'unknown'}</span>`}
  ${detail.partitionCount > 1 && html`
    <nav class="switch end" aria-label="Other partitions">
      ${[detail.partition - 1, detail.partition + 1].filter(index => index >= 0 && index < detail.partitionCount).map(index => html`
        <a href=${topicLink(detail.topic, index)}>${index < detail.partition ? `← ${index}` : `Partition ${index} →`}</a>`)}
    </nav>`}`;

export function PartitionPage({ topic, partition, params }) {
  const path = `topics/${topic}/partitions/${partition}`;
  const live = useLive(path);
  return html`
    <${Heading} title="${topic}-${partition}" trail=${[['Topics', '#/topics'], [topic, topicLink(topic)]]}>
      ${live.data && html`<${Summary} detail=${live.data} />`}
    <//>
    <${Loaded} live=${live} what="the replicas" view=${() => html`<${PartitionDetail} ...${{ live, path, params }} />`} />`;
}
