// Each data directory by topic, against its disk budget.
import { duration, size } from './format.js';
import { html, topicLink } from './live.js';

const SOON_MS = 86400000;
const COLOURS = 6;

/** What the budget will do at the present rates, and whether that needs an operator. */
function forecast({ set, hasConsent, releasableBytes, historyMs, exhaustedInMs }) {
  if (releasableBytes == null) return ['Not every replica answers, so there is no forecast.', ''];
  const then = set ? 'writes are refused' : 'the disk goes on filling';
  const tone = (set || hasConsent) && exhaustedInMs < SOON_MS ? 'bad' : '';
  if (exhaustedInMs === 0) return [`Nothing is left to delete, so ${then}.`, tone];
  const history = historyMs != null && `Topics with retention.min.ms keep ${historyMs ? `about ${duration(historyMs)}` : 'only their minimum'}, and ${size(releasableBytes)} could go now.`;
  const end = exhaustedInMs != null && exhaustedInMs < 365 * SOON_MS && `In ${duration(exhaustedInMs)} ${hasConsent ? 'nothing is left to delete' : 'the budget is reached'}, and ${then}.`;
  return [[history, end].filter(Boolean).join(' ') || (exhaustedInMs == null ? 'Retention stops the growth within the budget.' : 'The budget lasts for over a year.'), tone];
}

function Directory({ node, directory: { path, budget, largestTopics, segmentBytes }, colourOf }) {
  const topics = Object.entries(largestTopics).sort(([, one], [, other]) => other - one);
  const rest = segmentBytes - topics.reduce((sum, [, bytes]) => sum + bytes, 0);
  const parts = [
    ...topics.map(([name, bytes]) => ({ label: html`<a href=${topicLink(name)}>${name}</a>`, bytes, kind: colourOf(name) })),
    { label: 'Other topics', bytes: rest, kind: 'rest' },
    { label: 'Indexes and reserves', bytes: budget.usedBytes - segmentBytes, kind: 'own' },
  ].filter(part => part.bytes > 0);
  const whole = Math.max(budget.budgetBytes, budget.usedBytes);
  const [text, tone] = forecast(budget);
  return html`
    <section class="card budget" aria-label="Node ${node}, ${path}">
      <h3>Node ${node} <code class="quiet">${path}</code></h3>
      <p>${size(budget.usedBytes)} of ${budget.set ? 'a' : 'the default'} budget of ${size(budget.budgetBytes)}</p>
      <div class="bar" aria-hidden="true">${parts.map(part => html`<i class=${part.kind} style=${{ width: `${(100 * part.bytes) / whole}%` }}></i>`)}</div>
      <ul>${parts.map(part => html`<li><i class=${part.kind}></i>${part.label} <span class="quiet">${size(part.bytes)}</span></li>`)}</ul>
      <p class=${tone || 'quiet'}>${text}</p>
    </section>`;
}

export function Disks({ usage }) {
  const measured = usage.flatMap(({ node, directories }) => directories.filter(directory => directory.budget).map(directory => ({ node, directory })));
  // By name, so that a topic has one colour on every disk, and keeps it as the sizes change.
  const names = [...new Set(measured.flatMap(({ directory }) => Object.keys(directory.largestTopics)))].sort();
  const colourOf = name => `topic-${names.indexOf(name) % COLOURS}`;
  return measured.length > 0 && html`
    <h2>Disks</h2>
    <div class="budgets">${measured.sort((one, other) => one.node - other.node).map(each => html`<${Directory} ...${each} colourOf=${colourOf} />`)}</div>`;
}
