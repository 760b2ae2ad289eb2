// Formats numbers, sizes and durations as the command line does.

const SIZES = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];
const SPANS = [['d', 86400000], ['h', 3600000], ['m', 60000], ['s', 1000], ['ms', 1]];
const NONE = '–';

const short = value => String(Number(value.toFixed(1)));

export const number = value => (value == null ? NONE : value.toLocaleString('en-US'));

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? '' : 's'}`;

/** Formats a sum that may lack some nodes' parts: "at least N", or "unknown" in place of 0. */
export const partial = (value, complete, show) => (complete ? show(value) : value ? `at least ${show(value)}` : 'unknown');

export const lagOf = ({ lag, lagAtLeast }) => partial(lagAtLeast, lag != null, number);

export const nodeList = ids => `node${ids.length > 1 ? 's' : ''} ${ids.join(', ')}`;

export const perSecond = (bytes, complete = true) => (bytes == null ? NONE : partial(bytes, complete, value => `${size(value)}/s`));

export const words = id => id.replaceAll('_', ' ');

/** A group's id as a link can show it. One that is blank, or is blank at an end, is quoted. */
export const groupName = id => (id === '' ? '(no name)' : /^[\s\p{C}]|[\s\p{C}]$/u.test(id) ? `“${id.replace(/\s/g, '\u00a0')}”` : id);

export function size(bytes) {
  if (bytes == null) return NONE;
  const unit = Math.min(SIZES.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${unit === 0 ? Math.round(bytes) : short(bytes / 1024 ** unit)} ${SIZES[unit]}`;
}

/** In its two largest units, or with `brief` in one. */
export function duration(ms, brief = false) {
  if (ms == null) return NONE;
  if (ms < 1000) return brief && ms > 0 ? '<1s' : `${Math.max(0, Math.ceil(ms))}${brief ? 's' : 'ms'}`;
  const whole = Math.round(ms / 1000) * 1000;
  if (whole < 60000) return `${brief ? whole / 1000 : short(ms / 1000)}s`;
  const at = SPANS.findIndex(([, span]) => whole >= span);
  const rest = Math.floor((whole % SPANS[at][1]) / SPANS[at + 1][1]);
  return `${Math.floor(whole / SPANS[at][1])}${SPANS[at][0]}${rest && !brief ? ` ${rest}${SPANS[at + 1][0]}` : ''}`;
}

export function time(ms) {
  if (ms == null || ms < 0) return NONE;
  const date = new Date(ms);
  return Number.isNaN(date.getTime()) ? String(ms) : date.toISOString().replace('T', ' ');
}

/** The time of day in UTC, to the millisecond. */
export const clock = ms => time(ms).slice(11, 23);

/** A setting's value as someone would type it, with nothing rounded. */
export function typed(name, value) {
  const amount = Number(value);
  if (!Number.isSafeInteger(amount) || amount <= 0) return value;
  const units = name.endsWith('.ms') ? SPANS : name.endsWith('.bytes') ? SIZES.map((unit, at) => [unit, 1024 ** at]).reverse() : [];
  const exact = units.find(([, span]) => amount % span === 0);
  return exact ? `${amount / exact[1]}${exact[0]}` : value;
}
