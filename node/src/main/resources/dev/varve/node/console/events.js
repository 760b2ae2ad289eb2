// The kinds of event in a partition's history, and how events are grouped for drawing.
import { count } from './format.js';

/** Each kind's letter, colour and noun. Where events share a marker, the one that is first here gives it its look. */
const KINDS = {
  fault: ['!', 'fault', 'fault'],
  truncation: ['T', 'loss', 'truncation'],
  doubt: ['D', 'care', 'doubt'],
  rebuild: ['R', 'care', 'rebuild'],
  repair: ['R', 'care', 'repair'],
  leader: ['L', 'lead', 'leader change'],
  voters: ['C', 'vote', 'voter change'],
  election: ['E', 'vote', 'election'],
  restart: ['S', 'plain', 'restart'],
  vote: ['V', 'vote', 'vote'],
  compaction: ['', 'routine', 'compaction'],
  deletion: ['', 'routine', 'deletion'],
  roll: ['', 'routine', 'roll'],
};
const SAME_ACTION_MS = 500;
const RANKED = Object.keys(KINDS);

export const LEGEND = [['election', 'Election'], ['vote', 'Vote'], ['leader', 'Leader'], ['voters', 'Voter change'], ['truncation', 'Truncation'],
  ['doubt', 'Doubt'], ['repair', 'Repair or rebuild'], ['restart', 'Restart'], ['fault', 'Fault'], ['roll', 'Rolls, deletions, compactions']];

/** A kind from a later release is drawn plainly. */
export function lookOf(kind) {
  const [letter, tone, noun] = KINDS[kind] ?? ['•', 'plain', kind];
  return { letter, tone, noun };
}

/** Routine events can outnumber the others a thousand to one, so they are always drawn apart, and folded. */
export const isRoutine = entry => lookOf(entry.kind).tone === 'routine';

/** The kinds among these events, the gravest first. */
export const kindsOf = entries => [...new Set(entries.map(entry => entry.kind))].sort((one, other) => RANKED.indexOf(one) - RANKED.indexOf(other));

/** Such as "1 truncation, 2 votes". */
export const tally = entries => kindsOf(entries).map(kind => count(entries.filter(entry => entry.kind === kind).length, lookOf(kind).noun)).join(', ');

/** Groups events into slots of time. The slots begin at multiples of their width, so they stay the same as time passes. */
export const slotsOf = (entries, slotMs) =>
  [...Map.groupBy(entries, entry => Math.floor(entry.atMs / slotMs))]
    .map(([slot, inside]) => ({ from: slot * slotMs, to: (slot + 1) * slotMs, entries: inside }));

/** One command injects or heals a fault for each direction of each link. */
const isSameAction = (first, entry) => first.kind === 'fault' && entry.kind === 'fault' && entry.atMs - first.atMs < SAME_ACTION_MS;

/** One row for each event, but only one for each run of routine events, and for faults that came together. */
export function fold(entries) {
  const rows = [];
  for (const entry of entries) {
    const first = rows.at(-1)?.[0];
    if (first && ((isRoutine(first) && isRoutine(entry)) || isSameAction(first, entry))) rows.at(-1).push(entry);
    else rows.push([entry]);
  }
  return rows;
}
