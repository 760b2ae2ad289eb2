// The partition page: its replicas' segments, its retention, the search for an offset or a time, and its history.
import { reveal } from './focus.js';
import { number } from './format.js';
import { History } from './history.js';
import { html, topicLink, useEffect, useLive, useRef } from './live.js';
import { LookUp, useLookUp } from './lookup.js';
import { Badge, Heading, Loaded, Notice, PageLink } from './parts.js';
import { SegmentPanel } from './segment.js';
import { Strips } from './strips.js';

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
  const lookUp = useLookUp(path, detail, node, params);
  const found = lookUp.search.data?.found && { node, offset: lookUp.search.data.location.offset };
  const chosen = params.segment && params.node;
  const panel = useRef();
  useEffect(() => {
    if (chosen) reveal(panel.current);
  }, []);
  const onClick = event => event.target.closest('a.segment:not(.many), a.opens') && reveal(panel.current);
  const onClose = () => document.querySelector('.segment[aria-current=true]')?.focus();
  return html`
    <div onClick=${onClick}>
      ${detail.warnings.map(warning => html`<${Notice}>${warning}<//>`)}
      <${Strips} ...${{ live, params, found }} />
      <div class="chosen" ref=${panel}>
        ${chosen
          ? html`<${SegmentPanel} key="${params.node} ${params.segment}" ...${{ path, detail, params, onClose }} />`
          : html`<p class="hint">Choose a segment to see why it is here, and its index, batches and records.</p>`}
      </div>
      <div class="columns even">
        <section class="card">
          <h2>Retention</h2>
          ${detail.limits.map(limit => html`<p>${limit}</p>`)}
          <p>${detail.summary}</p>
          ${detail.stable?.producerId != null && html`<p id="open-transaction">${detail.stable.explanation}</p>`}
          <a href=${topicLink(detail.topic)}>Change the settings</a>
        </section>
        <${LookUp} ...${{ params, node, lookUp }} />
      </div>
      <${History} ...${{ detail, params }} />
    </div>`;
}

const Summary = ({ detail }) => html`
  ${detail.leader == null ? html`<${Badge} tone="bad">no leader<//>` : html`<span id="leader" class="quiet">Led by node ${detail.leader} in epoch ${detail.epoch}</span>`}
  ${detail.logStart >= 0 && html`<span class="quiet">Log start ${number(detail.logStart)} · commit ${detail.commitOffset < 0 ? 'unknown' : number(detail.commitOffset)} · stable ${detail.stable ? number(detail.stable.offset) : 'unknown'}</span>`}`;

const OtherPartitions = ({ topic, index, count }) => count > 1 && html`
  <nav class="switch end" aria-label="Other partitions">
    <${PageLink} kind="" href=${index > 0 && topicLink(topic, index - 1)}>← Previous<//>
    <${PageLink} kind="" href=${index + 1 < count && topicLink(topic, index + 1)}>Next partition →<//>
  </nav>`;

export function PartitionPage({ topic, partition, params }) {
  const path = `topics/${topic}/partitions/${partition}`;
  const live = useLive(path);
  // Remembered while the next partition loads, so that the link to it stays.
  const count = useRef(0);
  count.current = live.data?.partitionCount ?? count.current;
  return html`
    <${Heading} title="${topic}-${partition}" trail=${[['Topics', '#/topics'], [topic, topicLink(topic)]]}>
      ${live.data && html`<${Summary} detail=${live.data} />`}
      <${OtherPartitions} topic=${topic} index=${Number(partition)} count=${count.current} />
    <//>
    <${Loaded} live=${live} what="the replicas" view=${() => html`<${PartitionDetail} ...${{ live, path, params }} />`} />`;
}
