// The pieces that pages are made of.
import { number } from './format.js';
import { html, linkWith, route, useEffect } from './live.js';

const PAGE_ROWS = 100;

export const sentence = text => `${text[0].toUpperCase()}${text.slice(1)}${text.endsWith('.') ? '' : '.'}`;

export const Badge = ({ tone = '', children }) => html`<span class="badge ${tone}">${children}</span>`;

export const Notice = ({ tone = 'warn', children }) =>
  html`<div class="notice ${tone}" role=${tone === 'bad' ? 'alert' : 'status'}>${children}</div>`;

export const Empty = ({ title, children }) => html`<div class="empty"><strong>${title}</strong><p>${children}</p></div>`;

export const Stat = ({ label, value, tone = '', children }) => html`
  <div class="stat ${tone}"><dt>${label}</dt><dd><strong>${value}</strong><span>${children}</span></dd></div>`;

export function Heading({ title, trail = [], children }) {
  useEffect(() => {
    document.title = `${title} · Varve`;
  }, [title]);
  return html`
    <header class="heading">
      ${trail.length > 0 && html`<nav aria-label="Breadcrumb">${trail.map(([text, href]) => html`<a href=${href}>${text}</a>`)}</nav>`}
      <div><h1>${title}</h1>${children}</div>
    </header>`;
}

/** Shows what `view` makes of an answer, and says so when there is none or it is stale. */
export function Loaded({ live, what, view }) {
  const { data, error } = live;
  return html`
    ${error && html`
      <${Notice} tone="bad">
        ${sentence(error.message)}${data ? ' What follows is from its last answer.' : ''}
        ${error.status === 0 && html`<${OtherConsoles} />`}
      <//>`}
    ${data ? html`<div class=${error ? 'stale' : ''}>${view(data)}</div>` : !error && html`<p class="loading" role="status">Asking for ${what}…</p>`}`;
}

let consoles = [];

export function noteConsoles(cluster) {
  consoles = cluster.usage.filter(node => node.node !== cluster.answeringNode && /^https?:/.test(node.consoleUrl));
}

const OtherConsoles = () =>
  consoles.length > 0 && html` Try ${consoles.map((node, at) => html`${at ? ' or ' : ''}<a href=${node.consoleUrl + location.hash}>node ${node.node}</a>`)}.`;

export const Silent = ({ nodes }) =>
  nodes.length > 0 && html`<${Notice}>No answer from node ${nodes.join(', ')}, so ${nodes.length > 1 ? 'their' : 'its'} share is left out.<//>`;

/** Each column is a title, a function of a row, and optionally a class. A `paged` table keeps its page in the address. */
export function Table({ label, columns, rows, paged = false }) {
  const last = Math.max(0, Math.ceil(rows.length / PAGE_ROWS) - 1);
  const page = paged ? Math.min(last, Math.max(0, Math.trunc(route().params.page) || 0)) : 0;
  const shown = paged ? rows.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS) : rows;
  return html`
    <div class="table" role="region" aria-label=${label} tabindex="0">
      <table>
        <thead><tr>${columns.map(([title, , kind]) => html`<th scope="col" class=${kind}>${title}</th>`)}</tr></thead>
        <tbody>${shown.map(row => html`<tr>${columns.map(([, cell, kind]) => html`<td class=${kind}>${cell(row)}</td>`)}</tr>`)}</tbody>
      </table>
    </div>
    ${paged && last > 0 && html`
      <nav class="pager" aria-label="Pages">
        <span>${number(page * PAGE_ROWS + 1)} to ${number(page * PAGE_ROWS + shown.length)} of ${number(rows.length)}</span>
        ${page > 0 && html`<a class="button" href=${linkWith({ page: page - 1 })}>Previous</a>`}
        ${page < last && html`<a class="button" href=${linkWith({ page: page + 1 })}>Next</a>`}
      </nav>`}`;
}

export const Filter = ({ label }) => html`
  <input type="search" aria-label=${label} placeholder=${label} value=${route().params.filter ?? ''}
    onInput=${event => location.replace(linkWith({ filter: event.target.value, page: null }))} />`;

export const passesFilter = name => name.toLowerCase().includes((route().params.filter ?? '').toLowerCase());

/** Links that set one parameter. The first choice is the default. */
export const Switch = ({ label, name, choices, also = {} }) => html`
  <nav class="switch" aria-label=${label}>
    ${choices.map(([value, text]) => html`
      <a href=${linkWith({ [name]: value, ...also })} aria-current=${(route().params[name] ?? choices[0][0]) === value}>${text}</a>`)}
  </nav>`;

/** What a total has grown by each second. One that fell belongs to a node that has restarted or gone. */
export const rate = (now, before, ms) => (before == null || ms <= 0 ? null : Math.max(0, now - before) / (ms / 1000));
