// The pages for the list of topics, and for one topic.
import { count, duration, number, partial, perSecond, size, words } from './format.js';
import { html, route, topicLink, useLive } from './live.js';
import { Badge, Empty, Filter, Heading, Loaded, Notice, Silent, Stat, Table, passesFilter, rate } from './parts.js';
import { RetentionForm } from './retention.js';

const largestFirst = (name, field) => ({ name, direction: 'descending', compare: (one, other) => (other[field] ?? -1) - (one[field] ?? -1) });

/** The API lists topics by name, which therefore breaks every tie. */
const ORDERS = {
  name: { name: 'name', direction: 'ascending', compare: (one, other) => one.internal - other.internal },
  size: largestFirst('size', 'bytes'),
  segments: largestFirst('segments', 'segments'),
  age: largestFirst('age', 'oldestAgeMs'),
};

const retention = topic =>
  [topic.retentionMs != null && duration(topic.retentionMs), topic.retentionBytes != null && size(topic.retentionBytes), topic.compacted && 'compacted']
    .filter(Boolean).join(' · ') || 'For ever';

/** Two totals compare only if the same nodes have answered for both. */
function written(topic, before, { data, previous }) {
  const comparable = String(data.silentNodes) === String(previous?.silentNodes) && topic.complete === before?.complete;
  return perSecond(comparable ? rate(topic.traffic?.bytesIn, before.traffic?.bytesIn, data.nowMs - previous.nowMs) : null, topic.complete);
}

function TopicList({ live: { data, previous } }) {
  const before = new Map(previous?.topics.map(topic => [topic.name, topic]));
  const order = Object.values(ORDERS).find(each => each.name === route().params.sort) ?? ORDERS.size;
  const rows = data.topics.filter(topic => passesFilter(topic.name)).sort(order.compare);
  if (data.topics.length === 0) return html`<${Empty} title="No topics yet">Make one with <code>varve topic create orders</code>.<//>`;
  if (rows.length === 0) return html`<${Empty} title="No topic matches">The cluster has ${count(data.topics.length, 'topic')}.<//>`;
  return html`
    <${Silent} nodes=${data.silentNodes} />
    <${Table} label="Topics" paged rows=${rows} order=${order} keyOf=${topic => topic.name} columns=${[
      ['Topic', topic => html`
        <a class="name" href=${topicLink(topic.name)}>${topic.name}</a>
        ${topic.internal && html` <${Badge}>internal<//>`}
        ${topic.warnings.map(warning => html` <span title=${warning.text}><${Badge} tone="warn">${words(warning.kind)}<//></span>`)}`, 'wrap', ORDERS.name],
      ['On disk', topic => partial(topic.bytes, topic.complete, size), 'num', ORDERS.size],
      ['Segments', topic => partial(topic.segments, topic.complete, number), 'num', ORDERS.segments],
      ['Partitions × replicas', topic => `${number(topic.partitionCount)} × ${topic.replicationFactor}`, 'num'],
      ['Written', topic => written(topic, before.get(topic.name), { data, previous }), 'num rate'],
      ['Oldest record', topic => duration(topic.oldestAgeMs), 'num', ORDERS.age],
      ['Retention', retention],
    ]} />`;
}

export function TopicsPage() {
  const live = useLive('topics');
  return html`
    <${Heading} title="Topics"><${Filter} label="Filter topics" /><//>
    <${Loaded} live=${live} what="the topics" view=${() => html`<${TopicList} live=${live} />`} />`;
}

const Replicas = ({ partition: { replicas, inSync, leader } }) =>
  replicas.map(node => html`<${Badge} tone=${inSync.includes(node) ? '' : 'bad'}>${node}${leader != null && !inSync.includes(node) ? ' behind' : ''}<//> `);

const TopicDetail = ({ live: { data: topic, previous, refresh } }) => html`
  <${Silent} nodes=${topic.silentNodes} />
  ${topic.warnings.map(warning => html`<${Notice}>${warning.text}.<//>`)}
  <dl class="stats">
    <${Stat} label="On disk" value=${partial(topic.bytes, topic.complete, size)}>
      ${topic.segments == null ? 'No replica answers' : `${count(topic.segments, 'segment')} over ${topic.complete ? 'all replicas' : 'the replicas that answer'}`}<//>
    <${Stat} label="Written" value=${written(topic, previous, { data: topic, previous })}>into ${count(topic.partitionCount, 'partition')}<//>
    <${Stat} label="Oldest record" value=${duration(topic.oldestAgeMs)}>since it arrived<//>
    <${Stat} label="Retention" value=${retention(topic)}>for each replica<//>
  </dl>
  <div class="columns">
    <section>
      <h2>Partitions</h2>
      <${Table} label="Partitions" paged rows=${topic.partitions} columns=${[
        ['Partition', row => html`<a class="name" href=${topicLink(topic.name, row.partition)}>${topic.name}-${row.partition}</a>`, 'wrap'],
        ['Leader', row => row.leader ?? html`<${Badge} tone="bad">none<//>`, 'num'],
        ['Replicas', row => html`<${Replicas} partition=${row} />`],
        ['Log start', row => number(row.logStart), 'num'],
        ['Commit', row => number(row.commitOffset), 'num'],
        ['Size', row => size(row.bytes), 'num'],
        ['Segments', row => number(row.segments), 'num'],
      ]} />
    </section>
    <section><h2>Retention</h2><${RetentionForm} topic=${topic} onApplied=${refresh} /></section>
  </div>`;

export function TopicPage({ topic }) {
  const live = useLive(`topics/${topic}`);
  return html`
    <${Heading} title=${topic} trail=${[['Topics', '#/topics']]} />
    <${Loaded} live=${live} what="the topic" view=${() => html`<${TopicDetail} live=${live} />`} />`;
}
