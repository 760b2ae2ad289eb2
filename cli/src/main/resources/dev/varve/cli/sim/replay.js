// Steps through a replay of `varve sim`, with the console's strips. The step is kept in the URL's hash.
import { count, duration, nodeList, size, words } from './format.js';
import { html, linkWith, route, useEffect, useState } from './live.js';
import { Badge } from './parts.js';
import { Strips, offsetsOf } from './strips.js';

const replay = JSON.parse(document.getElementById('replay').textContent);
const title = replay.title || 'A scenario';
const last = replay.steps.length;

const stepOf = params => Math.min(last, Math.max(1, Math.trunc(params.step) || 1));
const linkTo = step => linkWith({ step, node: null, segment: null });
const go = step => step >= 1 && step <= last && location.replace(linkTo(step));

/** The time since the start, as `varve sim` prints it. */
function clock(atMs) {
  const ms = atMs - replay.startMs;
  const days = Math.floor(ms / 86400000);
  return `${days ? `${days}d ` : ''}${new Date(ms).toISOString().slice(11, 23)}`;
}

const Verdict = ({ held }) => held != null && html`<${Badge} tone=${held ? 'good' : 'bad'}>${held ? 'holds' : 'failed'}<//>`;

const Script = ({ current }) => html`
  <nav class="card script" aria-label="Steps">
    ${replay.steps.map((step, at) => html`
      <a href=${linkTo(at + 1)} aria-current=${at + 1 === current ? 'step' : null}>
        <span class="quiet">${step.line}</span><code>${step.text}</code><${Verdict} held=${step.held} />
      </a>`)}
  </nav>`;

function Partition({ partition, before, params }) {
  const chosen = partition.replicas.find(replica => replica.node === Number(params.node))?.segments.find(segment => String(segment.baseOffset) === params.segment);
  // An error stops the strips' countdowns, and time stands still in a step.
  const live = { data: { ...partition, groups: [] }, previous: before, at: 0, error: true };
  return html`
    <h2>${partition.topic}-0 <span class="quiet">${partition.leader == null ? 'has no leader' : `is led by node ${partition.leader} in epoch ${partition.epoch}`}</span></h2>
    <${Strips} live=${live} params=${params} />
    ${chosen && html`
      <p class="chosen" role="status">
        The segment on node ${params.node} has offsets ${offsetsOf(chosen)}, in ${size(chosen.bytes)}. ${chosen.rolled === 'active' ? 'It is active.' : `It was rolled by: ${words(chosen.rolled)}.`}
      </p>`}`;
}

function History({ step }) {
  const entries = step.history.flatMap(story => story.entries.map(entry => ({ ...entry, topic: story.topic }))).sort((one, other) => one.atMs - other.atMs);
  return html`
    <h2>History <span class="quiet">during this step</span></h2>
    ${entries.length === 0 ? html`<p class="quiet">The replicas recorded nothing.</p>` : html`
      <ol class="card told" tabindex="0" aria-label="History">
        ${entries.map(entry => html`
          <li><time>${clock(entry.atMs)}</time><strong>${step.partitions.length > 1 ? `${entry.topic}, ` : ''}${nodeList(entry.nodes)}</strong><span>${entry.text}</span></li>`)}
      </ol>`}`;
}

function Replay() {
  const [{ params }, setRoute] = useState(route);
  useEffect(() => {
    const onKey = event => {
      const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      // In a strip the arrows move between segments.
      if (by && !event.altKey && !event.metaKey && !event.target.closest?.('.strip')) go(stepOf(route().params) + by);
    };
    addEventListener('hashchange', () => setRoute(route()));
    addEventListener('keydown', onKey);
    setRoute(route());
  }, []);
  const current = stepOf(params);
  const step = replay.steps[current - 1];
  const note = replay.steps.slice(0, current).findLast(each => each.note)?.note;
  return html`
    <main>
      <header class="heading">
        <div>
          <h1>${title}</h1>
          <${Badge} tone=${replay.failed ? 'bad' : 'good'}>${replay.failed ? `${replay.failed} of ${count(replay.expectations, 'expectation')} failed` : `${count(replay.expectations, 'expectation')} held`}<//>
          <span class="quiet">varve sim, seed ${replay.seed}</span>
        </div>
      </header>
      <div class="replay">
        <div>
          <div class="stepper">
            <button id="back" aria-disabled=${current === 1} onClick=${() => go(current - 1)}>Back</button>
            <button id="next" class="primary" aria-disabled=${current === last} onClick=${() => go(current + 1)}>Next</button>
            <span class="quiet">Step ${current} of ${last}, after ${duration(step.endMs - replay.startMs)}</span>
          </div>
          <section class="card now" aria-live="polite">
            ${note && html`<p class="quiet">${note}</p>`}
            <p><code>${step.text}</code> <${Verdict} held=${step.held} /></p>
            ${step.results.map(result => html`<p>${result}</p>`)}
          </section>
          ${step.partitions.map((partition, at) => html`<${Partition} key=${partition.topic} ...${{ partition, params }} before=${replay.steps[current - 2]?.partitions[at]} />`)}
          <${History} step=${step} />
        </div>
        <${Script} current=${current} />
      </div>
    </main>`;
}

document.title = `${title} · Varve`;
document.body.replaceChildren();
preact.render(html`<${Replay} />`, document.body);
