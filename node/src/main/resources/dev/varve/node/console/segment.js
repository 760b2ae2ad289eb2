// The panel for one segment of one replica: why it is kept, and its batches, records and indexes.
import { isActive } from './axis.js';
import { count, duration, number, size, time, words } from './format.js';
import { html, linkWith, query, useLive } from './live.js';
import { Badge, Loaded, Notice, PageLink, Switch, Table } from './parts.js';
import { offsetsOf } from './strips.js';

function Field({ field, none = 'null' }) {
  if (!field) return html`<span class="quiet">${none}</span>`;
  return html`
    ${field.hex != null ? html`<${Badge}>hex<//> <code>${field.hex.replace(/..(?!$)/g, '$& ')}</code>` : html`<bdi class="text">${field.text}</bdi>`}
    ${field.truncated && html`<span class="quiet"> … ${size(field.bytes)} in all</span>`}`;
}

const describe = batch =>
  [`Batch at byte ${number(batch.position)}`, count(batch.records, 'record'), size(batch.bytes), batch.codec !== 'none' && batch.codec, `epoch ${batch.leaderEpoch}`,
    batch.producerId >= 0 && `producer ${batch.producerId}`, batch.baseSequence >= 0 && `sequence ${batch.baseSequence}`,
    batch.marker ? `${batch.marker} marker` : batch.transactional && 'transactional', `CRC ${batch.crc.toString(16).padStart(8, '0')}`].filter(Boolean).join(' · ');

const Records = ({ page }) => html`
  <div class="table records" role="region" aria-label="Batches and records" tabindex="0">
    <table>
      <thead><tr><th class="num">Offset</th><th>Timestamp</th><th>Key</th><th>Value</th><th>Headers</th></tr></thead>
      ${page.batches.map(({ batch, records }) => html`
        <tbody>
          <tr><th colspan="5" scope="rowgroup">${describe(batch)}</th></tr>
          ${records.map(record => html`
            <tr>
              <td class="num">${number(record.offset)}</td>
              <td>${time(record.timestamp)}</td>
              <td class="wrap" data-title="Key"><${Field} field=${record.key} /></td>
              <td class="wrap value" data-title="Value"><${Field} field=${record.value} none=${record.key ? 'tombstone' : 'null'} /></td>
              <td class="wrap" data-title="Headers">
                ${record.headers.map(header => html`<div><${Field} field=${header.key} />: <${Field} field=${header.value} /></div>`)}
                ${record.headerCount > record.headers.length && html`<span class="quiet">and ${number(record.headerCount - record.headers.length)} more</span>`}
              </td>
            </tr>`)}
        </tbody>`)}
    </table>
  </div>`;

function Index({ title, entries, total, columns }) {
  return html`
    <section>
      <h3>${title} <span class="quiet">${entries.length < total ? `${entries.length} of ${number(total)}` : number(total)}</span></h3>
      ${total === 0 ? html`<p class="quiet">No entry yet. One is added for every <code>index.interval.bytes</code> of batches.</p>` : html`<${Table} label=${title} rows=${entries} columns=${columns} />`}
    </section>`;
}

const offsetLink = entry => html`<a href=${linkWith({ at: entry.offset, tab: null })}>${number(entry.offset)}</a>`;

const Contents = ({ page, params }) => html`
  ${params.tab === 'index' ? html`
    <div class="columns even">
      <${Index} title="Offset index" entries=${page.offsetIndex} total=${page.offsetIndexSize} columns=${[['Offset', offsetLink, 'num'], ['Byte', entry => number(entry.position), 'num']]} />
      <${Index} title="Time index" entries=${page.timeIndex} total=${page.timeIndexSize} columns=${[['Largest timestamp', entry => time(entry.timestamp)], ['Up to offset', offsetLink, 'num']]} />
    </div>`
    : page.batches.length > 0 ? html`<${Records} key=${page.batches[0].records[0]?.offset} page=${page} />` : !page.problem && html`<p class="quiet">It has no records from here on.</p>`}
  ${page.problem && html`<${Notice} tone="bad">${page.problem}<//>`}
  <nav class="pager" aria-label="Pages">
    <${PageLink} href=${params.at && linkWith({ segment: params.segment, at: null })}>From the start<//>
    <${PageLink} href=${page.nextOffset != null && linkWith({ at: params.tab === 'index' ? Math.max(page.nextOffset, page.offsetIndex.at(-1)?.offset ?? 0) : page.nextOffset })}>Next<//>
  </nav>`;

function Explanation({ explanation, node }) {
  const replica = explanation.replicas.find(each => each.node === node);
  const hold = replica?.hold;
  const wait = atMs => (atMs <= explanation.nowMs ? 'now' : `in ${duration(atMs - explanation.nowMs)}`);
  return html`
    <p id="why">${[hold?.explanation, explanation.summary, hold?.offDiskAtMs != null && `The file leaves this disk ${wait(hold.offDiskAtMs)}.`].filter(Boolean).join(' ')}</p>
    ${replica?.compaction && html`<p>${replica.compaction.explanation}</p>`}`;
}

const Summary = ({ segment }) => html`
  <dl class="facts">
    ${[['Offsets', offsetsOf(segment)], ['Size', size(segment.bytes)], ['First arrival', time(segment.firstArrivalMs)], ['Last arrival', time(segment.lastArrivalMs)],
      isActive(segment) ? ['Rolls by', time(segment.rollsAtMs)] : ['Rolled by', words(segment.rolled).replace(/ (ms|bytes)$/, '.$1')],
    ].map(([term, value]) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`)}
  </dl>`;

export function SegmentPanel({ path, detail, params, onClose }) {
  const [node, base] = [Number(params.node), Number(params.segment)];
  const replica = detail.replicas.find(each => each.node === node);
  const segment = replica?.segments.find(each => each.baseOffset === base);
  // The page is read again whenever the segment has grown or been compacted.
  const page = useLive(segment ? `${path}/nodes/${node}/segments/${base}${query({ offset: params.at })}` : null, { once: true, keep: true, version: segment?.bytes });
  const first = page.data?.batches[0]?.records[0]?.offset;
  const why = useLive(`${path}/explain${query({ offset: params.at ?? (segment ? first ?? Math.max(base, detail.logStart) : base) })}`, { keep: true });
  return html`
    <section class="card panel" aria-label="Segment">
      <div class="tools">
        <h2>${segment || !params.at ? html`<code>${params.segment.padStart(20, '0')}.log</code>` : `Offset ${number(Number(params.at))}`} on node ${params.node}</h2>
        ${segment && html`<${Switch} label="Contents" name="tab" choices=${[['records', 'Batches and records'], ['index', 'Indexes']]} />`}
        <a class="button end" onClick=${onClose} href=${linkWith({ node: null, segment: null, at: null, tab: null })}>Close</a>
      </div>
      ${segment ? html`<${Summary} segment=${segment} />` : html`<p><strong>${replica?.problem ? `Node ${node} ${replica.problem}.` : replica ? 'This segment is gone.' : `Node ${node} has no replica of this partition.`}</strong></p>`}
      <${Loaded} live=${why} what="the explanation" view=${explanation => html`<${Explanation} ...${{ explanation, node }} />`} />
      ${segment && html`<${Loaded} live=${page} what="its contents" view=${data => html`<${Contents} page=${data} params=${params} />`} />`}
    </section>`;
}
