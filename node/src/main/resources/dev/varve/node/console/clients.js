// The cluster page's section on the busiest and the throttled clients. It is absent while there are none.
import { perSecond } from './format.js';
import { html } from './live.js';
import { Badge, Table } from './parts.js';

const SHOWN = 15;

const bytes = client => client.bytesIn + client.bytesOut;
const isThrottled = client => client.throttledBy.length > 0;
const percent = share => (share < 0.05 ? '< 0.1%' : `${share.toFixed(1)}%`);

const Name = ({ client: { user, clientId } }) => html`
  ${clientId ? html`<strong>${clientId}</strong>` : html`<em>${clientId == null ? 'other client ids' : 'no client id'}</em>`}
  ${' '}<span class="quiet">${user}</span>`;

/** A client has a row for each node, because that is where a quota holds. */
export function Clients({ usage }) {
  const rows = usage
    .flatMap(({ node, clients }) => clients.map(client => ({ ...client, node })))
    .filter(client => isThrottled(client) || bytes(client) >= 1 || client.requestPercentage >= 1)
    .sort((one, other) => isThrottled(other) - isThrottled(one) || bytes(other) - bytes(one) || other.requestPercentage - one.requestPercentage)
    .slice(0, SHOWN);
  return rows.length > 0 && html`
    <h2>Busiest clients</h2>
    <${Table} label="Busiest clients" rows=${rows} columns=${[
      ['Client', client => html`<${Name} client=${client} />`, 'long'],
      ['Node', client => client.node, 'num'],
      ['Written', client => perSecond(client.bytesIn), 'num rate'],
      ['Read', client => perSecond(client.bytesOut), 'num rate'],
      ['Request time', client => percent(client.requestPercentage), 'num'],
      ['Throttled by', client => (isThrottled(client) ? client.throttledBy.map(quota => html`<${Badge} tone="warn">${quota}<//> `) : '–')],
    ]} />`;
}
