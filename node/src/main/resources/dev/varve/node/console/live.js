// Calls to the HTTP API, hooks that poll it, and helpers for the URL's hash.

export const html = htm.bind(preact.h);
export const { useEffect, useMemo, useRef, useState } = preactHooks;

const POLL_MS = 1000;
const REQUEST_TIMEOUT_MS = 12000;
const PROBE_AFTER_MS = 500;
const PROBE_MS = 2000;

export const query = values => {
  const text = new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== '')).toString();
  return text ? `?${text}` : '';
};

// The page's own address may hold a login, which fetch refuses.
const ROOT = `${location.origin}${location.pathname}`;

const noAnswer = () => Object.assign(new Error('this node does not answer'), { status: 0 });

/** Whether the request got no answer or a 5xx, in which case a change may or may not have been made. */
export const isTransient = error => error.status === 0 || error.status >= 500;

/** Throws an error with a `status`, which is 0 if the node did not answer. */
export async function call(method, path, body) {
  let response;
  let answer;
  try {
    response = await fetch(`${ROOT}api/v1/${path}`, {
      method,
      headers: body ? { 'Content-Type': 'application/json' } : {},
      body: body && JSON.stringify(body),
      signal: method === 'GET' ? AbortSignal.timeout(REQUEST_TIMEOUT_MS) : undefined,
    });
    answer = await response.json();
  } catch {
    throw noAnswer();
  }
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

/**
 * An answer may be late only because the node waits for another. `/health` never waits, so probing it detects a frozen
 * node.
 */
async function get(path, onFrozen) {
  let pending = true;
  let timer;
  const probe = async () => {
    await fetch(`${ROOT}health`, { signal: AbortSignal.timeout(PROBE_MS) }).catch(() => pending && onFrozen());
    if (pending) timer = setTimeout(probe, PROBE_AFTER_MS);
  };
  timer = setTimeout(probe, PROBE_AFTER_MS);
  try {
    return await call('GET', path);
  } finally {
    pending = false;
    clearTimeout(timer);
  }
}

/**
 * Polls a path, and keeps the last two answers. With `once`, it stops at the first answer for each `version`. A null
 * path asks nothing. With `keep`, the last path's answer stays until the new one's comes, so the page keeps its height.
 */
export function useLive(path, { once = false, keep = false, version } = {}) {
  const [state, setState] = useState({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    let timer;
    let wanted = path != null;
    const show = next => wanted && setState(old => {
      const kept = old.path === path ? old : {};
      if (next.data) return { ...next, path, previous: kept.data };
      return isTransient(next.error) ? { ...kept, ...next, path } : { ...next, path };
    });
    const poll = async first => {
      const began = performance.now();
      let done = false;
      if (first || !document.hidden) {
        const next = await get(path, () => show({ error: noAnswer() })).then(data => ({ data, askedAt: began, at: performance.now() }), error => ({ error }));
        if (!wanted) return;
        show(next);
        done = once && !(next.error && isTransient(next.error));
      }
      // A slow request is repeated less often, so that the console does not load the node.
      if (!done) timer = setTimeout(poll, Math.min(5000, Math.max(POLL_MS, 3 * (performance.now() - began))));
    };
    if (wanted) poll(true);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [path, round, version]);
  return { ...(state.path === path || (keep && path != null) ? state : {}), refresh: () => setRound(round + 1) };
}

/** The milliseconds since a moment of `performance.now()`, kept current. */
export function useElapsed(since) {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(tick => tick + 1), 500);
    return () => clearInterval(timer);
  }, []);
  return performance.now() - since;
}

export function route() {
  const [path, search = ''] = location.hash.slice(1).split(/\?(.*)/s);
  return { path, parts: path.split('/').filter(Boolean), params: Object.fromEntries(new URLSearchParams(search)) };
}

/** A link to this page with some of its parameters changed. */
export const linkWith = changes => `#${route().path}${query({ ...route().params, ...changes })}`;

export const topicLink = (topic, partition, params = {}) =>
  `#/topics/${encodeURIComponent(topic)}${partition == null ? '' : `/${partition}`}${query(params)}`;

export const groupLink = id => `#/group${query({ id })}`;
