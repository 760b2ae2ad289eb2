// Components that the pages share.
import { nodeList, number } from './format.js';
import { html, isTransient, linkWith, route, useEffect } from './live.js';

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

/** Renders an answer with `view`, or says that it is loading, stale or missing. */
export function Loaded({ live, what, view }) {
  const { data, error } = live;
  return html`
    ${error && html`
      <${Notice} tone="bad">
        ${sentence(error.message)}${data ? ' What follows is from its last answer.' : ''}
        ${isTransient(error) && html`<${OtherConsoles} />`}
      <//>`}
    ${data ? html`<div class=${error ? 'stale' : ''}>${view(data)}</div>` : !error && html`<p class="loading" role="status">Asking for ${what}…</p>`}`;
}

/** Says why a change has failed, or that it may not have. A message that begins with a setting's name keeps its case. */
export const Failure = ({ error, unchanged }) => html`
  <${Notice} tone="bad">${/^\w+\./.test(error.message) ? `${error.message}.` : sentence(error.message)}${isTransient(error) && !unchanged ? ' It is not known whether the change was made.' : ''}<//>`;

const consoles = new Map();

/**
 * Remembers the other nodes' console URLs even while they are silent, because a failing node often loses its peers
 * first.
 */
export function rememberConsoles(cluster) {
  cluster.usage.filter(node => /^https?:/.test(node.consoleUrl)).forEach(node => consoles.set(node.node, node.consoleUrl));
  consoles.delete(cluster.answeringNode);
}

const OtherConsoles = () =>
  consoles.size > 0 && html` Try ${[...consoles].map(([node, url], at) => html`${at ? ' or ' : ''}<a href=${url + location.hash}>node ${node}</a>`)}.`;

export const Silent = ({ nodes }) =>
  nodes.length > 0 && html`<${Notice}>No answer from ${nodeList(nodes)}, so ${nodes.length > 1 ? 'their' : 'its'} share is left out.<//>`;

/** A link that stays in place, and keeps the focus, while there is nowhere to go. */
export const PageLink = ({ href, kind = 'button', label, children }) => html`
  <a class=${kind} aria-label=${label} href=${href || location.hash} aria-disabled=${!href} onClick=${event => href || event.preventDefault()}>${children}</a>`;

function ColumnHeader({ title, kind, sort, order }) {
  const current = sort && sort === order;
  return html`
    <th scope="col" class="${kind ?? ''} ${sort ? 'sorts' : ''}" aria-sort=${current ? sort.direction : undefined}>
      ${sort ? html`<a href=${linkWith({ sort: sort.name, page: null })}>${title}</a>` : title}
    </th>`;
}

/**
 * Each column is a title, a function of a row, and optionally a class and an order that its title links to. `order` is
 * the one that the rows are in. A `paged` table keeps its page in the address.
 */
export function Table({ label, columns, rows, order, keyOf, paged = false }) {
  const last = Math.max(0, Math.ceil(rows.length / PAGE_ROWS) - 1);
  const page = paged ? Math.min(last, Math.max(0, Math.trunc(route().params.page) || 0)) : 0;
  const shown = paged ? rows.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS) : rows;
  return html`
    <div class="table ${columns.length > 2 ? 'stacks' : ''}" role="region" aria-label=${label} tabindex="0">
      <table>
        <thead><tr>${columns.map(([title, , kind, sort]) => html`<${ColumnHeader} ...${{ title, kind, sort, order }} />`)}</tr></thead>
        <tbody>${shown.map(row => html`
          <tr key=${keyOf?.(row)}>${columns.map(([title, cell, kind]) => html`<td class=${kind} data-title=${title}>${cell(row)}</td>`)}</tr>`)}</tbody>
      </table>
    </div>
    ${paged && last > 0 && html`
      <nav class="pager" aria-label="Pages">
        <span role="status">${number(page * PAGE_ROWS + 1)} to ${number(page * PAGE_ROWS + shown.length)} of ${number(rows.length)}</span>
        <${PageLink} href=${page > 0 && linkWith({ page: page - 1 })}>Previous<//>
        <${PageLink} href=${page < last && linkWith({ page: page + 1 })}>Next<//>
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

/** A counter's growth per second. Null if the counter fell, as when a node has restarted or gone. */
export const rate = (now, before, ms) => (now == null || before == null || now < before || ms <= 0 ? null : (now - before) / (ms / 1000));
