import { count, duration, number, size } from './format.js';
import { html, topicLink, useMemo, useRef } from './live.js';
import { Badge, Heading, Loaded, Stat, Table, rate, sentence } from './parts.js';

const HISTORY = 60;
const SHOWN_PROBLEMS = 3;
const DAY_MS = 86400000;

function nodeRate({ data, previous }, id, field) {
  const total = answer => answer?.usage.find(usage => usage.node === id)?.traffic[field];
  return total(data) == null ? null : rate(total(data), total(previous), data.nowMs - previous?.nowMs);
}

const clusterRate = (live, field) =>
  live.previous ? live.data.usage.reduce((sum, usage) => sum + (nodeRate(live, usage.node, field) ?? 0), 0) : null;

const perSecond = bytes => (bytes == null ? '–' : `${size(bytes)}/s`);

const untilFull = ms => (ms == null ? 'Never' : ms === 0 ? 'Full' : ms < DAY_MS ? duration(ms) : ms > 3650 * DAY_MS ? '10+ years' : count(Math.floor(ms / DAY_MS), 'day'));

function Throughput({ label, live, field, children }) {
  const history = useRef([]);
  const now = clusterRate(live, field);
  useMemo(() => {
    if (now != null) history.current = [...history.current, now].slice(-HISTORY);
  }, [live.data]);
  const top = 1.1 * Math.max(1, ...history.current);
  const step = 100 / Math.max(1, history.current.length - 1);
  const points = history.current.map((value, at) => `${at * step},${19 - (18 * value) / top}`).join(' ');
  return html`
    <${Stat} label=${label} value=${perSecond(now)}>
      <svg class="spark" viewBox="0 0 100 20" preserveAspectRatio="none" aria-hidden="true"><polyline points=${points} /></svg>${children}
    <//>`;
}

const Disk = ({ directory: { path, totalBytes, freeBytes, segmentBytes } }) => html`
  <div class="disk" title=${path}>
    <div class="bar" aria-hidden="true">
      <i class="ours" style=${{ width: `${(100 * segmentBytes) / totalBytes}%` }}></i>
      <i style=${{ width: `${(100 * Math.max(0, totalBytes - freeBytes - segmentBytes)) / totalBytes}%` }}></i>
    </div>
    <span>${size(segmentBytes)} in segments, ${size(freeBytes)} free of ${size(totalBytes)}</span>
  </div>`;

function Problem({ problem: { partition, text } }) {
  const [, topic, index] = partition?.match(/^(.*)-(\d+)$/) ?? [];
  const linked = topic && topic !== '__cluster_metadata';
  return html`<li>${linked ? html`<a href=${topicLink(topic, index)}>${partition}</a>${text.slice(partition.length)}.` : partition ? `${text}.` : sentence(text)}</li>`;
}

function Overview({ live }) {
  const { nodes, usage, partitions, problems, controller } = live.data;
  const up = nodes.filter(node => node.state === 'up').length;
  const disksOf = node => usage.find(each => each.node === node.id)?.directories ?? [];
  const soonest = disks => disks.map(disk => disk.fullInMs).filter(ms => ms != null).sort((one, other) => one - other)[0];
  const fullInMs = soonest(nodes.flatMap(disksOf));
  const unwell = partitions.leaderless + partitions.underReplicated;
  return html`
    <dl class="stats">
      <${Stat} label="Nodes up" value="${up} of ${nodes.length}" tone=${up < nodes.length ? 'bad' : ''}>
        ${controller == null ? 'No controller' : `Controller on node ${controller}`}<//>
      <${Stat} label="Under-replicated" value=${number(partitions.underReplicated)} tone=${unwell ? 'bad' : ''}>
        of ${count(partitions.total, 'partition')}${partitions.leaderless ? `; ${number(partitions.leaderless)} with no leader` : ''}<//>
      <${Throughput} label="Written" live=${live} field="bytesIn" />
      <${Throughput} label="Read" live=${live} field="bytesOut" />
      <${Stat} label="First disk full in" value=${untilFull(fullInMs)} tone=${fullInMs < 3 * DAY_MS ? 'bad' : ''}>
        ${fullInMs == null ? 'Retention stops the growth first' : 'At the present rates and limits'}<//>
    </dl>
    ${problems.length > 0 && html`
      <section class="notice warn" aria-label="Problems">
        <ul>${problems.slice(0, SHOWN_PROBLEMS).map(problem => html`<${Problem} problem=${problem} />`)}</ul>
        ${problems.length > SHOWN_PROBLEMS && html`
          <details>
            <summary>${number(problems.length - SHOWN_PROBLEMS)} more</summary>
            <ul>${problems.slice(SHOWN_PROBLEMS).map(problem => html`<${Problem} problem=${problem} />`)}</ul>
          </details>`}
      </section>`}
    <h2>Nodes</h2>
    <${Table} label="Nodes" rows=${nodes} columns=${[
      ['Node', node => html`<strong>${node.id}</strong> <span class="quiet">${node.address}${node.rack ? ` · ${node.rack}` : ''}</span>`],
      ['State', node => html`<${Badge} tone=${{ up: 'good', starting: 'warn' }[node.state] ?? 'bad'}>${node.state}<//>${node.drained && html` <${Badge}>drained<//>`}`],
      ['Replicas', node => number(node.replicas), 'num'],
      ['Leaders', node => number(node.leaders), 'num'],
      ['Written', node => perSecond(nodeRate(live, node.id, 'bytesIn')), 'num rate'],
      ['Read', node => perSecond(nodeRate(live, node.id, 'bytesOut')), 'num rate'],
      ['Disk', node => disksOf(node).map(directory => html`<${Disk} directory=${directory} />`)],
      ['Full in', node => (disksOf(node).length ? untilFull(soonest(disksOf(node))) : '–'), 'num'],
    ]} />`;
}

export const ClusterPage = ({ live }) => html`
  <${Heading} title="Cluster"><code class="quiet">${live.data?.clusterId}</code><//>
  <${Loaded} live=${live} what="the cluster's state" view=${() => html`<${Overview} live=${live} />`} />`;
