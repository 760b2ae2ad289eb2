// The partition page's section on its history: the timeline, and the events in words with links to their segments.
import { fold, isRoutine, tally } from './events.js';
import { clock, count, nodeList, number, time } from './format.js';
import { html, linkWith, query, useLive } from './live.js';
import { Loaded, Notice, PageLink } from './parts.js';
import { Letter, Timeline, isIn, spanOf, spanText } from './timeline.js';

const PAGE_ROWS = 12;

const dayOf = ms => time(ms).slice(0, 10);

/** The end of a span, with its date if that is not the start's. */
const endText = (from, to) => (dayOf(from) === dayOf(to) ? clock(to) : `${dayOf(to)} ${clock(to)}`);

/** Opens an event's first offset on a replica that it happened to. If the offset has gone, the panel says why. */
function SegmentLink({ entry: { nodes, fromOffset }, detail }) {
  const node = nodes.find(id => detail.replicas.some(replica => replica.node === id && !replica.problem));
  return fromOffset != null && node != null && html`
    <a class="opens whole" href=${linkWith({ node, segment: fromOffset, at: fromOffset, tab: null })}>Offset ${number(fromOffset)} on node ${node}</a>`;
}

function Words({ run, detail }) {
  const [entry, ...rest] = run;
  if (rest.length === 0) return html`${entry.text} <${SegmentLink} ...${{ entry, detail }} />`;
  if (!isRoutine(entry)) {
    return html`<details><summary>${entry.text} <span class="quiet">And ${number(rest.length)} more</span></summary>${rest.map(each => html`<div>${each.text}</div>`)}</details>`;
  }
  const unfolded = linkWith({ during: spanText(entry.atMs, run.at(-1).atMs + 1), only: 'routine', older: null });
  return html`<a class="run" href=${unfolded}>${tally(run)}</a> <span class="quiet">until ${endText(entry.atMs, run.at(-1).atMs)}</span>`;
}

function Row({ run, detail, related }) {
  const [entry] = run;
  const nodes = [...new Set(run.flatMap(each => each.nodes))].sort((one, other) => one - other);
  return html`
    <li class=${run.some(related) ? 'related' : ''} data-kind=${entry.kind}>
      <time title=${time(entry.atMs)}>${clock(entry.atMs)}</time>
      <${Letter} kind=${entry.kind} />
      <span class="quiet">${nodes.length > 0 && nodeList(nodes)}</span>
      <div class="words"><${Words} ...${{ run, detail }} /></div>
    </li>`;
}

/** The events of the chosen span, or else of the view. The first page has the latest. */
function Events({ entries, detail, params, related }) {
  const span = spanOf(params.during) ?? spanOf(params.view);
  const onlyRoutine = params.only === 'routine';
  const inside = entries.filter(entry => isIn(span, entry) && (!onlyRoutine || isRoutine(entry)));
  const rows = onlyRoutine ? inside.map(entry => [entry]) : fold(inside);
  const last = Math.max(0, Math.ceil(rows.length / PAGE_ROWS) - 1);
  const page = Math.min(last, Math.max(0, Math.trunc(params.older) || 0));
  const end = rows.length - page * PAGE_ROWS;
  const shown = rows.slice(Math.max(0, end - PAGE_ROWS), end);
  return html`
    <nav class="pager" aria-label="Pages of the history">
      <span>${count(inside.length, onlyRoutine ? 'routine event' : 'event')}${span ? ` from ${clock(span.from)} to ${endText(span.from, span.to)}` : ''}</span>
      ${params.during && html`<a class="button" href=${linkWith({ during: null, only: null, older: null })}>Show all</a>`}
      <${PageLink} href=${page < last && linkWith({ older: page + 1 })}>Older<//>
      <${PageLink} href=${page > 0 && linkWith({ older: page - 1 })}>Newer<//>
    </nav>
    <ol class="events" aria-label="Events">
      ${shown.map((run, at) => {
        const day = dayOf(run[0].atMs);
        const key = `${run[0].atMs} ${run[0].nodes} ${run[0].text}`;
        return [
          (at === 0 || dayOf(shown[at - 1][0].atMs) !== day) && html`<li key="${day} ${at}" class="day">${day}</li>`,
          html`<${Row} key=${key} ...${{ run, detail, related }} />`,
        ];
      }).flat()}
    </ol>`;
}

/** Tells the events that touched the chosen segment's offsets on its node. */
function relationTo(detail, params) {
  const replica = detail.replicas.find(each => String(each.node) === params.node);
  const segment = replica?.segments.find(each => String(each.baseOffset) === params.segment);
  return ({ nodes, fromOffset, toOffset }) =>
    segment != null && fromOffset != null && nodes.includes(replica.node) && fromOffset < segment.endOffset && (toOffset ?? fromOffset + 1) > segment.baseOffset;
}

function Story({ story, detail, params }) {
  const { entries } = story;
  const replicas = [...detail.replicas.map(replica => replica.node), ...entries.filter(entry => entry.kind !== 'fault').flatMap(entry => entry.nodes)];
  const nodes = [...new Set(replicas)].sort((one, other) => one - other);
  const nowMs = (detail.replicas.find(replica => replica.leader) ?? detail.replicas.find(replica => !replica.problem))?.nowMs ?? 0;
  const related = relationTo(detail, params);
  return html`
    ${entries.length === 0 ? html`<h2>History</h2><p class="quiet">No replica has told of an event.</p>` : html`<${Timeline} ...${{ entries, nodes, nowMs, params, related }} />`}
    ${story.notes.map(note => html`<${Notice}>${note}<//>`)}
    ${entries.length > 0 && html`<${Events} ...${{ entries, detail, params, related }} />`}`;
}

/** The history ends the page, which would scroll if a click made the list shorter. */
const holdHeight = ({ currentTarget: section }) => (section.style.minHeight = `${section.offsetHeight}px`);

export function History({ detail, params }) {
  const live = useLive(`topics/${detail.topic}/history${query({ partition: detail.partition })}`);
  return html`
    <section class="card history" aria-label="History" onClick=${holdHeight}>
      <${Loaded} live=${live} what="the history" view=${story => html`<${Story} ...${{ story, detail, params }} />`} />
    </section>`;
}
