// The pages for the list of consumer groups, and for one group.
import { count, groupName, lagOf, number } from './format.js';
import { groupLink, html, query, topicLink, useLive } from './live.js';
import { Badge, Empty, Filter, Heading, Loaded, Notice, Stat, Table, passesFilter } from './parts.js';

const SHOWN_MEMBERS = 200;
const SHOWN_PARTITIONS = 24;

const State = ({ state }) => html`<${Badge} tone=${{ Stable: 'good', Empty: '' }[state] ?? 'warn'}>${state}<//>`;

const nodeOf = id => (id == null ? 'unknown' : `Node ${id}`);

function GroupList({ groups, complete }) {
  const rows = groups.filter(group => passesFilter(group.group));
  return html`
    ${!complete && html`<${Notice}>Some groups may be missing: a coordinator is changing, or there are more than fit here.<//>`}
    ${rows.length === 0
      ? groups.length > 0
        ? html`<${Empty} title="No group matches">The cluster has ${count(groups.length, 'group')}.<//>`
        : complete && html`<${Empty} title="No consumer groups yet">Start one with <code>varve consume orders --group billing</code>.<//>`
      : html`<${Table} label="Groups" paged rows=${rows} keyOf=${group => group.group} columns=${[
          ['Group', group => html`<a class="name" href=${groupLink(group.group)}><bdi>${groupName(group.group)}</bdi></a>${group.atRisk && html` <${Badge} tone="bad">${group.overtaken ? 'overtaken by retention' : 'at risk from retention'}<//>`}`, 'wrap'],
          ['Lag', lagOf, 'num rate'],
          ['Members', group => number(group.memberCount), 'num'],
          ['State', group => html`<${State} state=${group.state} />`],
          ['Protocol', group => group.type],
          ['Coordinator', group => nodeOf(group.coordinator)],
          ['Topics', group => group.topics.join(', '), 'wrap long'],
        ]} />`}`;
}

export function GroupsPage() {
  const live = useLive('groups');
  return html`
    <${Heading} title="Groups"><${Filter} label="Filter groups" /><//>
    <${Loaded} live=${live} what="the groups" view=${GroupList} />`;
}

/** `partitions` is null if the coordinator cannot tell, as for a group that is not one of consumers. */
function Assignment({ partitions }) {
  if (!partitions?.length) return html`<span class="quiet">${partitions ? 'none' : 'unknown'}</span>`;
  return html`
    ${partitions.slice(0, SHOWN_PARTITIONS).map(({ topic, partition }, at) => html`${at ? ', ' : ''}<a class="whole" href=${topicLink(topic, partition)}>${topic}-${partition}</a>`)}
    ${partitions.length > SHOWN_PARTITIONS && ` and ${number(partitions.length - SHOWN_PARTITIONS)} more`}`;
}

const GroupDetail = ({ type, coordinator, state, lag, lagAtLeast, members, partitions }) => html`
  <dl class="stats">
    <${Stat} label="Lag" value=${lagOf({ lag, lagAtLeast })} tone=${partitions.some(row => row.risk) ? 'bad' : ''}>
      ${partitions.length > 0 ? `records in ${count(partitions.length, 'partition')}` : 'until the group commits'}<//>
    <${Stat} label="Members" value=${number(members.length)}><${State} state=${state} /><//>
    <${Stat} label="Coordinator" value=${nodeOf(coordinator)}>${type} protocol<//>
  </dl>
  ${partitions.some(row => row.end == null) && html`<${Notice}>Only a partition's leader knows where it ends, and not every leader could be asked.<//>`}
  <h2>Positions</h2>
  ${partitions.length === 0 ? html`<${Empty} title="No position yet">The group has committed no offset.<//>` : html`
    <${Table} label="Positions" paged rows=${partitions} columns=${[
      ['Partition', row => html`<a class="name" href=${topicLink(row.topic, row.partition)}>${row.topic}-${row.partition}</a>${row.risk && html` <${Badge} tone="bad">${row.risk}<//>`}`, 'wrap'],
      ['Lag', lagOf, 'num rate'],
      ['Committed', row => number(row.committed), 'num'],
      ['End', row => number(row.end), 'num'],
    ]} />`}
  ${members.length > 0 && html`
    <h2>Members${members.length > SHOWN_MEMBERS && html` <span class="quiet">the first ${SHOWN_MEMBERS}</span>`}</h2>
    <${Table} label="Members" rows=${members.slice(0, SHOWN_MEMBERS)} columns=${[
      ['Client', member => html`<bdi>${member.clientId}</bdi>`, 'wrap'],
      ['Partitions', member => html`<${Assignment} partitions=${member.partitions} />`, 'wrap long'],
      ['Host', member => member.host],
      ['Member id', member => html`<bdi>${member.id}</bdi>`, 'wrap long'],
    ]} />`}`;

export function GroupPage({ id }) {
  const live = useLive(`group${query({ id }) || '?id='}`);
  return html`
    <${Heading} title=${groupName(id)} trail=${[['Groups', '#/groups']]} />
    <${Loaded} live=${live} what="the group" view=${GroupDetail} />`;
}
