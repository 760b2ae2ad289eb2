// The cluster page: health, problems and nodes.
import { Clients } from './clients.js';
import { Disks } from './disks.js';
import { count, duration, number, partial, perSecond, size } from './format.js';
import { html, topicLink, useMemo, useRef } from './live.js';
import { Mirrors } from './mirrors.js';
import { Badge, Heading, Loaded, Notice, Stat, Table, rate, sentence } from './parts.js';

const HISTORY = 60;
const SHOWN_CAUSES = 8;
const SHOWN_PARTITIONS = 8;
const DAY_MS = 86400000;

function nodeRate({ data, previous }, id, field) {
  const total = answer => answer?.usage.find(usage => usage.node === id)?.traffic[field];
  return rate(total(data), total(previous), data.nowMs - previous?.nowMs);
}

/** A drained node that is down is left out of the totals. */
const activeNodes = ({ nodes }) => nodes.filter(node => !(node.drained && node.state === 'unreachable'));

/** Null if these nodes' disks never fill, and undefined if that is not known. */
function soonestFull(usage, nodes) {
  const disks = nodes.flatMap(node => usage.find(each => each.node === node.id)?.directories ?? [{ complete: false }]);
  const [soonest] = disks.map(disk => disk.fullInMs).filter(ms => ms != null).sort((one, other) => one - other);
  return soonest ?? (disks.every(disk => disk.complete) ? null : undefined);
}

const untilFull = ms => (ms === undefined ? 'unknown' : ms === null ? 'Never' : ms === 0 ? 'Full' : ms < DAY_MS ? duration(ms) : ms > 3650 * DAY_MS ? '10+ years' : count(Math.floor(ms / DAY_MS), 'day'));

function Throughput({ label, live, field, children }) {
  const history = useRef([]);
  const rates = activeNodes(live.data).map(node => nodeRate(live, node.id, field));
  const now = rates.some(each => each != null) ? rates.reduce((sum, each) => sum + (each ?? 0), 0) : null;
  useMemo(() => {
    if (now != null) history.current = [...history.current, now].slice(-HISTORY);
  }, [live.data]);
  const top = 1.1 * Math.max(1, ...history.current);
  const step = 100 / Math.max(1, history.current.length - 1);
  const points = history.current.map((value, at) => `${at * step},${19 - (18 * value) / top}`).join(' ');
  return html`
    <${Stat} label=${label} value=${perSecond(now, !rates.includes(null))}>
      <svg class="spark" viewBox="0 0 100 20" preserveAspectRatio="none" aria-hidden="true"><polyline points=${points} /></svg>${children}
    <//>`;
}

const Disk = ({ directory: { path, totalBytes, freeBytes, segmentBytes, complete } }) => totalBytes == null ? html`<div class="disk" title=${path}><span>Not measured</span></div>` : html`
  <div class="disk" title=${path}>
    <div class="bar" aria-hidden="true">
      <i class="ours" style=${{ width: `${(100 * segmentBytes) / totalBytes}%` }}></i>
      <i style=${{ width: `${(100 * Math.max(0, totalBytes - freeBytes - segmentBytes)) / totalBytes}%` }}></i>
    </div>
    <span>${complete || segmentBytes ? `${partial(segmentBytes, complete, size)} in segments, ` : ''}${size(freeBytes)} free of ${size(totalBytes)}</span>
  </div>`;

function PartitionLink({ name }) {
  const [, topic, index] = name.match(/^(.*)-(\d+)$/);
  return html`<a href=${topicLink(topic, index)}>${name}</a>`;
}

const partitionLinks = names => names.map((name, at) => html`${at ? ', ' : ''}<${PartitionLink} name=${name} />`);

function Cause({ cause: { text, count: alike, partitions, internalPartitions } }) {
  if (alike === 1) {
    const [name] = partitions;
    return html`<li>${name && text.startsWith(name) ? html`<${PartitionLink} name=${name} />${text.slice(name.length)}.` : sentence(text)}</li>`;
  }
  const rest = partitions.slice(SHOWN_PARTITIONS);
  const others = [rest.length && `${number(rest.length)} more`, internalPartitions && `${number(internalPartitions)} internal`].filter(Boolean);
  return html`
    <li>
      ${sentence(text).slice(0, -1)}: ${partitionLinks(partitions.slice(0, SHOWN_PARTITIONS))}${others.map((other, at) => `${at || partitions.length ? ', ' : ''}${other}`)}.
      ${rest.length > 0 && html`<details><summary>The other ${number(rest.length)}</summary>${partitionLinks(rest)}</details>`}
    </li>`;
}

const Causes = ({ causes }) => html`<ul>${causes.map(cause => html`<${Cause} cause=${cause} />`)}</ul>`;

const NodeState = ({ node: { state, trouble, drained } }) => html`
  <${Badge} tone=${trouble ? 'bad' : { up: 'good', starting: 'warn', slow: 'warn' }[state] ?? 'bad'}>${state}${trouble && `, ${trouble}`}<//>
  ${drained && html` <${Badge}>drained<//>`}`;

function Overview({ live }) {
  const { nodes, usage, partitions, causes, controller, condition, notices } = live.data;
  const risks = notices.filter(notice => notice.atRisk).map(({ text }) => ({ text, count: 1, partitions: [] }));
  const up = nodes.filter(node => node.state === 'up').length;
  const disksOf = node => usage.find(each => each.node === node.id)?.directories ?? [];
  const fullInMs = soonestFull(usage, activeNodes(live.data));
  const allAnswered = activeNodes(live.data).every(node => disksOf(node).length > 0 && disksOf(node).every(disk => disk.complete));
  const ofAll = partitions.total == null ? 'This node has no metadata yet' : `of ${count(partitions.total, 'partition')}`;
  return html`
    <dl class="stats">
      <${Stat} label="Nodes up" value="${up} of ${nodes.length}" tone=${up < nodes.length ? 'bad' : ''}>
        ${controller == null ? 'No controller' : `Controller on node ${controller}`}<//>
      <${Stat} label="With no leader" value=${number(partitions.leaderless)} tone=${partitions.leaderless ? 'bad' : ''}>${ofAll}<//>
      <${Stat} label="Under-replicated" value=${partial(partitions.underReplicated, partitions.leaderless === 0, number)} tone=${partitions.underReplicated ? 'bad' : ''}>${ofAll}<//>
      <${Throughput} label="Written" live=${live} field="bytesIn" />
      <${Throughput} label="Read" live=${live} field="bytesOut" />
      <${Stat} label="First disk full in" value=${untilFull(fullInMs)} tone=${fullInMs != null && fullInMs < 3 * DAY_MS ? 'bad' : ''}>
        ${!allAnswered ? 'Not every replica answers' : fullInMs === null ? 'Retention stops the growth first' : 'At the present rates and limits'}<//>
    </dl>
    ${causes.length + risks.length > 0 && html`
      <section class="notice ${['healthy', 'degraded'].includes(condition) ? 'warn' : 'bad'}" aria-label="Problems">
        <${Causes} causes=${[...causes.slice(0, SHOWN_CAUSES), ...risks]} />
        ${causes.length > SHOWN_CAUSES && html`
          <details><summary>${number(causes.length - SHOWN_CAUSES)} more</summary><${Causes} causes=${causes.slice(SHOWN_CAUSES)} /></details>`}
      </section>`}
    ${notices.filter(notice => !notice.atRisk).map(notice => html`<${Notice} tone=${['budget', 'hold', 'credentials'].includes(notice.kind) ? 'warn' : 'info'}>${sentence(notice.text)}<//>`)}
    <h2>Nodes</h2>
    <${Table} label="Nodes" rows=${nodes} columns=${[
      ['Node', node => html`<strong>${node.id}</strong> <span class="quiet">${node.address}${node.rack ? ` · ${node.rack}` : ''}</span>`],
      ['State', node => html`<${NodeState} node=${node} />`],
      ['Replicas', node => number(node.replicas), 'num'],
      ['Leaders', node => number(node.leaders), 'num'],
      ['Written', node => perSecond(nodeRate(live, node.id, 'bytesIn')), 'num rate'],
      ['Read', node => perSecond(nodeRate(live, node.id, 'bytesOut')), 'num rate'],
      ['Disk', node => disksOf(node).map(directory => html`<${Disk} directory=${directory} />`), 'long'],
      ['Full in', node => untilFull(soonestFull(usage, [node])), 'num'],
    ]} />
    <${Disks} usage=${usage} />
    <${Clients} usage=${usage} />
    <${Mirrors} />`;
}

export const ClusterPage = ({ live }) => html`
  <${Heading} title="Cluster"><code class="quiet">${live.data?.clusterId}</code>
    ${live.data?.featureLevel && html`<${Badge}>feature level ${live.data.featureLevel}<//>`}<//>
  <${Loaded} live=${live} what="the cluster's state" view=${() => html`<${Overview} live=${live} />`} />`;
