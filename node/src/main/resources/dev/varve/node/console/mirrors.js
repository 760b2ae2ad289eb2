// The cluster page's section on mirrors and unfinished restores. It is absent while there are none.
import { count, duration, number, perSecond } from './format.js';
import { html, topicLink, useLive } from './live.js';
import { Badge, Notice, Table, sentence } from './parts.js';

const TONES = { copying: 'good', promoted: 'good', waiting: 'warn', stopped: 'bad' };

/** A figure that does not apply is a dash, and one that is not known says so. */
const figure = (topic, value, show) => (value != null ? show(value) : ['copying', 'waiting'].includes(topic.state) ? 'unknown' : number(null));

const Progress = ({ copied, lag }) => html`
  <div class="disk">
    <div class="bar" aria-hidden="true"><i class="ours" style=${{ width: `${lag ? (100 * copied) / (copied + lag) : 100}%` }}></i></div>
    <span>${number(copied)} of ${number(copied + lag)}</span>
  </div>`;

function summary({ clusterId, servers, throttleBytes, groups, groupsCopiedMsAgo }) {
  if (!clusterId) return 'Run varve restore again, or delete these topics.';
  if (!servers) return 'Its topics stay read-only until they are promoted or deleted.';
  const offsets = groups == null ? "The groups' offsets have not been copied yet." : `The offsets of ${count(groups, 'group')} were copied ${duration(groupsCopiedMsAgo)} ago.`;
  return throttleBytes ? `${offsets} Each node fetches at most ${perSecond(throttleBytes)}.` : offsets;
}

function Source({ source }) {
  const title = !source.clusterId ? 'Unfinished restores' : source.servers ? `Mirror of ${source.servers.replaceAll(',', ', ')}` : `Stopped mirror of ${source.clusterId}`;
  const problems = [...source.problems, ...source.topics.map(topic => topic.problem).filter(Boolean)];
  return html`
    <h2>${title}</h2>
    <p class="quiet">${summary(source)}</p>
    ${problems.length > 0 && html`<${Notice}><ul>${problems.slice(0, 20).map(problem => html`<li>${problem}</li>`)}</ul><//>`}
    ${source.notes.length > 0 && html`<${Notice} tone="info"><ul>${source.notes.map(note => html`<li>${sentence(note)}</li>`)}</ul><//>`}
    <${Table} label=${title} rows=${source.topics} columns=${[
      ['Topic', topic => html`<a href=${topicLink(topic.name)}>${topic.name}</a>`],
      ['State', topic => html`<${Badge} tone=${TONES[topic.state]}>${topic.state}<//>`],
      ['Copied', topic => figure(topic, topic.copied, () => html`<${Progress} ...${topic} />`), 'long'],
      ['Lag', topic => figure(topic, topic.lag, number), 'num'],
      ['Time left', topic => figure(topic, topic.timeLeftMs, ms => (ms ? duration(ms) : 'none')), 'num'],
    ]} />`;
}

export function Mirrors() {
  const { data, error } = useLive('mirrors');
  return html`<div id="mirrors" class=${error ? 'stale' : ''}>${data?.sources.map(source => html`<${Source} key=${source.clusterId} source=${source} />`)}</div>`;
}
