// The page layout, and the routing from the URL's hash to a page.
import { ClusterPage } from './cluster.js';
import { FaultsPage } from './faults.js';
import { keepFocus } from './focus.js';
import { GroupPage, GroupsPage } from './groups.js';
import { html, route, useEffect, useLive, useRef, useState } from './live.js';
import { PartitionPage } from './partition.js';
import { Badge, Empty, Heading, rememberConsoles } from './parts.js';
import { TopicPage, TopicsPage } from './topics.js';

function pageFor({ parts: [section, topic, partition], params }, cluster) {
  if (!section) return html`<${ClusterPage} live=${cluster} />`;
  if (section === 'topics' && partition) return html`<${PartitionPage} topic=${topic} partition=${partition} params=${params} />`;
  if (section === 'topics') return topic ? html`<${TopicPage} topic=${topic} />` : html`<${TopicsPage} />`;
  if (section === 'groups') return html`<${GroupsPage} />`;
  if (section === 'group') return html`<${GroupPage} id=${params.id ?? ''} />`;
  if (section === 'faults') return html`<${FaultsPage} nodes=${cluster.data?.nodes ?? []} />`;
  return html`<${Heading} title="Not found" /><${Empty} title="There is no such page">Go to the <a href="#/">cluster</a>.<//>`;
}

function toggleTheme() {
  const root = document.documentElement;
  const dark = (root.dataset.theme ?? (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light')) === 'dark';
  root.dataset.theme = localStorage.theme = dark ? 'light' : 'dark';
}

const CONDITIONS = { healthy: ['good', 'Healthy'], degraded: ['warn', 'Degraded'], unavailable: ['bad', 'Unavailable'], no_majority: ['bad', 'No majority'] };

function Health({ live: { data, error } }) {
  if (error) return html`<${Badge} tone="bad">${error.status === 0 ? 'No answer' : 'No status'}<//>`;
  const [tone, text] = data?.healthy && data.notices.some(notice => notice.atRisk) ? ['warn', 'At risk'] : CONDITIONS[data?.condition] ?? [];
  return text && html`<${Badge} tone=${tone}>${text}<//>`;
}

function App() {
  const [here, setHere] = useState(route());
  const cluster = useLive('cluster');
  const main = useRef();
  // Going on to a topic's next partition is paging, and keeps the focus where it is.
  const page = `${here.parts.slice(0, 2).join('/')} ${here.parts.length}`;
  const shownPage = useRef(page);
  useEffect(() => addEventListener('hashchange', () => setHere(route())), []);
  useEffect(() => keepFocus(main.current), []);
  useEffect(() => {
    if (shownPage.current !== page) main.current.focus();
    shownPage.current = page;
  }, [page]);
  if (cluster.data) rememberConsoles(cluster.data);
  const section = here.parts[0] === 'group' ? 'groups' : here.parts[0] ?? '';
  const tabs = [['', 'Cluster'], ['topics', 'Topics'], ['groups', 'Groups'], ...(cluster.data?.faultsEnabled ? [['faults', 'Faults']] : [])];
  return html`
    <header class="top">
      <a class="brand" href="#/"><img src="icon.svg" alt="" />Varve</a>
      <nav aria-label="Sections">${tabs.map(([path, text]) => html`<a href="#/${path}" aria-current=${section === path}>${text}</a>`)}</nav>
      <div class="side">
        ${cluster.data && html`<span class="quiet wide">via node ${cluster.data.answeringNode}</span>`}
        <${Health} live=${cluster} />
        <button class="plain" onClick=${toggleTheme} aria-label="Switch between light and dark" title="Light or dark">◐</button>
      </div>
    </header>
    <main ref=${main} tabindex="-1"><div key=${page}>${pageFor(here, cluster)}</div></main>`;
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
preact.render(html`<${App} />`, document.body);
