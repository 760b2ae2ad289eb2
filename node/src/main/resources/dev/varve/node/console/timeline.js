// Draws a partition's history over time, with a lane for each replica and one for injected faults.
import { labelsOf, ticksOf } from './axis.js';
import { LEGEND, isRoutine, kindsOf, lookOf, slotsOf, tally } from './events.js';
import { clock, time } from './format.js';
import { html, linkWith, useEffect, useRef, useState } from './live.js';
import { PageLink } from './parts.js';

/** A marker takes one slot, which is at least this wide. */
const SLOT_PIXELS = 22;
const LEAST_SPAN_MS = 50;
const CONTEXT_MS = 30000;
const DAY_MS = 86400000;

const percent = share => `${(100 * share).toFixed(3)}%`;

/** A span of time as a URL parameter has it, without its end. */
export const spanText = (from, to) => `${from}-${to}`;

export function spanOf(text) {
  const [from, to] = (text ?? '').split('-').map(Number);
  return to > from && to < 8e15 ? { from, to } : null;
}

export const isIn = (span, entry) => !span || (entry.atMs >= span.from && entry.atMs < span.to);

/** The view, widened to whole slots. Their length grows in steps, so that markers seldom regroup as time passes. */
function timeAxis(view, pixels) {
  const leastMs = Math.max(1, (view.to - view.from) / (pixels / SLOT_PIXELS - 1));
  const slotMs = Math.ceil(2 ** (Math.ceil(2 * Math.log2(leastMs)) / 2));
  const [from, to] = [Math.floor(view.from / slotMs) * slotMs, Math.ceil(view.to / slotMs) * slotMs];
  return { byTime: true, nowMs: 0, from, to, slotMs, shareOf: ms => (ms - from) / (to - from) };
}

const spanStyle = (axis, { from, to }) => ({ left: percent(axis.shareOf(from)), width: percent((to - from) / (axis.to - axis.from)) });

/** Left and right move along a track, and up and down to the closest marker of the next track that has any. */
function onKey(event) {
  const markersOf = track => [...track.querySelectorAll('a')];
  const tracks = [...event.currentTarget.querySelectorAll('.track:has(a)')];
  const row = tracks.findIndex(track => track.contains(event.target));
  const along = markersOf(tracks[Math.max(0, row)] ?? event.currentTarget);
  const at = along.indexOf(event.target);
  const distance = marker => Math.abs(marker.offsetLeft - event.target.offsetLeft);
  const closest = track => track && markersOf(track).sort((one, other) => distance(one) - distance(other))[0];
  const moves = { ArrowLeft: along[at - 1], ArrowRight: along[at + 1], Home: along[0], End: along.at(-1), ArrowUp: closest(tracks[row - 1]), ArrowDown: closest(tracks[row + 1]) };
  if (event.key in moves && !event.altKey && !event.metaKey) {
    event.preventDefault();
    moves[event.key]?.focus();
  }
}

export const Letter = ({ kind }) => html`<i class="event ${lookOf(kind).tone}" aria-hidden="true">${lookOf(kind).letter}</i>`;

function Marker({ slot, lane, routine, axis, params, related, tabbable, onFocus }) {
  const [kind] = kindsOf(slot.entries);
  const during = spanText(slot.from, slot.to);
  const text = `${lane}, ${time(slot.entries[0].atMs)}: ${slot.entries.length === 1 ? slot.entries[0].text : tally(slot.entries)}`;
  return html`
    <a class="${slot.entries.length > 1 ? 'several' : ''} ${slot.entries.some(related) ? 'related' : ''}" data-kind=${kind} title=${text} aria-label=${text}
      style=${{ ...spanStyle(axis, slot), '--weight': Math.min(1, Math.log2(1 + slot.entries.length) / 6) }} tabindex=${tabbable ? 0 : -1} onFocus=${onFocus}
      href=${linkWith({ during, only: routine ? 'routine' : null, older: null })} aria-current=${params.during === during && routine === (params.only === 'routine')}>
      <${Letter} kind=${kind} />
    </a>`;
}

/** `times` are those of the chosen events that are in view. Zooming in goes straight to them, since they may be days apart from the rest. */
function Zoom({ whole, view, times }) {
  const width = view.to - view.from;
  const target = times.length > 0 ? { from: times[0], to: times.at(-1) } : view;
  const about = (target.from + target.to) / 2;
  const closer = Math.max(LEAST_SPAN_MS, Math.min(width / 4, Math.max(CONTEXT_MS, 1.5 * (target.to - target.from))));
  const link = (span, centre) => {
    const from = Math.round(Math.max(whole.from, Math.min(centre - span / 2, whole.to - span)));
    return linkWith({ view: span < whole.to - whole.from ? spanText(from, from + Math.round(span)) : null });
  };
  const zoomed = view !== whole;
  return html`
    <nav class="switch" aria-label="Zoom the history">
      <${PageLink} kind="" href=${width > LEAST_SPAN_MS && link(closer, about)}>Zoom in<//>
      <${PageLink} kind="" href=${zoomed && link(width * 4, about)}>Out<//>
      <${PageLink} kind="" label="Earlier" href=${view.from > whole.from && link(width, view.from)}>←<//>
      <${PageLink} kind="" label="Later" href=${view.to < whole.to && link(width, view.to)}>→<//>
      <${PageLink} kind="" href=${zoomed && linkWith({ view: null })}>All<//>
    </nav>`;
}

function Ruler({ axis, pixels }) {
  const ticks = ticksOf(axis, pixels);
  const label = ms => (ms % DAY_MS === 0 ? time(ms).slice(0, 10) : time(ms).slice(11, 19));
  const exact = ms => (axis.to - axis.from > DAY_MS ? time(ms).slice(0, 10) : clock(ms));
  // A short or narrow view may have too few round times in it.
  const labels = ticks.length > 1 ? labelsOf(axis, pixels, ticks, label) : labelsOf(axis, pixels, [axis.from, axis.to], exact);
  return labels.map(({ text, share, late }) => html`<span class=${late ? 'late' : ''} style=${{ left: percent(share) }}>${text}</span>`);
}

/** `related` tells the events that concern the chosen segment. */
export function Timeline({ entries, nodes, nowMs, params, related }) {
  const ruler = useRef();
  const [pixels, setPixels] = useState(800);
  const [visited, setVisited] = useState();
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setPixels(Math.max(100, entry.contentRect.width)));
    observer.observe(ruler.current);
    return () => observer.disconnect();
  }, []);
  const times = entries.map(entry => entry.atMs).sort((one, other) => one - other);
  const whole = { from: times[0], to: Math.max(nowMs, times.at(-1) + 1) };
  const [view, chosen] = [spanOf(params.view) ?? whole, spanOf(params.during)];
  const axis = timeAxis(view, pixels);
  const visible = entries.filter(entry => isIn(axis, entry));
  const laneOf = (name, own, tracks) => ({
    name,
    tracks: tracks.map(routine => ({
      routine,
      slots: slotsOf(own.filter(entry => isRoutine(entry) === routine), axis.slotMs).map(slot => ({ ...slot, id: `${name} ${routine} ${slot.from}` })).sort((one, other) => one.from - other.from),
    })),
  });
  const lanes = [
    ...nodes.map(node => laneOf(`Node ${node}`, visible.filter(entry => entry.kind !== 'fault' && entry.nodes.includes(node)), [false, true])),
    ...(entries.some(entry => entry.kind === 'fault') ? [laneOf('Faults', visible.filter(entry => entry.kind === 'fault'), [false])] : []),
  ];
  const ids = lanes.flatMap(lane => lane.tracks).flatMap(track => track.slots).map(slot => slot.id);
  const tabStop = ids.includes(visited) ? visited : ids[0];
  return html`
    <div class="tools">
      <h2>History</h2>
      <${Zoom} ...${{ whole, view }} times=${chosen ? times.filter(atMs => isIn(chosen, { atMs }) && isIn(view, { atMs })) : []} />
      <ul class="legend">
        ${LEGEND.filter(([kind]) => entries.some(entry => lookOf(entry.kind).letter === lookOf(kind).letter)).map(([kind, text]) => html`<li><${Letter} kind=${kind} />${text}</li>`)}
      </ul>
    </div>
    <div class="timeline" role="toolbar" aria-label="Events over time. The arrow keys move between them." onKeyDown=${onKey}>
      ${lanes.map(({ name, tracks }) => html`
        <div class="lane" key=${name} data-lane=${name}>
          <strong>${name}</strong>
          <div class="tracks">
            ${chosen && html`<i class="during" style=${spanStyle(axis, chosen)}></i>`}
            ${tracks.map(({ routine, slots }) => html`
              <div class="track ${routine ? 'thin' : ''}">
                ${slots.map(slot => html`
                  <${Marker} key=${slot.id} lane=${name} ...${{ slot, routine, axis, params, related }} tabbable=${slot.id === tabStop} onFocus=${() => setVisited(slot.id)} />`)}
              </div>`)}
          </div>
        </div>`)}
      <div class="lane"><small>UTC</small><div class="ruler" ref=${ruler}><${Ruler} ...${{ axis, pixels }} /></div></div>
    </div>`;
}
