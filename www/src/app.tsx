import { ScenarioPage } from './scenarios/page';
import { addressOf, goTo, type Page, page } from './settings/address-bar';
import { Governor } from './ui/governor';
import { lazyPage } from './ui/lazy-page';
import { ThemeSwitch } from './ui/theme-switch';

const PAGES = {
  scenarios: { title: 'Scenarios', Content: ScenarioPage },
  model: { title: 'Your model', Content: lazyPage(async () => (await import('./own-model/page')).OwnModelPage) },
  inspector: { title: 'Inspector', Content: lazyPage(async () => (await import('./inspector/page')).InspectorPage) },
};

export function App() {
  const { Content } = PAGES[page.value];
  return (
    <>
      <header class="masthead">
        <h1>
          <Governor load={0.55} />
          flyball <span>playground</span>
        </h1>
        <nav aria-label="Pages">
          {(Object.keys(PAGES) as Page[]).map((name) => (
            <PageLink key={name} name={name} />
          ))}
        </nav>
        <ThemeSwitch />
      </header>
      <main>
        <Content />
      </main>
    </>
  );
}

function PageLink({ name }: { name: Page }) {
  const follow = (event: MouseEvent): void => {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    goTo(name);
  };
  return (
    <a href={addressOf(name)} aria-current={page.value === name ? 'page' : undefined} onClick={follow}>
      {PAGES[name].title}
    </a>
  );
}
