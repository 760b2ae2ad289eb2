// Draws each replica of a partition as a strip of segments, on a shared axis.
import { axisOf, blocksOf, isActive, labelsOf, ticksOf, zoom } from './axis.js';
import { count, duration, groupName, number, partial, size } from './format.js';
import { groupLink, html, linkWith, useElapsed, useEffect, useMemo, useRef, useState } from './live.js';
import { Badge, Switch, sentence } from './parts.js';

const SOON_MS = 5000;
const SHOWN_GROUPS = 6;
const LABEL_PIXELS = 34;
const SIZE_PIXELS = 70;
const EPOCH_PIXELS = 60;

/** What a closed segment waits for, by its retention rule. */
const WAITS = { held: 'a consumer group', behind_older_segment: 'an older segment', awaits_check: 'the next retention check', uncommitted: 'its records to commit' };

const percent = share => `${(100 * share).toFixed(3)}%`;
const isShown = share => share >= 0 && share <= 1;
const span = (axis, from, to) => {
  const [left, right] = [from, to].map(place => Math.min(1.2, Math.max(-0.2, axis.shareOf(place))));
  return { left: percent(left), width: percent(right - left) };
};

export const offsetsOf = segment =>
  segment.endOffset > segment.baseOffset ? `${number(segment.baseOffset)} to ${number(segment.endOffset - 1)}` : `none yet, from ${number(segment.baseOffset)}`;

/** Arrow keys move along a strip, so that Tab can pass it in one step. */
function onKey(event) {
  const all = [...event.currentTarget.querySelectorAll('a.segment')];
  const at = all.indexOf(event.target);
  const next = all[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: all.length - 1 }[event.key]];
  if (next) {
    event.preventDefault();
    next.focus({ preventScroll: true });
  }
}

/** The class that colours a segment, and its state in words. `compacts` says that the topic is a compacted one. */
function stateOf(segment, replica, leftMs, compacts) {
  if (isActive(segment)) return ['active', 'active'];
  if (segment.rule === 'below_log_start') return ['deleted', 'deleted'];
  if (leftMs != null && leftMs < SOON_MS) return ['expiring', 'expiring'];
  if (WAITS[segment.rule]) return ['waiting', `waits for ${WAITS[segment.rule]}`];
  if (segment.endOffset <= replica.compactedOffset) return ['compacted', 'compacted'];
  return compacts ? ['waiting', 'waits for compaction'] : ['kept', 'kept'];
}

function Block({ block, replica, axis, pixels, compacts, nowMs, chosen, tabbable, gone }) {
  const [segment] = block.segments;
  const style = span(axis, block.from, block.to);
  if (gone) return html`<a class="gone" style=${style} aria-hidden="true"></a>`;
  const leftMs = segment.expiresAtMs == null ? null : segment.expiresAtMs - nowMs;
  const waitMs = isActive(segment) ? (segment.rollsAtMs == null ? null : segment.rollsAtMs - nowMs) : leftMs;
  const many = block.segments.length > 1;
  const [state, stateText] = stateOf(segment, replica, leftMs, compacts);
  const text = many
    ? `${count(block.segments.length, 'segment')} from offset ${number(segment.baseOffset)}. Zoom in.`
    : `Offsets ${offsetsOf(segment)}, ${size(segment.bytes)}, ${stateText}${waitMs == null ? '' : `, ${isActive(segment) ? 'rolls' : 'expires'} in ${duration(waitMs)}`}`;
  const href = many
    ? linkWith(zoom(axis, Math.min(0.25, 1 / (3 * block.segments.length)), (block.from + block.to) / 2))
    : linkWith({ node: replica.node, segment: segment.baseOffset, at: null });
  const room = pixels * (Math.min(1, axis.shareOf(block.to)) - Math.max(0, axis.shareOf(block.from)));
  // Zooming can push an end out of view, and the label belongs in the middle of what is left.
  const hidden = share => pixels * Math.min(0.2, Math.max(0, share));
  const textIndent = `${Math.round(hidden(-axis.shareOf(block.from)) - hidden(axis.shareOf(block.to) - 1))}px`;
  return html`
    <a class="segment ${state} ${many ? 'many' : ''}" style=${{ ...style, textIndent }} href=${href} title=${text} aria-label=${text}
      data-base=${segment.baseOffset} aria-current=${chosen} tabindex=${tabbable ? 0 : -1}>
      ${room > LABEL_PIXELS && !many && (waitMs == null ? room > SIZE_PIXELS && size(segment.bytes) : `${isActive(segment) && room > SIZE_PIXELS ? 'rolls ' : ''}${duration(waitMs, true)}`)}
    </a>`;
}

function Epochs({ replica, axis, pixels }) {
  const starts = replica.epochs.map(({ epoch, startOffset }) => ({ epoch, share: Math.max(0, axis.shareOf(axis.placeOf(startOffset, replica))) }));
  return html`
    <div class="epochs">
      ${starts.map(({ epoch, share }, at) => {
        const width = Math.min(1, starts[at + 1]?.share ?? 1) - share;
        const latest = at === starts.length - 1;
        return share <= 1 && (width > 0 || latest) && html`
          <span key=${epoch} title="Leader epoch ${epoch}" style=${{ left: percent(share), width: percent(width) }}>
            ${width * pixels > EPOCH_PIXELS ? `epoch ${epoch}` : (latest || width * pixels > 16) && epoch}
          </span>`;
      })}
    </div>`;
}

function Strip({ replica, before, axis, pixels, compacts, elapsedMs, params, found }) {
  const blocks = useMemo(() => {
    const first = replica.segments[0].baseOffset;
    const gone = before?.segments.filter(segment => segment.baseOffset < first).slice(-20) ?? [];
    return [
      ...gone.map(segment => {
        const [from, to] = axis.rangeOf(segment, replica);
        return { from, to, segments: [segment], gone: true };
      }),
      ...blocksOf(replica, axis, pixels),
    ];
  }, [replica, axis, pixels]);
  const isChosen = block => Number(params.node) === replica.node && block.segments.some(segment => String(segment.baseOffset) === params.segment);
  const tabStop = blocks.find(block => !block.gone && isChosen(block)) ?? blocks.at(-1);
  const mark = (kind, offset, text) => {
    const share = axis.shareOf(axis.placeOf(offset, replica));
    return isShown(share) && html`<i class="mark ${kind}" style=${{ left: percent(share) }} title="${text} ${number(offset)}"></i>`;
  };
  return html`
    <div class="strip" role="toolbar" aria-label="Segments on node ${replica.node}" onKeyDown=${onKey}>
      <div class="blocks">
        ${blocks.map(block => html`
          <${Block} key=${block.segments[0].baseOffset} ...${{ block, replica, axis, pixels, compacts }} gone=${block.gone}
            nowMs=${replica.nowMs + elapsedMs} chosen=${isChosen(block)} tabbable=${block === tabStop} />`)}
        ${replica.holes.map(hole => html`
          <i class="hole" style=${span(axis, axis.placeOf(hole.fromOffset, replica), axis.placeOf(hole.toOffset, replica))}></i>`)}
      </div>
      ${mark('start', replica.logStart, 'Log start')}${mark('commit', replica.commitOffset, 'Commit point')}
      ${found?.node === replica.node && mark('found', found.offset, 'Found offset')}
    </div>
    <${Epochs} ...${{ replica, axis, pixels }} />`;
}

function GroupMarkers({ detail, representative, axis }) {
  const shown = [...detail.groups].sort((one, other) => one.offset - other.offset).slice(0, SHOWN_GROUPS);
  return html`
    ${shown.map(({ group, offset }) => {
      const share = Math.min(1, Math.max(0, axis.shareOf(axis.placeOf(offset, representative))));
      const overtaken = offset < detail.logStart;
      return html`
        <div class="reader ${share > 0.5 ? 'late' : ''} ${overtaken ? 'overtaken' : ''}" key=${group}>
          <a href=${groupLink(group)} style=${{ [share > 0.5 ? 'right' : 'left']: percent(Math.min(share, 1 - share)), maxWidth: percent(Math.max(share, 1 - share)) }}>
            <bdi>${groupName(group)}</bdi> <span>${overtaken ? 'overtaken' : `lag ${partial(Math.max(0, representative.commitOffset - offset), detail.commitOffset >= 0, number)}`}</span>
          </a>
        </div>`;
    })}
    ${detail.groups.length > SHOWN_GROUPS && html`<small>And ${count(detail.groups.length - SHOWN_GROUPS, 'group')} further on.</small>`}`;
}

const ReplicaLabel = ({ replica, detail }) => html`
  <div class="who">
    <strong>Node ${replica.node}</strong>
    ${replica.node === detail.leader ? html`<${Badge} tone="good">leader<//>`
      : replica.problem ? html`<${Badge} tone="bad">no answer<//>`
      : replica.inDoubt ? html`<${Badge} tone="warn">in doubt<//>`
      : detail.leader == null || detail.inSync.includes(replica.node) ? html`<${Badge}>follower<//>` : html`<${Badge} tone="warn">behind<//>`}
    ${!replica.problem && html`<small>${count(replica.segments.length, 'segment')}, ${size(replica.bytes)}</small><small>${replica.verdict}</small>`}
  </div>`;

const LEGEND = [['kept', 'Closed'], ['active', 'Active'], ['compacted', 'Compacted'], ['waiting', 'Waiting'], ['expiring', 'About to expire'], ['start', 'Log start'], ['commit', 'Commit point']];

export function Strips({ live: { data: detail, previous, at, error }, params, found }) {
  const ruler = useRef();
  const [pixels, setPixels] = useState(800);
  const elapsedMs = useElapsed(at);
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setPixels(Math.max(100, entry.contentRect.width)));
    observer.observe(ruler.current);
    return () => observer.disconnect();
  }, []);
  const answering = detail.replicas.filter(replica => !replica.problem);
  const axis = useMemo(() => answering.length > 0 && axisOf(answering, params), [detail, params.axis, params.from, params.to]);
  const pan = by => zoom(axis, 1, (axis.from + axis.to) / 2 + (by * (axis.to - axis.from)) / 2);
  const views = axis ? [['Zoom in', 'Zoom in', zoom(axis, 0.4)], ...(axis.zoomed ? [['Zoom out', 'Out', zoom(axis, 2.5)], ['Earlier', '←', pan(-1)], ['Later', '→', pan(1)], ['Show all', 'All', zoom(axis, Infinity)]] : [])] : [];
  return html`
    <section class="card strips" aria-label="Replicas">
      <div class="tools">
        <${Switch} label="Axis" name="axis" choices=${[['offset', 'Offset'], ['time', 'Arrival time']]} also=${{ from: null, to: null }} />
        <nav class="switch" aria-label="Zoom">${views.map(([label, text, view]) => html`<a href=${linkWith(view)} aria-label=${label} title=${label}>${text}</a>`)}</nav>
        <ul class="legend">${LEGEND.map(([kind, text]) => html`<li><i class=${kind}></i>${text}</li>`)}</ul>
      </div>
      ${detail.replicas.map(replica => html`
        <div class="strip-row" key=${replica.node} data-node=${replica.node}>
          <${ReplicaLabel} ...${{ replica, detail }} />
          <div>${replica.problem
            ? html`<div class="absent">${sentence(`node ${replica.node} ${replica.problem}`)}</div>`
            : html`<${Strip} ...${{ replica, axis, pixels, params, found }} compacts=${detail.compacted} elapsedMs=${error ? 0 : elapsedMs}
                before=${previous?.replicas.find(each => each.node === replica.node)} />`}</div>
        </div>`)}
      <div class="strip-row">
        <div></div>
        <div class="ruler" ref=${ruler}>
          ${axis && labelsOf(axis, pixels, ticksOf(axis, pixels), axis.label).map(({ text, share, late }) => html`
            <span key=${text} class=${late ? 'late' : ''} style=${{ left: percent(share) }}>${text}</span>`)}
        </div>
      </div>
      ${axis && detail.groups.length > 0 && html`
        <div class="strip-row"><div class="who"><strong>Groups</strong></div>
          <div><${GroupMarkers} ...${{ detail, axis }} representative=${answering.find(replica => replica.leader) ?? answering[0]} /></div></div>`}
    </section>`;
}
