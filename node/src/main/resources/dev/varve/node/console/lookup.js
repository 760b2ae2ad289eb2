// The box that finds a record by its offset or its time, or says when and why it was deleted.
import { html, linkWith, query, useLive } from './live.js';
import { Loaded, Notice } from './parts.js';

const WHOLE_NUMBER = /^(\d+|\d{1,3}([,._'\s]\d{3})+)$/;
/** September 2001 in milliseconds since 1970. A number from here on is a time, unless the log has such an offset. */
const EARLIEST_TIMESTAMP = 1e12;

/** What was typed, as the query of a search: an `offset`, or else a `time`, which the node parses. */
function parse({ find, by }, endOffset) {
  const text = find.trim();
  if (!WHOLE_NUMBER.test(text)) return { time: text };
  const digits = text.replace(/\D/g, '');
  return by === 'time' || Number(digits) > Math.max(EARLIEST_TIMESTAMP, endOffset) ? { time: digits } : { offset: digits };
}

/** Searches one replica. `missing` explains the offset that was asked for, or else the last deleted one, if that matters. */
export function useLookUp(path, detail, node, params) {
  const asked = params.find?.trim() && node != null ? parse(params, detail.endOffset) : null;
  const search = useLive(asked && `${path}/nodes/${node}/locate${query(asked)}`, { keep: true });
  // A search by time ends at the oldest record if the records of that time have gone.
  const atOldest = search.data && detail.logStart > 0 && (search.data.found ? search.data.location.offset : detail.endOffset) <= detail.logStart;
  const offset = asked?.offset ?? (atOldest ? detail.logStart - 1 : null);
  const { data } = useLive(offset == null ? null : `${path}/explain${query({ offset })}`);
  return { search, byTime: asked?.time != null, missing: data?.state === 'deleted' ? data.summary : null };
}

const Result = ({ result: { found, steps, location, reason }, byTime, missing, node }) => html`
  ${missing && html`<p id="deleted">${byTime && `${found ? 'This is the oldest record that is left' : 'No record is left'}. `}${missing}</p>`}
  ${found ? html`
    <ol class="steps">${steps.map(step => html`<li>${step}</li>`)}</ol>
    <a class="opens" href=${linkWith({ node, segment: location.segment, at: location.offset, tab: null })}>Open ${missing && !byTime ? 'the next' : 'that'} record on node ${node}</a>`
    : !missing && html`<p>${reason}</p>`}`;

export function LookUp({ params, node, lookUp: { search, byTime, missing } }) {
  const onSubmit = event => {
    event.preventDefault();
    search.refresh(); // The same text leaves the address as it is.
    location.hash = linkWith({ find: event.target.elements.find.value, by: null });
  };
  return html`
    <section class="card">
      <h2>Look up</h2>
      <form class="search" onSubmit=${onSubmit}>
        <input name="find" required aria-label="Offset or time" autocomplete="off" autocapitalize="none" placeholder="2,000 or 5m ago" defaultValue=${params.find} />
        <button>Find</button>
      </form>
      ${params.find?.trim() && node != null && (search.error?.status === 400
        ? html`<${Notice} tone="bad">“${params.find}” is neither an offset, such as 2,000, nor a time, such as 5m ago or 2026-03-01T12:00Z.<//>`
        : html`<${Loaded} live=${search} what="the way there" view=${result => html`<${Result} ...${{ result, byTime, missing, node }} />`} />`)}
    </section>`;
}
