// Maps segments and offsets to positions along a replica's strip of segments.
import { duration, number } from './format.js';

/** Narrower segments are drawn together, which keeps a strip to a few hundred elements. */
const MIN_PIXELS = 7;
const TICK_PIXELS = 110;
const CHARACTER_PIXELS = 7;
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400].map(seconds => seconds * 1000);

export const isActive = segment => segment.rolled === 'active';

/** The axis that a partition's replicas share. Each replica's times are shifted to the clock of `nowMs`. */
export function axisOf(replicas, params) {
  const byTime = params.axis === 'time';
  const { nowMs } = replicas.find(replica => replica.leader) ?? replicas[0];
  const rangeOf = (segment, replica) => {
    if (!byTime) return [segment.baseOffset, segment.endOffset];
    const shift = nowMs - replica.nowMs;
    return [(segment.firstArrivalMs ?? replica.nowMs) + shift, isActive(segment) ? nowMs : (segment.lastArrivalMs ?? replica.nowMs) + shift];
  };
  const start = Math.min(...replicas.map(replica => rangeOf(replica.segments[0], replica)[0]));
  const end = Math.max(start + 1, ...replicas.map(replica => rangeOf(replica.segments.at(-1), replica)[1]));
  const zoomed = Number(params.to) > Number(params.from);
  const [from, to] = zoomed ? [Number(params.from), Number(params.to)] : [start, end];

  /** Inside a segment, records are taken to have arrived evenly. */
  const placeOf = (offset, replica) => {
    if (!byTime) return offset;
    const segment = replica.segments.findLast(each => each.baseOffset <= offset);
    if (!segment) return -Infinity;
    const [first, last] = rangeOf(segment, replica);
    return first + (last - first) * Math.min(1, (offset - segment.baseOffset) / Math.max(1, segment.endOffset - segment.baseOffset));
  };
  const shareOf = place => (place - from) / (to - from);
  const label = place => (!byTime ? number(place) : nowMs - place < 500 ? 'now' : `${duration(nowMs - place)} ago`);
  return { byTime, nowMs, start, end, from, to, zoomed, rangeOf, placeOf, shareOf, label };
}

export function ticksOf(axis, pixels) {
  const rough = Math.max(1, ((axis.to - axis.from) * TICK_PIXELS) / pixels);
  const round = least => [1, 2, 5, 10].map(digit => digit * 10 ** Math.floor(Math.log10(least))).find(step => step >= least);
  const step = axis.byTime ? TIME_STEPS.find(each => each >= rough) ?? TIME_STEPS.at(-1) * round(rough / TIME_STEPS.at(-1)) : round(rough);
  const origin = axis.byTime ? axis.nowMs : 0;
  const first = origin + Math.ceil((axis.from - origin) / step) * step;
  return Array.from({ length: Math.min(50, Math.floor((axis.to - first) / step) + 1) }, (_, at) => first + at * step);
}

/**
 * The labels of these ticks. One that would run off the end is `late`, and stands to the left of its tick. It is left
 * out if it would then cover the one before.
 */
export function labelsOf(axis, pixels, ticks, label) {
  const labels = ticks.map(place => {
    const [text, share] = [label(place), axis.shareOf(place)];
    const width = CHARACTER_PIXELS * (text.length + 1);
    return { text, share, width, late: (1 - share) * pixels < width };
  });
  return labels.filter(({ share, width, late }, at) => !late || at === 0 || (share - labels[at - 1].share) * pixels > width + labels[at - 1].width);
}

/**
 * A replica's visible segments, merged into blocks that are wide enough to click. The active segment is never merged.
 */
export function blocksOf(replica, axis, pixels) {
  const least = ((axis.to - axis.from) * MIN_PIXELS) / pixels;
  const blocks = [];
  for (const segment of replica.segments) {
    const [from, to] = axis.rangeOf(segment, replica);
    if (to < axis.from || from > axis.to) continue;
    const last = blocks.at(-1);
    if (last && from - last.from < least && to - from < least && !isActive(segment)) {
      last.to = Math.max(last.to, to);
      last.segments.push(segment);
    } else {
      blocks.push({ from, to, segments: [segment] });
    }
  }
  return blocks;
}

/** The URL parameters of a view that is `factor` times as wide, centred on `about`. */
export function zoom(axis, factor, about = (axis.from + axis.to) / 2) {
  const span = Math.max(axis.byTime ? 20 : 4, (axis.to - axis.from) * factor);
  if (span >= axis.end - axis.start) return { from: null, to: null };
  const from = Math.round(Math.min(Math.max(axis.start, about - span / 2), axis.end - span));
  return { from, to: from + Math.round(span) };
}
